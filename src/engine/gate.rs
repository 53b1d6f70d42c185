//! The one gate that every request to a host passes.

use std::borrow::Cow;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::recorder::Recorder;
use super::{Refusal, Refused};
use crate::base::clock::Clock;
use crate::base::text;
use crate::events::Event;
use crate::plans::job;
use crate::remote::{Effect, Failure, Lane, NewKey, Outcome, Peer, Remote, Reply, Request, Watch};

const LEAVING_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Rules {
    pub read_only: bool,
    pub dry_run: bool,
    /// The most that one read or load may take.
    pub deadline: Option<Duration>,
    /// Gets a line for each connection and request.
    pub debug_log: Option<std::fs::File>,
}

pub struct Gate {
    remote: Rc<dyn Remote>,
    recorder: Rc<Recorder>,
    clock: Clock,
    rules: Rules,
    /// Set when the session ends. It kills the reads that are still on their hosts.
    leaving: watch::Sender<bool>,
}

impl Gate {
    pub fn new(remote: Rc<dyn Remote>, recorder: Rc<Recorder>, clock: Clock, rules: Rules) -> Self {
        Self { remote, recorder, clock, rules, leaving: watch::channel(false).0 }
    }

    /// Why requests with this effect may not be sent.
    pub fn guard(&self, effect: Effect) -> Result<(), Refusal> {
        if effect == Effect::Read {
            return Ok(());
        }
        if self.rules.read_only {
            return Err(Refusal::ReadOnly);
        }
        if self.rules.dry_run {
            return Err(Refusal::DryRun);
        }
        self.recorder.error().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Asks ahead of time, and records a refusal.
    pub fn allow(&self, effect: Effect, what: &str) -> Result<(), Refused> {
        self.recorder.flush();
        self.guard(effect).map_err(|why| self.recorder.refuse(what, why))
    }

    fn log(&self, host: &str, since: u64, words: impl FnOnce() -> String) {
        let Some(mut file) = self.rules.debug_log.as_ref() else { return };
        let line = self.recorder.masked(&format!(
            "{since} +{}ms {host}: {}",
            self.clock.elapsed() - since,
            words()
        ));
        // The log is an aid, and its failure stops nothing.
        let _ = writeln!(file, "{}", text::printable(&line));
    }

    pub async fn connect(&self, host: &str) -> Result<Peer, Failure> {
        let since = self.clock.elapsed();
        let link = self.remote.connect(host).await;
        self.log(host, since, || match &link {
            Ok(peer) => {
                format!("connected as {}@{} by {}", peer.user, peer.address, peer.transport)
            }
            Err(failure) => format!("{}: {}", failure.summary(), failure.detail),
        });
        link
    }

    /// A change, the following of one, and a watcher keep their own deadlines.
    fn hastened<'a>(&self, batch: &'a [Request]) -> Cow<'a, [Request]> {
        let is_change = batch[0].effect == Effect::Change || batch[0].operation == job::FOLLOW;
        match self.rules.deadline.filter(|_| !is_change && batch[0].lane != Lane::Watcher) {
            Some(limit) => batch
                .iter()
                .map(|request| Request { deadline: request.deadline.min(limit), ..request.clone() })
                .collect(),
            None => batch.into(),
        }
    }

    pub async fn send(&self, host: &str, batch: &[Request], watch: Watch<'_>) -> Vec<Reply> {
        let since = self.clock.elapsed();
        let is_read = batch.iter().all(|request| request.effect == Effect::Read);
        self.hold_back(is_read).await;
        let kill = watch.kill.or_else(|| is_read.then(|| self.leaving.subscribe()));
        let watch = Watch { kill, ..watch };
        let replies = match batch.iter().try_for_each(|request| self.guard(request.effect)) {
            Ok(()) => self.remote.run(host, &self.hastened(batch), watch).await,
            Err(why) => vec![Reply::of(Outcome::NotRun(format!("not run: {why}"))); batch.len()],
        };
        for (request, reply) in batch.iter().zip(&replies) {
            self.log(host, since, || {
                let user = if request.root { "root" } else { "the login user" };
                format!(
                    "{} {} as {user}: {:?}, {} bytes\n{}",
                    request.effect,
                    request.operation,
                    reply.outcome,
                    reply.stdout.len(),
                    reply.stderr
                )
                .trim_end()
                .into()
            });
        }
        self.hold_back(is_read).await;
        replies
    }

    /// Once the session is ending, no read is sent, and none that was cut short is believed.
    async fn hold_back(&self, is_read: bool) {
        if is_read && *self.leaving.borrow() {
            std::future::pending::<()>().await;
        }
    }

    /// Ends the reads that are in flight on their hosts, as far as these answer in time.
    pub async fn end_reads(&self) {
        self.leaving.send_replace(true);
        let _ = tokio::time::timeout(LEAVING_PATIENCE, self.leaving.closed()).await;
    }

    pub async fn watch(&self, host: &str, request: &Request, watch: Watch<'_>) -> Reply {
        self.send(host, std::slice::from_ref(request), watch).await.remove(0)
    }

    pub async fn ask(&self, host: &str, request: &Request) -> Reply {
        self.watch(host, request, Watch::default()).await
    }

    pub fn can_watch(&self) -> bool {
        self.remote.can_watch()
    }

    /// Lets failed hosts be tried again at once.
    pub fn forgive(&self) {
        self.remote.forgive();
    }

    pub fn trust(&self, key: &NewKey) -> Result<(), String> {
        self.remote.trust(key)
    }

    /// The command line that gives the operator their own login on a host.
    pub fn open_shell(&self, host: &Arc<str>) -> Result<Vec<String>, Refused> {
        let what = "open a shell";
        self.allow(Effect::Change, what)?;
        let command = self
            .remote
            .interactive(host)
            .ok_or_else(|| self.recorder.refuse(what, Refusal::NoShell))?;
        self.recorder
            .commit(Event::ShellOpened { host: host.clone() })
            .map_err(|why| self.recorder.refuse(what, why))?;
        Ok(command)
    }
}
