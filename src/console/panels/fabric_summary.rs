//! The Fabric Summary: what the last sweep counted, and who manages the subnet.

use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{ago, dim, dotted, empty, marked, no_sharp};
use crate::base::{distinct, text};
use crate::checks::cables::Fault;
use crate::checks::sm::routing;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{mark, plain, span};
use crate::console::place::Place;
use crate::console::sheet::{Pen, Row, Sheet, Stops};
use crate::events::{NO_MASTER, Summary};
use crate::model::Status;

pub const TITLE: &str = "Fabric Summary";
/// The room of one figure with its name.
const FIGURE: usize = 28;

fn why_empty(context: &Context) -> Option<String> {
    let waiting = || {
        format!(
            "No sweep yet: it needs a host with an InfiniBand link. {} tries now.",
            context.key(Action::Sweep)
        )
    };
    context.state.subnets.is_empty().then(|| no_sharp(context).map_or_else(waiting, str::to_owned))
}

pub fn unswept<'a>(context: &Context, title: &str, width: usize) -> Option<Sheet<'a>> {
    why_empty(context).map(|why| empty(context, title, &why, width))
}

pub fn swept(context: &Context) -> String {
    context.state.swept.map(|at| format!("swept {}", ago(context, at))).unwrap_or_default()
}

fn value(context: &Context, value: Option<String>, is_bad: bool) -> Span<'static> {
    let theme = &context.look.theme;
    match value {
        None => span("?", theme.unknown),
        Some(value) if is_bad => span(format!("✗ {value}"), theme.fail),
        Some(value) => span(value, Style::new()),
    }
}

fn aggregation_nodes(context: &Context, subnet: &Summary) -> Span<'static> {
    let counts = subnet.counts;
    value(
        context,
        counts.aggregation_nodes.map(|count| count.to_string()),
        counts.aggregation_nodes < counts.switches,
    )
}

fn master(context: &Context, subnet: &Summary) -> Span<'static> {
    value(context, subnet.master.clone(), subnet.master.as_deref() == Some(NO_MASTER))
}

fn engine(context: &Context, subnet: &Summary) -> Span<'static> {
    let is_unsupported =
        subnet.engine.as_deref().is_some_and(|engine| !routing::is_supported(engine));
    value(context, subnet.engine.clone(), is_unsupported)
}

fn cable_counts(context: &Context) -> Vec<Span<'static>> {
    let links = context.state.subnets.iter().flat_map(|subnet| &subnet.bad_links);
    let count = |is_down: bool| {
        distinct(
            links
                .clone()
                .filter(|link| (link.fault == Fault::Down) == is_down)
                .map(|link| &link.from),
        )
        .count()
    };
    let kinds =
        [(Status::Fail, count(true), "dead cable"), (Status::Warn, count(false), "poor cable")];
    let present = kinds.into_iter().filter(|(_, count, _)| *count > 0);
    let spans = present.map(|(status, count, word)| {
        [mark(Some(status), &context.look.theme), plain(text::count(count, word) + " ")]
    });
    spans.flatten().collect()
}

/// The figures, in as many columns as fit.
fn figures(context: &Context, subnet: &Summary, width: usize, is_whole: bool) -> Vec<Row> {
    let number = |count: Option<usize>| value(context, count.map(|count| count.to_string()), false);
    let counts = subnet.counts;
    let mut figures = vec![
        ("Switches", number(counts.switches)),
        ("Aggregation nodes", aggregation_nodes(context, subnet)),
        ("Channel adapters", number(counts.channel_adapters)),
        ("Master SM", master(context, subnet)),
        ("Routing", engine(context, subnet)),
        ("Standby SM", value(context, subnet.standby_names(), false)),
    ];
    if is_whole {
        figures.extend([
            ("Nodes", number(counts.nodes)),
            ("Routers", number(counts.routers)),
            ("Links", number(subnet.links)),
        ]);
    }
    let across = ((width + 3) / FIGURE).clamp(1, 3);
    let each = ((width + 3) / across).min(FIGURE + 6);
    let down = figures.len().div_ceil(across);
    let row = |line: usize| {
        let mut pen = Pen::default();
        for (column, (name, value)) in figures.iter().skip(line).step_by(down).enumerate() {
            pen.skip_to(column * each);
            pen.write(span(format!("{name} "), context.look.theme.dim));
            pen.skip_to(((column + 1) * each).saturating_sub(value.width() + 3));
            pen.write(value.clone());
        }
        pen.row()
    };
    let error =
        subnet.error.iter().flat_map(|error| marked(context, Status::Unknown, error, width));
    error.chain((0..down).map(row)).collect()
}

/// Of the first subnet, for the top of a map.
pub fn brief(context: &Context, width: usize) -> Vec<Row> {
    let subnets = &context.state.subnets;
    let mut rows: Vec<_> =
        subnets.iter().take(1).flat_map(|subnet| figures(context, subnet, width, false)).collect();
    let mut rest = cable_counts(context);
    if subnets.len() > 1 {
        rest.push(span(
            format!("and {}", text::count(subnets.len() - 1, "more subnet")),
            context.look.theme.dim,
        ));
    }
    rows.extend((!rest.is_empty()).then(|| Row::new(rest)));
    rows
}

pub fn line(context: &Context) -> Vec<Span<'static>> {
    let dim = context.look.theme.dim;
    let Some(subnet) = context.state.subnets.first() else {
        return vec![span(why_empty(context).unwrap_or_default(), dim)];
    };
    if let Some(error) = &subnet.error {
        return vec![mark(Some(Status::Unknown), &context.look.theme), plain(error)];
    }
    let switches = subnet.counts.switches.map_or("?".into(), |count| count.to_string());
    let figures = vec![
        aggregation_nodes(context, subnet),
        span(format!("/{switches} switches aggregate · "), dim),
        master(context, subnet),
        span(" · ", dim),
        engine(context, subnet),
        plain("  "),
    ];
    [figures, cable_counts(context)].concat()
}

/// Every subnet in full, with what `ibdiagnet` warned of and what has changed.
pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let state = &context.state;
    let width = size.width.into();
    if let Some(empty) = unswept(context, TITLE, width) {
        return empty;
    }
    let mut rows = Vec::new();
    for (position, subnet) in state.subnets.iter().enumerate() {
        rows.extend(dim(context, &format!("Subnet {}, {}", position + 1, subnet.origin()), width));
        rows.extend(figures(context, subnet, width, true));
        for stage in &subnet.stages {
            let [warnings, errors] = [(stage.warnings, "warning"), (stage.errors, "error")]
                .map(|(count, noun)| text::count(count as usize, noun));
            rows.extend(marked(
                context,
                Status::Warn,
                &format!("{}: {warnings}, {errors}", stage.name),
                width,
            ));
        }
    }
    let (at, changes) = &*state.fabric_changes;
    let time = state.header.time(*at, "%T");
    rows.extend(
        changes.iter().take(8).flat_map(|change| dim(context, &format!("{time} {change}"), width)),
    );
    let timer = match state.live.sweep_seconds {
        _ if context.is_replay => None,
        0 => Some("timer off".into()),
        seconds => Some(format!("every {seconds}s")),
    };
    Sheet::new(TITLE, rows).stopping(Stops::Nowhere).noted(dotted([Some(swept(context)), timer]))
}
