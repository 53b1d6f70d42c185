//! `run` and `shell`.

use std::io::IsTerminal;

use serde_json::{Value, json};

use super::exit::{Exit, Stop};
use super::task::Task;
use crate::engine::command;
use crate::inventory::{Fleet, NodeSet};
use crate::model::Status;
use crate::state::Run;
use crate::{inventory, report};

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

/// Words after the command are sent to the hosts. One that looks meant for us, to hold the command
/// back, must not be.
pub fn check_words(words: &[String], fleet: &Fleet) -> Result<(), String> {
    if std::env::args_os().rev().nth(words.len()).is_some_and(|before| before == "--") {
        return Ok(());
    }
    for (position, word) in words.iter().enumerate().skip(1) {
        let (flag, joined) = word.split_once('=').unwrap_or((word, ""));
        let value = if joined.is_empty() {
            words.get(position + 1).map_or("", String::as_str)
        } else {
            joined
        };
        let names_targets = value.starts_with('@')
            || inventory::parse(value)
                .is_ok_and(|hosts| !hosts.intersection(&fleet.hosts).is_empty());
        let is_after_a_whole_line =
            position == 1 && words[0].contains(' ') && flag.starts_with('-');
        let is_ours = matches!(flag, "--dry-run" | "--read-only")
            || (matches!(flag, "-x" | "--exclude" | "-w" | "--hosts") && names_targets);
        if is_ours || is_after_a_whole_line {
            return Err(format!(
                "`{word}` stands after the command, so nothing was run: put it before the \
                 command, or put `--` before the command to send it to the hosts"
            ));
        }
    }
    Ok(())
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
