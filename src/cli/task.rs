//! One subcommand on one fleet: what all of them share, and how a signal ends one.

use std::cell::Cell;

use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::args::Common;
use super::exit::Stop;
use super::output;
use crate::base::hang_up;
use crate::engine::judge::judge;
use crate::engine::read::{Scope, read};
use crate::engine::slurm::read_slurm;
use crate::engine::{Engine, change};
use crate::facts::Pace;
use crate::report;
use crate::state::Activity;

pub struct Task<'a> {
    pub engine: &'a Engine,
    pub common: &'a Common,
    pub is_interrupted: Cell<bool>,
}

impl Task<'_> {
    pub fn print(&self, fields: Value, lines: Vec<String>) -> Result<(), Stop> {
        let demo = self.engine.state().header.demo.clone();
        self.common.print(report::json::with(json!({ "demo": demo }), fields), lines)
    }

    /// What comes before the result. With `--json` it goes to standard error.
    pub fn show(&self, lines: Vec<String>) -> Result<(), Stop> {
        if !self.common.json {
            return output::lines(lines);
        }
        output::say(&lines.join("\n"));
        Ok(())
    }

    pub async fn survey(&self, scope: Scope) {
        read(self.engine, &self.engine.fleet.hosts, Pace::Full, scope).await;
        // The handover says which hosts are drained.
        if scope == Scope::HostsAndFabric {
            read_slurm(self.engine).await;
        }
        judge(self.engine);
    }

    /// Returns when the work should be abandoned, and no command or load is left on the hosts. At a
    /// first Ctrl-C a command or a rollout is only asked to wind down, and a rollout outlives a hang-up.
    pub async fn interruption(&self) {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [mut interrupt, mut terminate, mut hangup] =
            kinds.map(|kind| signal(kind).expect("signals can be listened for"));
        let tasks = &self.engine.tasks;
        loop {
            let is_polite = tokio::select! {
                _ = interrupt.recv() => true,
                _ = terminate.recv() => false,
                _ = hangup.recv() => {
                    hang_up::let_go();
                    if tasks.newest() == Some(Activity::Changing) {
                        self.engine.recorder.notice(change::HUNG_UP);
                        continue;
                    }
                    false
                }
                () = self.engine.recorder.handed_over() => {
                    self.is_interrupted.set(true);
                    return self.engine.leave().await;
                }
            };
            let is_first = !self.is_interrupted.replace(true) && is_polite;
            match tasks.newest() {
                Some(Activity::Command) if is_first => {
                    output::say("Nothing more is started. Interrupt again to kill what runs.");
                    tasks.cancel(Activity::Command);
                }
                // It ends by itself once killed, and prints what it has.
                Some(Activity::Command) => {
                    output::say("Killing what runs.");
                    tasks.end_all().await;
                }
                Some(Activity::Changing) if is_first => {
                    output::say(
                        "Stopping after this wave. Interrupt again to leave now; what has \
                         started finishes on its host.",
                    );
                    tasks.cancel(Activity::Changing);
                }
                _ => return self.engine.leave().await,
            }
        }
    }
}

impl Common {
    pub fn print(&self, fields: Value, lines: Vec<String>) -> Result<(), Stop> {
        if self.json { output::json(fields) } else { output::lines(lines) }
    }
}
