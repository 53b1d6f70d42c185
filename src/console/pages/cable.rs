//! A cable: both its ends, its speed, its errors over time, and its findings.

use crate::base::text;
use crate::console::chart::trend;
use crate::console::context::Context;
use crate::console::ink::{padded, plain, span};
use crate::console::panels::parts::{dotted, empty, finding_rows, in_slurm, marked, whereabouts};
use crate::console::place::{Page, Target};
use crate::console::sheet::{Row, Sheet};
use crate::events::Socket;
use crate::inventory::short_name;
use crate::model::{End, Status};

const LABEL: usize = 12;

fn end(context: &Context, end: &End) -> Row {
    let dim = context.look.theme.dim;
    let index = context.state.position(&short_name(&end.node)).filter(|_| !end.is_switch);
    let about =
        dotted([whereabouts(context, &end.node), index.and_then(|index| in_slurm(context, index))]);
    let target = if end.is_switch { Some(Page::Switch(end.guid)) } else { index.map(Page::Host) };
    let label = if end.is_switch { "switch end" } else { "host end" };
    let spans =
        [span(padded(label, LABEL), dim), plain(end.to_string()), span(format!("  {about}"), dim)];
    Row::new(spans).to(target.map_or(Target::None, Target::Page))
}

/// Errors a minute at each sweep that could tell. Only the worst cables' are kept.
fn errors(context: &Context, ends: &[End; 2]) -> Vec<(u64, u64)> {
    let points = context.state.sweeps.iter().filter_map(|sweep| {
        let errors = sweep.errors.as_ref()?;
        let own = ends.iter().find_map(|end| errors.get(&Socket(end.guid, end.port)));
        Some((sweep.at, own.copied().unwrap_or(0)))
    });
    points.collect()
}

pub fn ends(context: &Context, ends: &[End; 2], width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let ports = context.digest().fabric().ports(ends[0].guid);
    let speed =
        ports.into_iter().find(|port| port.number == ends[0].port).and_then(|port| port.speed);
    let mut rows: Vec<_> = ends.iter().map(|each| end(context, each)).collect();
    let label = |words: &str| span(padded(words, LABEL), theme.dim);
    rows.push(Row::new([label("link"), speed.map_or(span("✗ down", theme.fail), plain)]));
    let points = errors(context, ends);
    let errors = match points.last() {
        Some((_, now)) if points.iter().any(|(_, errors)| *errors > 0) => {
            let now = plain(format!("{now} a minute  "));
            let room = width.saturating_sub(LABEL + now.width());
            [vec![now], if points.len() > 1 { trend(&points, room, theme) } else { Vec::new() }]
                .concat()
        }
        Some(_) => {
            vec![span(format!("none seen in {}", text::count(points.len(), "sweep")), theme.dim)]
        }
        None => vec![span("not known until two sweeps have read the counters", theme.dim)],
    };
    rows.push(Row::new([label("errors")].into_iter().chain(errors)));
    rows
}

/// What is known of the cable in a switch's port, if there is one.
pub fn rows(context: &Context, socket: Socket, width: usize) -> Option<Vec<Row>> {
    let fabric = context.digest().fabric();
    let Socket(guid, number) = socket;
    let port = fabric.ports(guid).into_iter().find(|port| port.number == number)?;
    let near = End { node: fabric.name(guid).into(), guid, port: number, is_switch: true };
    let mut rows = ends(context, &[near, port.far], width);
    rows.extend(
        fabric.faults_on(socket).iter().flat_map(|finding| finding_rows(context, finding, width)),
    );
    Some(rows)
}

pub fn sheet(context: &Context, socket: Socket, width: usize) -> Sheet<'_> {
    let fabric = context.digest().fabric();
    let title = format!("{} port {}", fabric.name(socket.0), socket.1);
    let Some(mut rows) = rows(context, socket, width) else {
        return empty(context, &title, "No cable is known in this port.", width);
    };
    if fabric.faults_on(socket).is_empty() {
        rows.extend(marked(context, Status::Skip, "No check has found a fault in it.", width));
    }
    Sheet::new(title, rows)
}
