//! Progress on standard error: a few lines redrawn on a terminal, and plain lines in a pipe.

use std::cell::Cell;
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::output;
use crate::base::concurrent::pause;
use crate::base::{distinct, group_by, text};
use crate::engine::Engine;
use crate::facts::trial::ACCEPT;
use crate::inventory::NodeSet;
use crate::state::{Activity, Change, Live, Run, State};

const LINES_SHOWN: usize = 12;
const PIPE_WIDTH: usize = 200;

/// A question is on the terminal.
pub static IS_ASKING: AtomicBool = AtomicBool::new(false);

fn grouped<'a>(lines: impl Iterator<Item = (String, &'a Arc<str>)>) -> Vec<String> {
    group_by(lines)
        .into_iter()
        .map(|(line, hosts)| {
            format!("  {}: {line}", hosts.into_iter().cloned().collect::<NodeSet>())
        })
        .collect()
}

fn of_command(run: &Run, live: &Live) -> Vec<String> {
    let mut lines = vec![format!(
        "{} of {} done; waiting for {}",
        run.finished,
        run.hosts.len(),
        run.stragglers()
    )];
    for (hosts, output) in run.groups().into_iter().take(LINES_SHOWN) {
        lines.push(format!(
            "  {hosts}: {} [{}]",
            text::last_line(&output.text()),
            output.verdict()
        ));
    }
    lines
        .extend(grouped(live.partial.iter().map(|(host, output)| (text::last_line(output), host))));
    lines
}

fn of_change(change: &Change, live: &Live) -> Vec<String> {
    let mut lines =
        grouped(live.steps.iter().map(|(host, (step, line))| (format!("{step} {line}"), host)));
    lines.sort();
    lines.insert(
        0,
        format!(
            "{}: {} of {} done",
            change.plan.title,
            change.results.len(),
            change.plan.hosts().len()
        ),
    );
    lines
}

/// A headline, and then what hosts have printed so far, grouped.
fn status(state: &State, now: u64) -> Vec<String> {
    if let Some(run) = state.runs.back().filter(|run| !run.is_done()) {
        return of_command(run, &state.live);
    }
    if let Some(change) = state.unfinished_change() {
        return of_change(change, &state.live);
    }
    if let Some(acceptance) =
        state.acceptance.as_ref().filter(|_| state.live.is_doing(Activity::Load(ACCEPT)))
    {
        // In a pipe each new line is printed, so the time is told once a minute.
        let minute = now / 60_000 * 60_000;
        let culprits = acceptance
            .culprits(state)
            .into_iter()
            .map(|(culprit, _)| format!("  {}: {}", culprit.title(), culprit.cause));
        return [acceptance.progress(minute)].into_iter().chain(culprits).collect();
    }
    let doing: Vec<_> =
        distinct(state.live.activities.iter().map(|activity| activity.word())).collect();
    if doing.is_empty() {
        return Vec::new();
    }
    vec![format!("{}; {} of {} hosts reached", doing.join(", "), state.reached, state.hosts.len())]
}

/// Says the notices that have come since the `seen` one.
pub fn notices(engine: &Engine, seen: &Cell<usize>) {
    let state = engine.state();
    let notices: Vec<_> = state.timeline.iter().filter(|entry| entry.is_announced).collect();
    let new = notices.iter().skip(seen.replace(notices.len()));
    for (text, hosts) in group_by(new.map(|entry| (&entry.text, entry.hosts.names()))) {
        let hosts: NodeSet = hosts.into_iter().flatten().cloned().collect();
        output::say(&if hosts.is_empty() { text.clone() } else { format!("{hosts}: {text}") });
    }
}

fn terminal_width() -> usize {
    crossterm::terminal::size().map_or(80, |(width, _)| usize::from(width).max(20)) - 1
}

/// Never returns.
pub async fn show(engine: &Engine, seen: &Cell<usize>) {
    let is_terminal =
        std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
    let mut last = Vec::new();
    loop {
        pause(if is_terminal { 250 } else { 1000 }).await;
        engine.recorder.flush();
        if IS_ASKING.load(Ordering::Relaxed) {
            continue;
        }
        notices(engine, seen);
        let width = if is_terminal { terminal_width() } else { PIPE_WIDTH };
        let lines =
            status(&engine.state(), engine.clock.elapsed()).into_iter().take(LINES_SHOWN + 1);
        let now: Vec<_> = lines
            .map(|line| text::shorten(&text::printable(&line).replace('\n', " "), width))
            .collect();
        if is_terminal {
            output::draw_progress(&now);
        } else {
            now.iter().filter(|line| !last.contains(*line)).for_each(|line| output::say(line));
        }
        last = now;
    }
}
