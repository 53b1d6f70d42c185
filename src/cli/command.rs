//! `run` and `shell`.

use std::io::IsTerminal;

use serde_json::{Value, json};

use super::exit::{Exit, Stop};
use super::task::Task;
use crate::engine::command;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::report;
use crate::state::Run;

fn worst(run: &Run, left_alone: &NodeSet) -> Status {
    let outputs = run
        .hosts
        .iter()
        .zip(&run.outputs)
        .filter_map(|(host, output)| Some((host, output.as_ref()?)));
    let statuses =
        outputs.map(
            |(host, output)| if left_alone.contains(host) { Status::Skip } else { output.status() },
        );
    statuses.max().unwrap_or(Status::Unknown)
}

impl Task<'_> {
    pub async fn run(&self, text: &str, sudo: bool) -> Result<Exit, Stop> {
        let hosts = command::commandable(self.engine);
        if hosts.is_empty() {
            return Err(
                "no host is left: a management host or a switch runs a command only when -w \
                     names it"
                    .into(),
            );
        }
        if self.common.dry_run {
            let plan = json!({ "hosts": hosts, "command": text, "sudo": sudo });
            let user = if sudo { "root" } else { "the login user" };
            self.print(
                json!({ "hosts": [], "plan": plan }),
                vec![format!("On {hosts}, as {user}:"), format!("$ {text}")],
            )?;
            return Ok(Exit::Good);
        }
        let left_alone = command::run(self.engine, &hosts, text, sudo).await?;
        let run = self.engine.state().runs.back().cloned().ok_or("the command was not recorded")?;
        // The output may be large, so only the form that is asked for is made.
        if self.common.json {
            self.print(report::json::run(&run), Vec::new())?;
        } else {
            self.print(Value::Null, report::text::run(&run))?;
        }
        Ok(worst(&run, &left_alone).into())
    }

    /// Ends with the exit status of the worst command.
    pub async fn shell(&self, sudo: bool) -> Result<Exit, Stop> {
        self.allow("run a command")?;
        let mut worst = Exit::Good;
        loop {
            self.engine.recorder.flush();
            if std::io::stdin().is_terminal() {
                eprint!("{} ", if sudo { '#' } else { '$' });
            }
            let read = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
            let Ok(Some(Ok(line))) = read else { return Ok(worst) };
            if !line.trim().is_empty() {
                self.is_interrupted.set(false);
                worst = worst.or(self.run(line.trim(), sudo).await?);
            }
        }
    }
}
