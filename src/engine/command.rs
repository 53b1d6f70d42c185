//! Free-form commands: the one change without a plan.

use std::sync::Arc;

use super::{Engine, each};
use crate::events::{Event, Output, mask};
use crate::inventory::NodeSet;
use crate::remote::{Effect, Lane, OUTPUT_CAP, Outcome, Reply, Request, Watch};

/// All hosts of one command share this much memory for each stream, but each gets at least the floor.
const SHARED_CAP: usize = 128 << 20;
const FLOOR_CAP: usize = 16 << 10;
/// How much of a running command's output is shown.
const PARTIAL_BYTES: usize = 4096;

pub const LEFT_ALONE: &str = "left alone: it manages the fabric, and -w does not name it";

impl Engine {
    /// Whether a host that nobody named or has read turns out to manage the fabric. It is asked once.
    async fn is_unnamed_manager(&self, index: usize) -> bool {
        let (host, is_unread) = (self.name(index), {
            let host = &self.survey().hosts[index];
            host.stated.is_none() && host.facts.services.is_none()
        });
        if !is_unread || self.fleet.named.contains(host) || self.vetted.borrow().contains(&index) {
            return false;
        }
        match self.ask(host, &crate::facts::services::traces_of_managers()).await.whole() {
            Ok("") => _ = self.vetted.borrow_mut().insert(index),
            Ok(_) => _ = self.read_only_these(index, &["services", "gpus", "ports"]).await,
            Err(_) => {}
        }
        self.survey().hosts[index].role().is_fabric()
    }

    /// Leaves out management hosts and switches that `-w` did not name.
    pub fn commandable(&self, hosts: &NodeSet) -> NodeSet {
        let survey = self.survey();
        hosts.filter(|name| {
            self.fleet.named.contains(name)
                || survey.host(name).is_some_and(|host| !host.role().is_fabric())
        })
    }

    /// Only whole lines are shown, and masked from the start of the output, so no part of a secret appears.
    fn show_partial(&self, host: &Arc<str>, so_far: &[u8]) {
        let Some(end) = memchr::memrchr(b'\n', so_far) else { return };
        let text = String::from_utf8_lossy(&so_far[..=end]);
        let text = mask::text(&text, &self.vault.typed());
        let tail =
            text[text.ceil_char_boundary(text.len().saturating_sub(PARTIAL_BYTES))..].to_owned();
        self.live(|live| Arc::make_mut(&mut live.partial).insert(host.clone(), tail));
    }

    pub async fn run(&self, hosts: &NodeSet, text: &str, sudo: bool) -> Result<(), String> {
        self.allow(Effect::Change, "run a command")?;
        let _activity = self.begin("command").ok_or("a command is still running")?;
        let run = self.state().runs.back().map_or(1, |last| last.id + 1);
        self.commit(Event::Command { run, hosts: hosts.clone(), text: text.into(), sudo })
            .map_err(|why| self.refuse("run a command", &why))?;
        let request = Request::change("command", text).within(self.settings.command_seconds);
        let cap = (SHARED_CAP / hosts.len().max(1)).clamp(FLOOR_CAP, OUTPUT_CAP);
        let batches = [Lane::Command, Lane::Cli]
            .map(|lane| [Request { root: sudo, lane, cap, ..request.clone() }]);
        each(self.indexes(hosts), self.settings.fanout, async |index| {
            let (host, shown) = (self.name(index), std::cell::Cell::new(self.clock.elapsed()));
            let progress = |so_far: &[u8]| {
                if so_far.len() < PARTIAL_BYTES || self.clock.elapsed() >= shown.get() + 200 {
                    shown.set(self.clock.elapsed());
                    self.show_partial(host, so_far);
                }
            };
            let is_left = !self.is_stopping.get()
                && self.connect(index).await
                && self.is_unnamed_manager(index).await;
            let batch = &batches[usize::from(!self.survey().hosts[index].role().has_shell())];
            let reply = match self.is_stopping.get() {
                _ if is_left => Reply::of(Outcome::NotRun(LEFT_ALONE.into())),
                true => Reply::of(Outcome::NotRun("cancelled before it started".into())),
                false => self
                    .send(
                        host,
                        batch,
                        Watch { progress: Some(&progress), kill: Some(self.kill.subscribe()) },
                    )
                    .await
                    .remove(0),
            };
            self.live(|live| {
                live.partial.contains_key(host)
                    && Arc::make_mut(&mut live.partial).remove(host).is_some()
            });
            self.emit(Event::Output {
                run,
                host: host.clone(),
                output: Arc::new(Output::new(&reply)),
            });
        })
        .await;
        Ok(())
    }

    /// The command line that gives the operator their own login on a host.
    pub fn open_shell(&self, host: &Arc<str>) -> Result<Vec<String>, String> {
        self.allow(Effect::Change, "open a shell")?;
        let command = self.remote.interactive(host).ok_or("a shell is not simulated")?;
        self.commit(Event::ShellOpened { host: host.clone() }).map(|()| command)
    }
}
