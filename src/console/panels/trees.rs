//! Tree allocation: how many are in use against the limit, and a row for each job.

use ratatui::layout::Size;
use ratatui::text::Span;

use super::parts::{age_since, dim, dotted, empty, hosts, no_sharp};
use crate::base::{distinct, text};
use crate::checks::allocation::Allocation;
use crate::console::actions::Action;
use crate::console::chart::{bar, trend};
use crate::console::context::Context;
use crate::console::digest::holdings::{Holding, was_swept};
use crate::console::ink::{padded, plain, span};
use crate::console::place::{Holder, Page, Place};
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::facts::hello::TreeType;

const TITLE: &str = "Trees";
const LABEL: usize = 12;

pub fn kind_name(kind: Option<TreeType>) -> &'static str {
    match kind {
        Some(TreeType::Llt) => "low-latency",
        Some(TreeType::Sat) => "streaming",
        None => "other",
    }
}

fn why_unknown(context: &Context) -> Option<String> {
    let gap =
        context.state.trees.first().map_or(Some("No sweep yet."), |first| first.gap.as_deref())?;
    Some(
        no_sharp(context)
            .map_or(format!("{gap} {} sweeps now.", context.key(Action::Sweep)), str::to_owned),
    )
}

/// For each kind, the ids in use and the limit.
fn usage(allocation: &Allocation) -> [(TreeType, usize, Option<usize>); 2] {
    let limit = allocation.limit;
    [(TreeType::Llt, limit.map(|limit| limit.llt)), (TreeType::Sat, limit.map(|limit| limit.sat))]
        .map(|(kind, most)| (kind, allocation.count(kind), most.map(|most| most as usize)))
}

fn gauges(context: &Context, allocation: &Allocation, width: usize) -> [Row; 2] {
    let theme = &context.look.theme;
    usage(allocation).map(|(kind, used, most)| {
        let label = span(padded(kind_name(Some(kind)), LABEL), theme.dim);
        let Some(most) = most else {
            return Row::new([label, plain(format!("{used}, with no published limit"))]);
        };
        let style = if used * 10 >= most * 9 { theme.warn } else { theme.accent };
        let bar = bar(used, most, width.saturating_sub(LABEL + 11).min(40), style, theme);
        Row::new([label].into_iter().chain(bar).chain([plain(format!(" {used} of {most}"))]))
    })
}

fn history(context: &Context, width: usize) -> Row {
    let theme = &context.look.theme;
    let points: Vec<_> =
        context.state.sweeps.iter().map(|sweep| (sweep.at, sweep.trees as u64)).collect();
    let label = span(padded("in use", LABEL), theme.dim);
    Row::new([label].into_iter().chain(trend(&points, width.saturating_sub(LABEL), theme)))
}

/// Slurm's id; with a question mark, it is one of several that fit.
pub fn holder_name(holding: &Holding) -> String {
    match (&holding.holder, holding.jobs.first()) {
        (Holder::Slurm(id), _) => id.clone(),
        (_, Some(job)) => format!("{}?", job.id),
        (Holder::Sharp { job, .. }, None) => format!("sharp_am {job}"),
        (Holder::Nobody { .. }, None) => "no job".into(),
    }
}

fn record(context: &Context, holding: &Holding, is_roomy: bool) -> Record {
    let theme = &context.look.theme;
    let trees = holding.trees(&context.state);
    let ids = |kind| {
        let own = trees.clone().filter(|tree| tree.kind.unwrap_or(TreeType::Llt) == kind);
        let ids: Vec<_> = own.map(|tree| tree.id.to_string()).collect();
        if ids.is_empty() { span("-", theme.dim) } else { plain(ids.join(",")) }
    };
    let roots: Vec<_> = distinct(trees.clone().map(|tree| &tree.root)).collect();
    let root = match roots.is_empty() {
        true if holding.jobs.iter().all(|job| was_swept(&context.state, job)) => {
            "holds none".into()
        }
        true => "not swept".into(),
        false => text::some_of(&roots, 2),
    };
    let quota = holding.quota(&context.state).map(|osts| osts.to_string());
    let job = holding.jobs.first().filter(|_| holding.jobs.len() == 1);
    let if_roomy = |words: String| if is_roomy { words } else { String::new() };
    let unsure = if holding.jobs.is_empty() {
        "not known".into()
    } else {
        format!("one of {} jobs", holding.jobs.len())
    };
    let cells = vec![
        plain(holder_name(holding)),
        span(job.map_or("", |job| &job.user), theme.dim),
        job.map_or(span(unsure, theme.dim), |job| hosts(context, &job.hosts)),
        span(job.map(|job| age_since(context, job.began)).unwrap_or_default(), theme.dim),
        ids(TreeType::Llt),
        ids(TreeType::Sat),
        span(if_roomy(root), theme.dim),
        span(if_roomy(quota.unwrap_or_default()), theme.dim),
    ];
    (cells, Page::Job(holding.holder.clone()).into())
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = usize::from(size.width);
    if let Some(why) = why_unknown(context) {
        return empty(context, TITLE, &why, width);
    }
    let all = &context.state.trees;
    let mut head = Vec::new();
    for (position, allocation) in
        all.iter().enumerate().take(usize::from(size.height / 8).clamp(1, 4))
    {
        head.extend(all.get(1).map(|_| {
            Row::new([span(format!("Subnet {}", position + 1), context.look.theme.accent)])
        }));
        head.extend(gauges(context, allocation, width));
    }
    head.push(history(context, width));
    let holdings = context.digest().holdings();
    if holdings.is_empty() {
        let idle = match all[0].is_dynamic {
            Some(false) => "Static trees are set, but none is built.",
            _ => "No job holds a tree: normal when idle.",
        };
        head.extend(dim(context, idle, width));
    }
    let is_roomy = width >= 76;
    let [low, streaming] = if is_roomy { ["low-latency", "streaming"] } else { ["low", "stream"] };
    let titles = ["job", "user", "hosts", "age", low, streaming, "root", "quota"];
    let rows = if width >= 44 { holdings.len() } else { 0 };
    let sheet = context
        .table(&titles, width)
        .lazy(TITLE, rows, move |index| record(context, &holdings[index], is_roomy));
    let mode = all[0]
        .is_dynamic
        .map(|is_dynamic| if is_dynamic { "dynamic" } else { "static" }.to_owned());
    let jobs = Some(text::count(holdings.len(), "job")).filter(|_| !holdings.is_empty());
    sheet.under(head).noted(dotted([jobs, all[0].generation.clone(), mode.filter(|_| is_roomy)]))
}

pub fn line(context: &Context) -> Vec<Span<'static>> {
    let dim = context.look.theme.dim;
    if let Some(why) = why_unknown(context) {
        return vec![span(why, dim)];
    }
    let each = usage(&context.state.trees[0]).map(|(kind, used, most)| {
        let limit: String = most.iter().map(|most| format!("/{most}")).collect();
        [plain(used.to_string()), span(format!("{limit} {} · ", kind_name(Some(kind))), dim)]
    });
    let holders =
        context.digest().holdings().iter().filter(|holding| !holding.trees.is_empty()).count();
    each.into_iter()
        .flatten()
        .chain([span(format!("held by {}", text::count(holders, "job")), dim)])
        .collect()
}
