//! Hardware to mend: where it is, what to do, and the findings that it explains.

use ratatui::style::Style;

use super::{cable, finding, remedy};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{BOLD, led, mark, plain, wrapped};
use crate::console::panels::parts::{dim, dotted, empty, finding_rows, in_slurm, whereabouts};
use crate::console::place::Page;
use crate::console::sheet::{Row, Sheet};
use crate::model::{Culprit, Subject};
use crate::report::blame;

const DETAILS_SHOWN: usize = 2;
const PARTS_SHOWN: usize = 8;

fn whereto(context: &Context, culprit: &Culprit, width: usize) -> Vec<Row> {
    if let [Subject::Cable(cable)] = &culprit.parts[..] {
        return cable::ends(context, &cable.ends, width);
    }
    let row = |part: &Subject| {
        let index = part.host().and_then(|host| context.state.position(host));
        let name = part.host().map_or(part.to_string(), ToString::to_string);
        let words = dotted([
            Some(part.to_string()),
            whereabouts(context, &name),
            index.and_then(|index| in_slurm(context, index)),
        ]);
        match (part, index) {
            (Subject::Switch { guid, .. }, _) => Row::new([plain(words)]).to(Page::Switch(*guid)),
            (_, Some(index)) => Row::new([plain(words)]).to(Page::Host(index)),
            _ => Row::new([plain(words)]),
        }
    };
    culprit.parts.iter().take(PARTS_SHOWN).map(row).collect()
}

pub fn sheet<'a>(context: &'a Context, part: &Subject, width: usize) -> Sheet<'a> {
    let page = Page::Culprit(part.clone());
    let culprit = context.state.culprits.iter().find(|culprit| culprit.parts.first() == Some(part));
    let Some((culprit, item)) =
        culprit.zip(context.digest().todo().iter().find(|item| item.page == page))
    else {
        return empty(context, "Hardware", "No check faults it any longer. Esc goes back.", width);
    };
    let head = led(vec![mark(Some(item.status), &context.look.theme)], &item.what, width, BOLD);
    let mut rows = whereto(context, culprit, width);
    rows.extend(
        culprit.labels.iter().take(1).flat_map(|label| dim(context, &label.serials, width)),
    );
    let mut plan = None;
    if item.lead().fix.is_some() {
        plan = remedy::add(context, item.lead(), &mut rows, width);
    } else {
        let words = format!(
            "{} Then {} tests it again.",
            blame::action(culprit),
            context.key(Action::Retest)
        );
        rows.extend(wrapped(&words, 0, width, Style::new()));
    }
    rows.push(Row::default());
    for symptom in &item.findings {
        rows.extend(finding_rows(context, symptom, width));
        let details = symptom.details.iter().take(DETAILS_SHOWN);
        rows.extend(details.flat_map(|line| wrapped(line, 2, width, context.look.theme.dim)));
    }
    rows.extend(finding::evidence(context, item.lead()));
    Sheet { plan, ..Sheet::new(culprit.title(), rows).under(head) }
}
