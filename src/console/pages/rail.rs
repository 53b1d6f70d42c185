//! One rail of one host: its link, its cable, and what `sharp_hello` was granted on it.

use super::cable;
use crate::console::context::Context;
use crate::console::ink::{glyph, mark, plain, span};
use crate::console::panels::parts::{dim, finding_rows, host_glyph};
use crate::console::panels::trees::kind_name;
use crate::console::place::Page;
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::facts::hello::{self, TreeType};
use crate::facts::ports::rate_text;
use crate::model::{Status, Subject};

fn grant(context: &Context, index: usize, rail: &str, kind: TreeType) -> Option<Record> {
    let theme = &context.look.theme;
    let test = context.state.hosts[index].hello.get(rail)?;
    let is_streaming = kind == TreeType::Sat;
    let result = if is_streaming { &test.streaming } else { &test.low_latency }.as_ref()?.granted();
    let tree = result.ok().and_then(|hello| hello.trees.iter().find(|tree| tree.kind == kind));
    let (status, words) = match result {
        Ok(hello) if hello.passed => (Status::Pass, "passed"),
        Ok(hello) => (Status::Fail, hello.reason()),
        Err(why) => (Status::Unknown, why),
    };
    let osts = tree.and_then(|tree| tree.osts);
    let quota = match osts {
        Some(own) if osts < context.state.usual_osts() => span(format!("{own} ▲"), theme.warn),
        _ => plain(osts.map(|own| own.to_string()).unwrap_or_default()),
    };
    let cells = vec![
        glyph(Some(status), theme),
        plain(kind_name(Some(kind))),
        plain(words),
        plain(tree.map(|tree| tree.id.to_string()).unwrap_or_default()),
        quota,
        span(
            tree.and_then(|tree| tree.caps).map(|caps| format!("{caps:#x}")).unwrap_or_default(),
            theme.dim,
        ),
        span(result.ok().and_then(|hello| hello.mlid.clone()).unwrap_or_default(), theme.dim),
    ];
    Some((cells, Page::Raw(index, hello::evidence_name(rail, is_streaming)).into()))
}

pub fn sheet<'a>(context: &'a Context, index: usize, name: &str, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    let host = context.name(index);
    let short = name.strip_suffix(":1").unwrap_or(name);
    let rail = context.state.hosts[index].profile.rails.iter().find(|rail| rail.name == name);
    let link = match rail {
        Some(rail) if rail.active => vec![plain(format!("up at {} Gb/s", rate_text(rail.rate)))],
        Some(_) => vec![mark(Some(Status::Fail), theme), plain("down")],
        None => vec![span("has not been read, or is not on this host", theme.dim)],
    };
    let lead = [
        host_glyph(context, index),
        span(format!(" {host}  "), theme.accent),
        plain(format!("{short} ")),
    ];
    let mut rows = vec![Row::new(lead.into_iter().chain(link)).to(Page::Host(index))];
    let subject = Subject::Rail { host: host.clone(), port: short.into() };
    let leaf = rail.and_then(|rail| rail.leaf);
    let on_cable = leaf.map_or(&[][..], |socket| context.digest().fabric().faults_on(socket));
    let own = context.state.findings.iter().filter(|finding| {
        finding.needs_attention()
            && finding.hosts.contains(host)
            && finding.parts.contains(&subject)
            && !on_cable.contains(finding)
    });
    rows.extend(own.flat_map(|finding| finding_rows(context, finding, width)));
    rows.extend(leaf.and_then(|socket| cable::rows(context, socket, width)).into_iter().flatten());
    let grants: Vec<_> = [TreeType::Llt, TreeType::Sat]
        .into_iter()
        .filter_map(|kind| grant(context, index, name, kind))
        .collect();
    if grants.is_empty() && leaf.is_some() {
        rows.extend(dim(context, "sharp_hello has not run on it.", width));
    }
    rows.extend(
        context
            .table(&["", "sharp_hello", "result", "tree", "quota", "caps", "mlid"], width)
            .rows(grants),
    );
    Sheet::new(format!("{host} {short}"), rows)
}
