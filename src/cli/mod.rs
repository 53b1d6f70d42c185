//! The command line: from arguments to an exit status.

mod args;
mod ask;
mod audit;
mod change;
mod generate;
mod inspect;
mod output;
mod progress;
mod screen;
mod session;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use args::{Cli, Command, Common};
use clap::Parser;
use output::{Exit, Stop, say};
use serde_json::{Value, json};
use session::Session;
use tokio::signal::unix::{SignalKind, signal};

use crate::demo::Scenario;
use crate::engine::Engine;
use crate::plans::install::order::Order;
use crate::{assets, explain, report, settings};

/// One subcommand on one fleet.
struct Run<'a> {
    engine: &'a Engine,
    common: &'a Common,
}

impl Run<'_> {
    fn print(&self, fields: Value, lines: Vec<String>) {
        let demo = self.engine.state().header.demo.clone();
        if self.common.json {
            output::json(report::json::with(json!({ "demo": demo }), fields))
        } else {
            output::lines(lines)
        }
    }

    async fn dispatch(
        &self,
        command: Command,
        order: &Order,
        earlier: Option<crate::state::State>,
    ) -> Result<Exit, Stop> {
        let changes = matches!(
            command,
            Command::Install { .. }
                | Command::Uninstall { .. }
                | Command::Undo { .. }
                | Command::Triage { fix: true, .. }
                | Command::Verify { fix: true, .. }
        );
        self.engine.recover(changes && !self.common.dry_run).await;
        match command {
            Command::Run { sudo, command } => self.run(&command.join(" "), sudo).await,
            Command::Shell { sudo } => self.shell(sudo).await,
            Command::Verify { only, image, all, fix, .. } => {
                self.verify(&only, image, all, fix.then(|| order.options.clone())).await
            }
            Command::Triage { fix, sat, .. } => {
                self.triage(fix.then(|| order.options.clone()), sat).await
            }
            Command::Fabric { csv } => Ok(self.fabric(csv).await),
            Command::Hello { sat } => self.hello(sat).await,
            Command::Bench(options) => self.bench(&options).await,
            Command::Install { emit, .. } => self.install(order, emit.is_some()).await,
            Command::Uninstall { .. } => self.install(order, false).await,
            Command::Drain { reason, .. } => self.drain(reason).await,
            Command::Init { output } => self.init(&output).await,
            Command::Trust => self.trust().await,
            _ => self.undo(&earlier.unwrap_or_default()).await,
        }
    }

    /// Returns when the work should be abandoned. A command or a rollout is first asked to wind down.
    async fn interruption(&self) {
        let listen = |kind| signal(kind).expect("signals can be listened for");
        let (mut interrupt, mut terminate, mut hangup) = (
            listen(SignalKind::interrupt()),
            listen(SignalKind::terminate()),
            listen(SignalKind::hangup()),
        );
        loop {
            let is_polite = tokio::select! { _ = interrupt.recv() => true, _ = terminate.recv() => false, _ = hangup.recv() => false };
            let (is, was_stopping) = (
                |activity| self.engine.state().live.activities.contains(activity),
                self.engine.is_stopping(),
            );
            if is("command") {
                say(if is_polite && !was_stopping {
                    "Nothing more is started. Interrupt again to kill what runs."
                } else {
                    "Killing what runs."
                });
                (0..if is_polite { 1 } else { 2 }).for_each(|_| self.engine.cancel());
            } else if is("changing") && is_polite && !was_stopping {
                say(
                    "Stopping after this wave. Interrupt again to leave now; what has started finishes on its host.",
                );
                self.engine.cancel();
            } else {
                return;
            }
        }
    }
}

/// Everything that can be wrong with the input is found before a host is contacted.
fn contact(common: &Common, command: Command) -> Result<Exit, Stop> {
    if common.topology.is_some()
        && common.demo.is_none()
        && !matches!(command, Command::Fabric { .. })
    {
        return Err(
            "a saved topology has no hosts to work on: use it with `fabric`, the console or --demo"
                .into(),
        );
    }
    let session = Session::new(common)?;
    let (mut order, mut earlier) = (Order::default(), None);
    match &command {
        Command::Install { recipe, options, .. } => {
            order = Order::load(recipe.as_deref(), false, options.clone())
                .and_then(|order| order.check(&session.fleet).map(|()| order))?
        }
        Command::Uninstall { recipe, options } => {
            order = Order::load(Some(recipe), true, options.clone())?
        }
        Command::Verify { only, mirror, .. } => {
            order = inspect::check_prefixes(only)
                .and_then(|()| Order::load(None, false, mirror.options()))?
        }
        Command::Triage { mirror, .. } => order = Order::load(None, false, mirror.options())?,
        Command::Undo { session } => {
            earlier =
                Some(session::trusted_record(session, &Common { demo: None, ..common.clone() })?)
        }
        Command::Init { output } if output != Path::new("-") && output.exists() => {
            return Err(
                format!("{} already exists; name another file with -o", output.display()).into()
            );
        }
        Command::Shell { .. } if common.inventory.as_deref() == Some(Path::new("-")) => {
            return Err("standard input cannot hold both the hosts and the commands".into());
        }
        _ => {}
    }
    session::block_on(async {
        let (engine, seen) = (session.start(ask::secrets(), false)?, Cell::new(0));
        common
            .demo
            .iter()
            .for_each(|scenario| say(&format!("DEMO: a simulated fleet ({scenario})")));
        let run = Run { engine: &engine, common };
        let ended = tokio::select! {
            biased;
            () = run.interruption() => Ok(Exit::Interrupted),
            ended = Box::pin(run.dispatch(command, &order, earlier)) => if engine.is_stopping() { Ok(Exit::Interrupted) } else { ended },
            () = progress::show(&engine, &seen) => Ok(Exit::Failed),
        };
        progress::notices(&engine, &seen);
        say(&engine.close());
        ended
    })
}

fn explain(common: &Common, files: &[PathBuf], network: Option<&str>) -> Result<Exit, Stop> {
    let mut explanations =
        files.iter().map(|file| explain::path(file)).collect::<Result<Vec<_>, _>>()?;
    if let Some(network) = network {
        explanations.iter_mut().for_each(|explanation| explanation.expect_network(network));
    }
    let worst = explanations
        .iter()
        .max_by_key(|explanation| explanation.status)
        .ok_or("no file was named")?;
    if common.json {
        let several = json!({ "files": explanations, "findings": explanations.iter().flat_map(|each| &each.findings).collect::<Vec<_>>() });
        output::json(report::json::with(
            json!(worst),
            if files.len() > 1 { several } else { Value::Null },
        ));
    } else {
        output::lines(explanations.iter().flat_map(|each| {
            [format!("{}: {}", each.file, each.kind)]
                .into_iter()
                .chain(report::text::findings(&each.findings, true))
        }));
    }
    Ok(worst.status.into())
}

fn execute(Cli { command, mirror, common }: Cli) -> Result<Exit, Stop> {
    assets::extend(&settings::site_files())?;
    let Some(command) = command else { return screen::live(common, &mirror) };
    let print = |fields: Value, lines: Vec<String>| {
        if common.json { output::json(fields) } else { output::lines(lines) }
    };
    match command {
        Command::Demo { list: true, .. } => print(
            json!({ "scenarios": Scenario::ALL }),
            Scenario::ALL
                .iter()
                .map(|scenario| format!("{scenario:<15} {}", scenario.about()))
                .collect(),
        ),
        Command::Demo { scenario, .. } => {
            return screen::live(
                Common { demo: Some(scenario.or(common.demo).unwrap_or_default()), ..common },
                &mirror,
            );
        }
        Command::Hosts { expand } => {
            let fleet = Session::new(&common)?.fleet;
            let hosts = if common.include.is_empty() {
                fleet.hosts
            } else {
                fleet.hosts.minus(&fleet.implied)
            };
            print(
                json!({ "hosts": hosts, "names": hosts.names(), "count": hosts.len() }),
                if expand {
                    hosts.iter().map(str::to_owned).collect()
                } else {
                    vec![hosts.to_string()]
                },
            );
        }
        Command::Explain { files, expect_network } => {
            return explain(&common, &files, expect_network.as_deref());
        }
        Command::Replay { session } => return screen::replay(&common, &session),
        Command::Audit(audit) => return audit::run(&common, &audit),
        Command::Config => output::raw(settings::DEFAULTS),
        Command::Generate { what, folder } => generate::run(what, &folder)?,
        command => return contact(&common, command),
    }
    Ok(Exit::Good)
}

pub fn main() -> u8 {
    let exit = execute(Cli::parse()).unwrap_or_else(|Stop(exit, message)| {
        say(&format!("sharpdeck: {message}"));
        exit
    });
    exit as u8
}
