//! Keeping a watcher on each host, and reading what it gives cause for. No host waits for another.

use std::cell::Cell;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::{Notify, Semaphore};

use super::Engine;
use super::read::{count, read_host, read_only_these};
use crate::base::concurrent::{each, pause};
use crate::checks::Host;
use crate::facts::adapters::Adapters;
use crate::facts::gpu::Gpus;
use crate::facts::logs::kernel::KernelLog;
use crate::facts::ports::Ports;
use crate::facts::rises::Counted;
use crate::facts::services::Services;
use crate::facts::watch::{self, Cue, Login};
use crate::facts::{Fact, Pace, value};
use crate::remote::{Outcome, Reply, Watch};

/// A host is stale when it has missed this many beats, and is silent for this many milliseconds.
const MISSED_BEATS: u64 = 3;
const LEAST_SILENCE: u64 = 10_000;
/// After the console itself was stopped, what the hosts sent meanwhile is heard within this.
const GRACE_MILLIS: u64 = 1000;
/// A read that was cued waits this many times its own length before the next of its kind, so a flood
/// of causes costs the host little.
const CUE_REST: u64 = 9;
const CUE_REST_MILLIS: std::ops::RangeInclusive<u64> = 1000..=60_000;
/// Milliseconds before a watcher that ended is started again. It doubles while they keep ending.
const FIRST_RETRY: u64 = 2000;
const LONGEST_RETRY: u64 = 600_000;

pub struct Watchers<'a> {
    engine: &'a Engine,
    is_watched: Vec<Cell<bool>>,
    /// A start costs a host several reads, so only so many start at once.
    starts: Semaphore,
    has_complained: Cell<bool>,
}

/// One run of the watcher on one host.
struct Vigil<'a> {
    engine: &'a Engine,
    index: usize,
    /// When it last printed anything.
    heard: Cell<u64>,
    has_begun: Notify,
    /// In the order of [`Cue::ALL`].
    cues: [Notify; Cue::ALL.len()],
}

impl<'a> Vigil<'a> {
    fn new(engine: &'a Engine, index: usize) -> Self {
        let heard = Cell::new(engine.clock.elapsed());
        Self { engine, index, heard, has_begun: Notify::new(), cues: Default::default() }
    }

    fn hear(&self, letters: &[u8]) {
        self.heard.set(self.engine.clock.elapsed());
        self.has_begun.notify_one();
        self.show_silence(None);
        for (cue, wake) in Cue::ALL.iter().zip(&self.cues) {
            if letters.contains(&cue.letter()) {
                wake.notify_one();
            }
        }
    }

    fn show_silence(&self, since: Option<u64>) {
        if self.engine.state().live.silent.get(&self.index).copied() == since {
            return;
        }
        self.engine.recorder.live(|live| match since {
            Some(since) => Arc::make_mut(&mut live.silent).insert(self.index, since),
            None => Arc::make_mut(&mut live.silent).remove(&self.index),
        });
    }

    async fn run_as(&self, login: Login) -> Reply {
        let Self { engine, index, .. } = *self;
        let period = engine.settings.refresh_seconds;
        let request = watch::request(&engine.host(index).facts, period, login);
        let hear = |letters: &[u8]| self.hear(letters);
        let following = Watch { progress: Some(&hear), kill: None };
        engine.gate.watch(engine.name(index), &request, following).await
    }

    async fn run(&self) -> Reply {
        // Only root may be able to read a subnet manager's log.
        let has_log = self.engine.host(self.index).facts.sm_log.is_some();
        if !has_log {
            let reply = self.run_as(Login::AsksForRoot).await;
            if reply.exit() != Some(watch::NEEDS_ROOT) {
                return reply;
            }
        }
        match self.run_as(Login::Root).await {
            Reply { outcome: Outcome::NotRun(_), .. } => self.run_as(Login::MakesDo).await,
            reply => reply,
        }
    }

    /// Returns whether it was news.
    async fn read(&self, id: &str) -> bool {
        Box::pin(read_only_these(self.engine, self.index, &[id])).await
    }

    async fn attend(&self, cue: Cue) {
        let Self { engine, index, .. } = *self;
        let may_be_rewired = match cue {
            Cue::Ports => self.read(Ports::ID).await,
            Cue::Counters => {
                let is_news = self.read(Adapters::ID).await;
                count(engine, index, Counted::Adapters);
                is_news
            }
            Cue::ManagerLog => true,
            Cue::KernelLog => {
                // The log goes first, as `nvidia-smi` may hang on the GPU that it tells of.
                if self.read(KernelLog::ID).await {
                    self.read(Gpus::ID).await;
                    count(engine, index, Counted::Gpus);
                }
                false
            }
            Cue::Daemons => {
                // Which other facts a host has depends on its daemons.
                if self.read(Services::ID).await {
                    Box::pin(read_host(engine, index, Pace::Full)).await;
                }
                false
            }
        };
        if may_be_rewired {
            engine.tasks.give_cause_to_sweep();
        }
    }

    async fn keep_attending(&self, cue: Cue, wake: &Notify) {
        loop {
            wake.notified().await;
            let started = self.engine.clock.elapsed();
            Box::pin(self.attend(cue)).await;
            let rest = (self.engine.clock.elapsed() - started) * CUE_REST;
            pause(rest.clamp(*CUE_REST_MILLIS.start(), *CUE_REST_MILLIS.end())).await;
        }
    }

    /// Reads what may have changed before the watcher's first look.
    async fn catch_up(&self) {
        self.has_begun.notified().await;
        for cue in [Cue::Ports, Cue::Counters, Cue::Daemons, Cue::KernelLog] {
            Box::pin(self.attend(cue)).await;
        }
    }

    /// Returns when the host is silent, and has stayed so while it was read once more.
    async fn falls_silent(&self) {
        let Self { engine, index, .. } = *self;
        let beat = watch::beat_seconds(engine.settings.refresh_seconds) * 1000;
        let limit = (beat * MISSED_BEATS).max(LEAST_SILENCE);
        loop {
            let heard = self.heard.get();
            pause((heard + limit).saturating_sub(engine.clock.elapsed())).await;
            if self.heard.get() == heard {
                pause(GRACE_MILLIS).await;
            }
            if self.heard.get() != heard {
                continue;
            }
            self.show_silence(Some(heard));
            Box::pin(read_host(engine, index, Pace::Quick)).await;
            if self.heard.get() == heard {
                return;
            }
        }
    }
}

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        self.show_silence(None);
    }
}

fn is_ready(host: &Host) -> bool {
    host.is_reached() && host.role().has_shell() && value(&host.facts.system).is_some()
}

impl<'a> Watchers<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            is_watched: vec![Cell::new(false); engine.fleet.hosts.len()],
            starts: Semaphore::new(engine.settings.fanout),
            has_complained: Cell::new(false),
        }
    }

    /// Whether a host needs no timed reads of its ports and daemons. No watcher says when a read
    /// that failed would work again.
    pub fn cover(&self, index: usize) -> bool {
        let facts = &self.engine.host(index).facts;
        let is_read = value(&facts.ports).is_some() && value(&facts.services).is_some();
        self.is_watched[index].get() && is_read
    }

    /// Returns the watcher's reply, or None if it fell silent.
    async fn watch(&self, index: usize) -> Option<Reply> {
        let start = self.starts.acquire().await;
        let vigil = Vigil::new(self.engine, index);
        let begin = async {
            vigil.catch_up().await;
            self.is_watched[index].set(true);
            drop(start);
        };
        let cues = Cue::ALL.into_iter().zip(&vigil.cues);
        let attend = join_all(cues.map(|(cue, wake)| vigil.keep_attending(cue, wake)));
        let reply = tokio::select! {
            reply = Box::pin(vigil.run()) => Some(reply),
            () = vigil.falls_silent() => None,
            _ = async { tokio::join!(begin, attend) } => unreachable!("cues never end"),
        };
        self.is_watched[index].set(false);
        reply
    }

    /// Once a session, as a site's hosts are mostly alike.
    fn complain(&self, index: usize, reply: &Reply) {
        if let Err(why) = reply.success()
            && !self.has_complained.replace(true)
        {
            let host = self.engine.name(index);
            let words = format!("{host} cannot be watched, and is read on a timer: {why}");
            self.engine.recorder.notice(words);
        }
    }

    async fn keep_watching(&self, index: usize) {
        let engine = self.engine;
        let mut retry = FIRST_RETRY;
        loop {
            while !is_ready(&engine.host(index)) {
                retry = FIRST_RETRY;
                pause(FIRST_RETRY).await;
            }
            let started = engine.clock.elapsed();
            let reply = Box::pin(self.watch(index)).await;
            if engine.clock.elapsed() - started > LONGEST_RETRY {
                retry = FIRST_RETRY;
            }
            if let Some(reply) = reply {
                let is_there = Box::pin(read_host(engine, index, Pace::Quick)).await;
                if is_there && retry > FIRST_RETRY {
                    self.complain(index, &reply);
                }
            }
            pause(retry).await;
            retry = (retry * 2).min(LONGEST_RETRY);
        }
    }

    /// Never returns, unless there is nothing to watch.
    pub async fn keep(&self) {
        let engine = self.engine;
        if engine.gate.can_watch() && engine.settings.refresh_seconds > 0 {
            let hosts = 0..engine.fleet.hosts.len();
            each(hosts, usize::MAX, async |index| self.keep_watching(index).await).await;
        }
    }
}
