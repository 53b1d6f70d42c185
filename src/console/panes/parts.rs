//! What several panes and pages show alike.

use crate::base::text;
use crate::console::context::Context;
use crate::console::place::Page;
use crate::console::sheet::{Row, mark, padded, plain, span};
use crate::model::{Finding, Platform};

/// Why a SHARP pane has nothing to show, if the reason is the fleet and not the moment.
pub fn no_sharp(context: &Context) -> Option<&'static str> {
    match context.state.platform {
        Platform::Google | Platform::Roce => Some("This fleet is RoCE, so SHARP does not apply."),
        Platform::NoRdma => Some("No host has an RDMA port, so SHARP does not apply."),
        Platform::InfiniBand | Platform::Unknown => None,
    }
}

pub fn finding_row(context: &Context, finding: &Finding, with_hosts: bool) -> Row {
    let theme = &context.look.theme;
    let hosts = if with_hosts {
        format!("  {}", text::shorten(finding.hosts.folded(), 200))
    } else {
        String::new()
    };
    Row::new([
        mark(Some(finding.status), theme),
        span(
            if with_hosts && context.screen_width < 120 {
                String::new()
            } else {
                padded(&finding.check, 25)
            },
            theme.dim,
        ),
        plain(&finding.summary),
        span(hosts, theme.accent),
    ])
    .to(Page::Finding(finding.id.clone()))
}

/// How wide a column of host names should be.
pub fn name_width(context: &Context) -> usize {
    let names = context.state.names().names();
    names
        .iter()
        .step_by(names.len() / 64 + 1)
        .chain(names.last())
        .map(|name| name.len())
        .max()
        .unwrap_or(0)
        .clamp(4, 30)
        + 2
}
