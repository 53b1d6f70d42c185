//! Free-form commands: the one change without a plan.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::read::{connect, read_only_these};
use super::tasks::Task;
use super::{Engine, Refused};
use crate::base::concurrent::map_each;
use crate::base::hash;
use crate::events::{Event, Output};
use crate::facts::services::traces_of_managers;
use crate::inventory::NodeSet;
use crate::remote::{Lane, OUTPUT_CAP, Outcome, Reply, Request, Watch};
use crate::state::Activity;

/// All hosts of one command share this much memory for each stream, but each gets at least the
/// floor.
const SHARED_CAP: usize = 128 << 20;
const FLOOR_CAP: usize = 16 << 10;
/// How much of a running command's output is shown, and past that, how many milliseconds apart.
const PARTIAL_BYTES: usize = 4096;
const PARTIAL_MILLIS: u64 = 200;
const LEFT_ALONE: &str = "left alone: it manages the fabric, and -w does not name it";

/// Whether a host that nobody named or has read turns out to manage the fabric. It is asked once.
async fn is_unnamed_manager(engine: &Engine, index: usize) -> bool {
    let host = engine.name(index);
    let is_known =
        engine.host(index).stated.is_some() || engine.host(index).facts.services.is_some();
    if is_known || engine.fleet.named.contains(host) || engine.knowledge.is_vetted(index) {
        return false;
    }
    match engine.gate.ask(host, &traces_of_managers()).await.whole() {
        Ok("") => engine.knowledge.vet(index),
        Ok(_) => _ = read_only_these(engine, index, &["services", "gpus", "ports"]).await,
        Err(_) => {}
    }
    engine.host(index).role().is_fabric()
}

/// Leaves out management hosts and switches that `-w` did not name.
pub fn commandable(engine: &Engine) -> NodeSet {
    let survey = engine.survey();
    engine.fleet.hosts.filter(|name| {
        engine.fleet.named.contains(name)
            || survey.host(name).is_some_and(|host| !host.role().is_fabric())
    })
}

/// Only whole lines are shown, and masked from the start of the output, so no part of a secret
/// appears.
fn show_partial(engine: &Engine, host: &Arc<str>, so_far: &[u8]) {
    let Some(end) = memchr::memrchr(b'\n', so_far) else { return };
    let text = engine.recorder.masked(&String::from_utf8_lossy(&so_far[..=end]));
    let tail = text[text.ceil_char_boundary(text.len().saturating_sub(PARTIAL_BYTES))..].to_owned();
    engine.recorder.live(|live| Arc::make_mut(&mut live.partial).insert(host.clone(), tail));
}

async fn send(engine: &Engine, task: &Task<'_>, index: usize, request: &Request) -> Reply {
    if task.is_stopping() {
        return Reply::of(Outcome::NotRun("cancelled before it started".into()));
    }
    let host = engine.name(index);
    let shown = Cell::new(engine.clock.elapsed());
    let progress = |so_far: &[u8]| {
        if so_far.len() < PARTIAL_BYTES || engine.clock.elapsed() >= shown.get() + PARTIAL_MILLIS {
            shown.set(engine.clock.elapsed());
            show_partial(engine, host, so_far);
        }
    };
    let lane = if engine.host(index).role().has_shell() { Lane::Command } else { Lane::Cli };
    let watch = Watch { progress: Some(&progress), kill: task.kill_switch() };
    let reply = engine.gate.watch(host, &Request { lane, ..request.clone() }, watch).await;
    if engine.state().live.partial.contains_key(host) {
        engine.recorder.live(|live| Arc::make_mut(&mut live.partial).remove(host));
    }
    reply
}

/// Numbers the different outputs whose text does not show all of them, in the order in which they
/// come.
fn variant(engine: &Engine, reply: &Reply, seen: &mut HashMap<String, usize>) -> Option<usize> {
    let text = reply.merged();
    let is_masked = engine.recorder.masked(&text) != text;
    let fingerprint =
        reply.fingerprint.clone().or_else(|| is_masked.then(|| hash::sha256(&text)))?;
    let next = seen.len();
    Some(*seen.entry(fingerprint).or_insert(next))
}

/// Returns the hosts that were left alone, as they turned out to manage the fabric.
pub async fn run(
    engine: &Engine,
    hosts: &NodeSet,
    text: &str,
    sudo: bool,
) -> Result<NodeSet, Refused> {
    let what = "run a command";
    let (task, _shown) = engine.begin(Activity::Command, NodeSet::default(), what)?;
    let run = engine.state().runs.back().map_or(1, |last| last.id + 1);
    let intent = Event::Command { run, hosts: hosts.clone(), text: text.into(), sudo };
    engine.recorder.commit(intent).map_err(|why| engine.recorder.refuse(what, why))?;
    let cap = (SHARED_CAP / hosts.len().max(1)).clamp(FLOOR_CAP, OUTPUT_CAP);
    let request = Request {
        root: sudo,
        cap,
        ..Request::change("command", text).within(engine.settings.command_seconds)
    };
    let variants = RefCell::new(HashMap::new());
    let left_alone = map_each(engine.indexes(hosts), engine.settings.fanout, async |index| {
        let host = engine.name(index);
        let is_left = !task.is_stopping()
            && connect(engine, index).await
            && is_unnamed_manager(engine, index).await;
        let reply = if is_left {
            Reply::of(Outcome::NotRun(LEFT_ALONE.into()))
        } else {
            send(engine, &task, index, &request).await
        };
        let output = Output {
            variant: variant(engine, &reply, &mut variants.borrow_mut()),
            ..Output::new(&reply)
        };
        engine.recorder.emit(Event::Output { run, host: host.clone(), output: Arc::new(output) });
        is_left.then(|| host.clone())
    });
    Ok(left_alone.await.into_iter().flatten().collect())
}
