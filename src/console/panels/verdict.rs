//! The line that the Overview leads with: how far the fleet is proven, and how many hosts are amiss.

use ratatui::text::Span;

use crate::console::context::Context;
use crate::console::ink::{BOLD, mark, plain, span};
use crate::console::sheet::Row;
use crate::model::{Platform, Status};

/// A claim is made only for the rung that proves it.
fn words(context: &Context) -> (Option<Status>, String) {
    let state = &context.state;
    let standing = context.digest().standing();
    let [_, linked, started, aggregated, used, _] = standing.rungs;
    let all = standing.compute;
    let on = |claim: &str, hosts: usize| {
        let status = if hosts == all { Status::Pass } else { Status::Warn };
        (Some(status), format!("{claim} on {hosts} of {all}"))
    };
    let failed = state.steps.iter().find(|step| step.status == Some(Status::Fail));
    let subject = if state.platform == Platform::Google { "gIB" } else { "SHARP" };
    match (state.platform, failed) {
        _ if state.surveyed.is_none() => {
            (None, format!("Reading: {} of {} hosts reached", state.reached, state.hosts.len()))
        }
        (Platform::Unknown, _) => (Some(Status::Unknown), "No host has been read".into()),
        (Platform::NoRdma, _) => (Some(Status::Skip), "No host has an RDMA port".into()),
        (Platform::InfiniBand, _) if aggregated > 0 => on("SHARP works", aggregated),
        (Platform::InfiniBand, _) if started > 0 => on("SHARP jobs start", started),
        (Platform::Google, _) if used > 0 => on("gIB is in use", used),
        (Platform::Roce, _) if used > 0 => on("NCCL uses RoCE", used),
        (Platform::Roce, _) => on("RoCE links are up", linked),
        (_, Some(step)) => (Some(Status::Fail), format!("{subject} fails at step {}", step.step)),
        (_, None) => (Some(Status::Unknown), format!("{subject} is not tested yet")),
    }
}

fn counts(context: &Context, with_words: bool) -> Vec<Span<'static>> {
    let state = &context.state;
    let theme = &context.look.theme;
    let mut spans = Vec::new();
    for (status, word) in
        [(Status::Fail, " failing"), (Status::Unknown, " unknown"), (Status::Warn, " warned")]
    {
        if let Some(hosts) = state.tally.get(&Some(status)).filter(|hosts| **hosts > 0) {
            let word = if with_words { word } else { "" };
            spans.extend([plain("  "), mark(Some(status), theme), plain(format!("{hosts}{word}"))]);
        }
    }
    let others = [
        (state.slurm.hosts_out_of_service(), "drained or down", "drained/down"),
        (state.waived().count(), "waived", "waived"),
        (context.digest().standing().in_jobs, "in jobs", "in jobs"),
    ];
    for (count, long, short) in others.into_iter().filter(|(count, ..)| *count > 0) {
        spans.push(span(format!("  {count} {}", if with_words { long } else { short }), theme.dim));
    }
    spans
}

pub fn row(context: &Context, width: usize) -> Row {
    let theme = &context.look.theme;
    let (status, words) = words(context);
    let lead = [mark(status, theme), span(words + " ", theme.status(status).patch(BOLD))];
    let line = |with_words| Row::new(lead.clone().into_iter().chain(counts(context, with_words)));
    Some(line(true)).filter(|row| row.line.width() <= width).unwrap_or_else(|| line(false))
}
