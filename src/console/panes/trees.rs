//! The Trees pane: how many are in use, and each one drawn from its root.

use ratatui::layout::Size;
use ratatui::text::Line;

use super::pane::{Hint, Pane, Side};
use super::parts::no_sharp;
use crate::base::text::count;
use crate::checks::allocation::{Allocation, Tree};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Place;
use crate::console::sheet::{Row, Sheet, bar, plain, span, wrapped};
use crate::facts::hello::TreeType;

/// A row of a tree: its heading, or one of its switches.
type Spot<'a> = (&'a Allocation, &'a Tree, Option<usize>);

fn gauges(context: &Context, allocation: &Allocation, width: usize) -> [Line<'static>; 2] {
    let theme = &context.look.theme;
    [
        (TreeType::Llt, allocation.limit.map(|limit| limit.llt)),
        (TreeType::Sat, allocation.limit.map(|limit| limit.sat)),
    ]
    .map(|(kind, most)| {
        let used = allocation.count(kind);
        let label = span(format!("{kind} "), theme.dim);
        let Some(most) = most.map(|most| most as usize) else {
            return Line::from_iter([label, plain("no published limit")]);
        };
        let style = if used * 10 >= most * 9 { theme.warn } else { theme.accent };
        [label]
            .into_iter()
            .chain(bar(used, most, width.saturating_sub(12).min(40), style, theme))
            .chain([plain(format!("{:>8}", format!("{used}/{most}")))])
            .collect()
    })
}

fn sparkline(context: &Context, width: usize) -> Line<'static> {
    let history = &context.state.tree_use;
    let recent = history.iter().skip(history.len().saturating_sub(width.saturating_sub(4)));
    let top = recent.clone().max().copied().unwrap_or(0).max(1);
    // The axis is drawn whole from the start, so an idle fabric redraws nothing.
    let bar = |used: &u64| match (used * 7).div_ceil(top) as usize {
        0 => span("▁", context.look.theme.border),
        height => span(["▂", "▃", "▄", "▅", "▆", "▇", "█"][height - 1], context.look.theme.accent),
    };
    let bars = recent.chain(std::iter::repeat(&0)).take(width.saturating_sub(4)).map(bar);
    [span("use ", context.look.theme.dim)].into_iter().chain(bars).collect()
}

fn row(context: &Context, (allocation, tree, node): Spot, is_zoomed: bool) -> Row {
    let theme = &context.look.theme;
    let Some(node) = node else {
        let job = |id: &u64| {
            let job = allocation.jobs.iter().rfind(|job| job.id == *id).filter(|_| is_zoomed);
            let rails = job
                .and_then(|job| job.rails)
                .map_or(String::new(), |rails| format!(", {}", count(rails as usize, "rail")));
            format!(
                "job {id}{rails}{}",
                job.and_then(|job| job.osts)
                    .map_or(String::new(), |osts| format!(", quota {osts} OSTs"))
            )
        };
        let jobs = tree.jobs.iter().map(job).collect::<Vec<_>>().join("; ");
        let root = if is_zoomed { String::new() } else { format!("{} ", tree.root) };
        return Row::new([
            span(format!("{} {:<4}", tree.kind.map_or("?", TreeType::word), tree.id), theme.accent),
            plain(root),
            span(jobs, theme.dim),
        ]);
    };
    let (depth, name) = &tree.nodes[node];
    let continues = |level: u32| {
        tree.nodes[node + 1..].iter().map(|(each, _)| *each).find(|each| *each <= level)
            == Some(level)
    };
    let branch = |level: u32| {
        [["  ", "│ "], ["└ ", "├ "]][usize::from(level == *depth)][usize::from(continues(level))]
    };
    Row::new([
        span(format!("  {}", (1..=*depth).map(branch).collect::<String>()), theme.dim),
        plain(name),
    ])
}

fn sheet(context: &Context, width: usize, is_zoomed: bool) -> Sheet<'_> {
    let theme = &context.look.theme;
    let all = &context.state.trees;
    let Some(first) = all.first().filter(|first| first.gap.is_none()) else {
        let gap = all.first().and_then(|first| first.gap.as_deref()).unwrap_or("No sweep yet.");
        return Sheet::empty(
            "Trees",
            &no_sharp(context)
                .map_or(format!("{gap} {} sweeps now.", context.key(Action::Sweep)), str::to_owned),
            theme,
            width,
        );
    };
    let mut head = Vec::new();
    for (position, allocation) in all.iter().enumerate().take(if is_zoomed { 4 } else { 1 }) {
        let mode = allocation
            .is_dynamic
            .map(|is_dynamic| if is_dynamic { "dynamic trees" } else { "static trees" });
        let about = [
            all.get(1).map(|_| format!("subnet {}", position + 1)).as_deref(),
            mode,
            allocation.streaming.as_deref(),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
        head.extend(
            is_zoomed
                .then(|| span(about, theme.dim).into())
                .into_iter()
                .chain(gauges(context, allocation, width)),
        );
    }
    head.push(sparkline(context, width));
    let trees = all
        .iter()
        .flat_map(|allocation| allocation.trees.iter().map(move |tree| (allocation, tree)));
    let spots: Vec<Spot> = trees
        .flat_map(|(allocation, tree)| {
            [None]
                .into_iter()
                .chain((0..if is_zoomed { tree.nodes.len() } else { 0 }).map(Some))
                .map(move |node| (allocation, tree, node))
        })
        .collect();
    let idle = if first.is_dynamic == Some(false) {
        "Static trees are set, but none is built."
    } else {
        "No job holds a tree: normal when idle."
    };
    let sheet = if spots.is_empty() {
        Sheet::new("Trees", wrapped(idle, 0, width, theme.dim))
    } else {
        Sheet::lazy("Trees", spots.len(), move |index| row(context, spots[index], is_zoomed))
    };
    Sheet { head, note: first.generation.clone().unwrap_or_default(), has_cursor: false, ..sheet }
}

#[derive(Default)]
pub struct TreesPane;

impl Pane for TreesPane {
    fn sheet<'a>(&'a self, context: &'a Context, _: &Place, width: usize) -> Sheet<'a> {
        sheet(context, width, true)
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![(Action::Sweep, "sweep"), (Action::Filter, "find"), (Action::Freeze, "freeze")]
    }

    fn small<'a>(&'a self, context: &'a Context, size: Size) -> Sheet<'a> {
        sheet(context, size.width.into(), false)
    }

    fn side(&self, _: &Context, _: &Place) -> Side {
        Side::Pane(Action::Fabric)
    }

    fn is_searchable(&self) -> bool {
        true
    }
}
