//! Every finding, the passes too.

use ratatui::layout::Size;

use super::parts::{finding_glyph, hosts};
use crate::console::context::Context;
use crate::console::ink::{plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::Sheet;

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let findings = &context.state.findings;
    let has_ids = size.width >= 100;
    let record = move |index: usize| {
        let finding = &findings[index];
        let cells = vec![
            finding_glyph(context, finding),
            span(if has_ids { &finding.check } else { "" }, context.look.theme.dim),
            plain(&finding.summary),
            span(
                crate::base::text::shorten(&hosts(context, &finding.hosts).content, 24),
                context.look.theme.accent,
            ),
        ];
        (cells, Page::Finding(finding.id.clone()).into())
    };
    context.table(&["", "check", "found", "hosts"], size.width.into()).lazy(
        "Checks",
        findings.len(),
        record,
    )
}
