//! Progress on standard error: a few lines redrawn on a terminal, and plain lines in a pipe.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crate::base::{group_by, text};
use crate::engine::Engine;
use crate::inventory::NodeSet;
use crate::state::State;
use crate::state::timeline::Kind;

const LINES_SHOWN: usize = 12;
static DRAWN: AtomicUsize = AtomicUsize::new(0);
/// A question is on the terminal.
pub static IS_ASKING: AtomicBool = AtomicBool::new(false);

pub fn erase() {
    if let lines @ 1.. = DRAWN.swap(0, Ordering::Relaxed) {
        let _ = write!(std::io::stderr(), "\x1b[{lines}F\x1b[J");
    }
}

/// A headline, and then what hosts have printed so far, grouped.
fn status(state: &State) -> (String, Vec<String>) {
    let (live, mut lines) = (&state.live, Vec::new());
    let grouped = |pairs: Vec<(String, std::sync::Arc<str>)>| {
        group_by(pairs)
            .into_iter()
            .map(|(line, hosts)| format!("  {}: {line}", hosts.into_iter().collect::<NodeSet>()))
            .collect::<Vec<_>>()
    };
    let headline = match (
        state.runs.back().filter(|run| !run.is_done()),
        state.changes.last().filter(|change| change.unmended.is_none()),
    ) {
        (Some(run), _) => {
            lines.extend(run.groups().into_iter().take(LINES_SHOWN).map(|(hosts, output)| {
                format!("  {hosts}: {} [{}]", text::last_line(&output.text()), output.verdict())
            }));
            lines.extend(grouped(
                live.partial
                    .iter()
                    .map(|(host, output)| (text::last_line(output), host.clone()))
                    .collect(),
            ));
            format!(
                "{} of {} done; waiting for {}",
                run.finished,
                run.hosts.len(),
                run.stragglers()
            )
        }
        (_, Some(change)) => {
            lines = grouped(
                live.steps
                    .iter()
                    .map(|(host, (step, line))| (format!("{step} {line}"), host.clone()))
                    .collect(),
            );
            lines.sort();
            format!(
                "{}: {} of {} done",
                change.plan.title,
                change.results.len(),
                change.plan.hosts().len()
            )
        }
        _ if live.activities.is_empty() => String::new(),
        _ => format!(
            "{}; {} of {} hosts reached",
            live.activities.iter().copied().collect::<Vec<_>>().join(", "),
            state.reached,
            state.hosts.len()
        ),
    };
    lines.truncate(LINES_SHOWN);
    (headline, lines)
}

/// Says the notices that have come since the `seen` one.
pub fn notices(engine: &Engine, seen: &std::cell::Cell<usize>) {
    let state = engine.state();
    let notices: Vec<_> = state
        .timeline
        .iter()
        .filter(|entry| {
            (entry.kind == Kind::Notice && entry.status.is_none())
                || entry.text.contains("of an earlier session")
        })
        .collect();
    for (text, hosts) in group_by(
        notices
            .iter()
            .skip(seen.replace(notices.len()))
            .map(|entry| (&entry.text, entry.hosts.names())),
    ) {
        let hosts: NodeSet = hosts.into_iter().flatten().cloned().collect();
        super::output::say(&if hosts.is_empty() {
            text.clone()
        } else {
            format!("{hosts}: {text}")
        });
    }
}

/// Never returns.
pub async fn show(engine: &Engine, seen: &std::cell::Cell<usize>) {
    let (is_terminal, mut last) = (
        std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb"),
        Vec::new(),
    );
    loop {
        tokio::time::sleep(Duration::from_millis(if is_terminal { 250 } else { 1000 })).await;
        engine.flush();
        if IS_ASKING.load(Ordering::Relaxed) {
            continue;
        }
        notices(engine, seen);
        let (headline, lines) = status(&engine.state());
        let width = if is_terminal {
            crossterm::terminal::size().map_or(80, |(width, _)| usize::from(width).max(20)) - 1
        } else {
            200
        };
        let now: Vec<_> = Some(headline)
            .filter(|headline| !headline.is_empty())
            .into_iter()
            .chain(lines)
            .map(|line| text::shorten(&text::printable(&line).replace('\n', " "), width))
            .collect();
        erase();
        let fresh: String = now
            .iter()
            .filter(|line| is_terminal || !last.contains(*line))
            .map(|line| format!("{line}\n"))
            .collect();
        let _ = std::io::stderr().write_all(fresh.as_bytes());
        DRAWN.store(if is_terminal { now.len() } else { 0 }, Ordering::Relaxed);
        last = now;
    }
}
