//! A switch: its faceplate, and a row for each port with the faulty ones first.

use std::cmp::Reverse;

use ratatui::text::Span;

use crate::base::group_by;
use crate::console::context::Context;
use crate::console::digest::fabric::{Direction, Port};
use crate::console::ink::{BOLD, glyph, plain, span};
use crate::console::panels::parts::{dim, dotted, finding_rows, marked, whereabouts};
use crate::console::place::Page;
use crate::console::sheet::{Pen, Row, Sheet, Stops};
use crate::events::{Socket, Switch};
use crate::model::{Guid, Status};

/// The room for a row's name and its ports' numbers.
const LABEL: usize = 17;
const GROUP: usize = 8;

fn symbol(context: &Context, guid: Guid, port: &Port) -> Span<'static> {
    let theme = &context.look.theme;
    let status = context.digest().fabric().status_on(Socket(guid, port.number));
    status.map_or(span("·", theme.pass), |_| glyph(status, theme).patch_style(BOLD))
}

fn faceplate(context: &Context, guid: Guid, ports: &[Port], width: usize) -> Vec<Row> {
    let side = |port: &Port| match port.direction {
        Direction::Up => "uplinks",
        Direction::Down if port.far.is_switch => "downlinks",
        Direction::Down => "hosts",
    };
    let across = ((width.saturating_sub(LABEL) + 1) / (GROUP + 1)).clamp(1, 4) * GROUP;
    let mut rows = Vec::new();
    for (name, own) in group_by(ports.iter().map(|port| (side(port), port))) {
        for run in own.chunks(across) {
            let mut pen = Pen::default();
            let numbers = format!("{}-{}", run[0].number, run[run.len() - 1].number);
            pen.write(span(format!("{name:<10}{numbers}"), context.look.theme.dim));
            for (place, port) in run.iter().enumerate() {
                pen.cell(
                    LABEL + place + place / GROUP,
                    symbol(context, guid, port),
                    Page::Cable(Socket(guid, port.number)),
                );
            }
            rows.push(pen.row());
        }
    }
    rows
}

fn about(context: &Context, switch: &Switch, width: usize) -> Vec<Row> {
    let words = dotted([
        switch.unit.map(|unit| format!("su{}", unit + 1)),
        whereabouts(context, &switch.name),
        switch.generation.clone(),
        switch.firmware.as_ref().map(|firmware| format!("firmware {firmware}")),
        switch.aggregation_node.then(|| "aggregates".into()),
        Some(format!("LID {}", switch.lid)),
        Some(switch.guid.to_string()),
    ]);
    let mut rows = dim(context, &words, width);
    if !switch.aggregation_node {
        rows.extend(marked(context, Status::Skip, "No aggregation node is visible on it.", width));
    }
    rows
}

pub fn sheet(context: &Context, guid: Guid, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let fabric = context.digest().fabric();
    let head = match fabric.switch(guid) {
        Some(switch) => about(context, switch, width),
        None => marked(context, Status::Fail, "The last sweep did not see it.", width),
    };
    let mut ports = fabric.ports(guid);
    let mut rows: Vec<_> = fabric
        .faults_of(guid)
        .iter()
        .flat_map(|finding| finding_rows(context, finding, width))
        .collect();
    rows.extend(faceplate(context, guid, &ports, width));
    ports.sort_by_key(|port| Reverse(fabric.status_on(Socket(guid, port.number))));
    let count = ports.len();
    let record = move |index: usize| {
        let port = &ports[index];
        let socket = Socket(guid, port.number);
        let faults = fabric.faults_on(socket).iter().map(|finding| finding.code.replace('_', " "));
        let cells = vec![
            symbol(context, guid, port),
            plain(port.number.to_string()),
            plain(port.far.to_string()),
            port.speed.as_ref().map_or(span("down", theme.fail), plain),
            span(faults.collect::<Vec<_>>().join(", "), theme.status(fabric.status_on(socket))),
        ];
        (cells, Page::Cable(socket).into())
    };
    let table = context.table(&["", "port", "leads to", "link", "faults"], width);
    let table = table.lazy("", count, record);
    rows.extend(table.head.iter().map(|line| Row::new(line.spans.clone())));
    let above = rows.len();
    let row =
        move |index: usize| rows.get(index).cloned().unwrap_or_else(|| (table.row)(index - above));
    Sheet::lazy(fabric.name(guid), above + count, row).under(head).stopping(Stops::Targets)
}
