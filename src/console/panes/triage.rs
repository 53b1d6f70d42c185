//! The Triage pane: the hardware to mend, the five steps, the findings under each, and the selected
//! one's plan.

use std::collections::HashSet;
use std::ops::Range;

use ratatui::style::{Modifier, Style};

use super::pane::{Hint, Move, Pane, Reaction};
use super::parts::no_sharp;
use super::remedy;
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet, Target, led, mark, plain, span, wrapped};
use crate::inventory::NodeSet;
use crate::model::{Finding, Platform, Status, Step};
use crate::report::blame;
use crate::report::blame::Blame;
use crate::state::State;

const DETAILS_SHOWN: usize = 3;
/// A longer set of hosts is given by its count.
const HOSTS_NAMED: usize = 60;
/// From this width the Overview has room for why a step matters, and for a fabric plan.
const ROOMY: usize = 100;

#[derive(Default)]
pub struct TriagePane {
    /// The finding that the operator moved to. Without one, triage follows the next thing to do.
    pinned: Option<String>,
    looks_ahead: bool,
}

/// The findings in the order of the screen.
struct Listing<'a> {
    /// Every other culprit is the subject of a finding among the steps.
    hardware: Vec<Blame<'a>>,
    /// In the order of the steps, and within one the worst and widest first.
    others: Vec<&'a Finding>,
}

impl<'a> Listing<'a> {
    fn all(&self) -> Vec<&'a Finding> {
        let symptoms = self.hardware.iter().flat_map(|blame| &blame.symptoms);
        let mut seen = HashSet::new();
        symptoms.chain(&self.others).copied().filter(|finding| seen.insert(&finding.id)).collect()
    }
}

/// A sheet as it is put together.
struct Draft<'a> {
    context: &'a Context,
    width: usize,
    selected: Option<&'a Finding>,
    rows: Vec<Row>,
    focus: Option<Range<usize>>,
    plan: Option<(String, Range<usize>)>,
}

fn is_part_of_the_plan(row: &Row) -> bool {
    let line = row.line.to_string();
    ["$ ", "@@"].iter().any(|start| line.trim_start().starts_with(start))
}

impl Draft<'_> {
    fn is_zoomed(&self) -> bool {
        self.context.tab == Action::Triage
    }

    fn dim(&mut self, text: &str, indent: usize) {
        self.rows.extend(wrapped(text, indent, self.width, self.context.look.theme.dim));
    }

    fn heading(&self, finding: &Finding, hosts: &NodeSet) -> Vec<Row> {
        let theme = &self.context.look.theme;
        let mut words = finding.summary.clone();
        if let Some(step) = finding.blocked_by {
            words += &format!(" (behind step {step})");
        }
        if self.context.staged.contains(&finding.id) {
            words += " (staged)";
        }
        let hosts = if hosts.folded().len() < HOSTS_NAMED {
            hosts.to_string()
        } else {
            text::count(hosts.len(), "host")
        };
        let mut rows = led(
            vec![plain("  "), mark(Some(finding.status), theme)],
            &words,
            self.width,
            Style::new(),
        );
        match rows.last_mut().filter(|last| last.line.width() + hosts.len() + 2 <= self.width) {
            Some(last) => last.line.push_span(span(format!("  {hosts}"), theme.accent)),
            None => rows.extend(wrapped(&hosts, 4, self.width, theme.accent)),
        }
        rows.into_iter().map(|row| row.to(Page::Finding(finding.id.clone()))).collect()
    }

    fn finding(&mut self, finding: &Finding, hosts: &NodeSet) {
        let start = self.rows.len();
        self.rows.extend(self.heading(finding, hosts));
        if self.focus.is_some() || self.selected.is_none_or(|selected| selected.id != finding.id) {
            return;
        }
        let (mut more, mut offer) =
            remedy::body(self.context, finding, 4, self.width, DETAILS_SHOWN);
        // The Overview has no room for a fabric plan, which is confirmed on a page of its own
        // anyway.
        let is_for_fabric =
            self.context.state.offer(&finding.id).is_some_and(|plan| plan.confirmation().is_some());
        if let Some((_, at)) =
            offer.take_if(|_| is_for_fabric && !self.is_zoomed() && self.width < ROOMY)
        {
            more.truncate(
                at + more[at..].iter().take_while(|row| !is_part_of_the_plan(row)).count(),
            );
        }
        self.rows.extend(more);
        self.focus = Some(start..self.rows.len());
        self.plan = offer.map(|(id, _)| (id, start..self.rows.len()));
    }

    fn culprit(&mut self, blame: &Blame) {
        let culprit = blame.culprit;
        let lead = vec![mark(Some(culprit.status), &self.context.look.theme)];
        let words = format!("{}: {}", culprit.title(), blame::action(culprit));
        self.rows.extend(led(lead, &words, self.width, Style::new().add_modifier(Modifier::BOLD)));
        let is_open = self.is_zoomed()
            || self.width > ROOMY
            || self.selected.is_some_and(|selected| blame.symptoms.contains(&selected));
        for symptom in blame.symptoms.iter().filter(|_| is_open) {
            // What to do stands just above.
            let advice =
                symptom.advice.clone().filter(|advice| Some(advice) != culprit.advice.as_ref());
            self.finding(&Finding { advice, ..(*symptom).clone() }, &blame.hosts_of(symptom));
        }
    }

    fn step(&mut self, step: &Step, own: &[&Finding]) {
        let theme = &self.context.look.theme;
        let style = match step.status {
            Some(Status::Fail) => Style::new().add_modifier(Modifier::BOLD),
            Some(Status::Skip) | None => theme.dim,
            Some(_) => Style::new(),
        };
        let summary = if step.status.is_none() { "not known yet" } else { &step.summary };
        let fits = step.title.len() + summary.len() + 6 <= self.width;
        let is_told = own.iter().all(|finding| finding.summary != summary)
            && (fits || step.status == Some(Status::Unknown));
        self.rows.push(Row::new([
            mark(step.status, theme),
            span(format!("{} {}", step.step, step.title), style),
            span(if is_told { format!("  {summary}") } else { String::new() }, theme.dim),
        ]));
        let is_explained = match self.selected {
            Some(finding) => {
                finding.step == Some(step.step) && (self.is_zoomed() || self.width > ROOMY)
            }
            None => self.is_zoomed(),
        };
        if is_explained {
            self.dim(&step.why, 4);
        }
    }

    fn steps(&mut self, findings: &[&Finding]) {
        let state = &self.context.state;
        if let Some(why) = no_sharp(self.context).filter(|_| state.platform != Platform::Google) {
            self.dim(why, 0);
        }
        let steps = state
            .steps
            .iter()
            .filter(|_| !matches!(state.platform, Platform::Roce | Platform::NoRdma));
        for step in steps.map(Some).chain([None]) {
            let own: Vec<_> = findings
                .iter()
                .copied()
                .filter(|finding| finding.step == step.map(|step| step.step))
                .collect();
            match step {
                Some(step) => self.step(step, &own),
                None if !own.is_empty() && !self.rows.is_empty() => self.dim("Also", 2),
                None => {}
            }
            for finding in own {
                self.finding(finding, &finding.hosts);
            }
        }
    }

    fn all_clear(&mut self) {
        let state = &self.context.state;
        if !state
            .steps
            .iter()
            .all(|step| step.status.is_some_and(|status| status < Status::Unknown))
        {
            return;
        }
        let next = if state.trials.is_empty() {
            format!(" {} tests the data path.", self.context.key(Action::Bench))
        } else {
            String::new()
        };
        self.rows.push(Row::default());
        self.dim(&format!("Nothing needs attention.{next}"), 0);
    }
}

impl TriagePane {
    fn listing<'a>(&self, state: &'a State) -> Listing<'a> {
        let all = state
            .findings
            .iter()
            .map(|finding| &**finding)
            .filter(|finding| finding.needs_attention());
        let mut hardware = blame::among(&state.culprits, all.clone());
        hardware.retain(|blame| blame.culprit.is_hardware());
        let explained: HashSet<_> =
            hardware.iter().flat_map(|blame| &blame.symptoms).map(|symptom| &symptom.id).collect();
        let open = all.filter(|finding| finding.blocked_by.is_none() || self.looks_ahead);
        let mut others: Vec<_> = open.filter(|finding| !explained.contains(&finding.id)).collect();
        others.sort_by_key(|finding| finding.step.unwrap_or(u8::MAX));
        Listing { hardware, others }
    }

    /// The one that the operator chose, or else the first thing to do: the failure of the earliest
    /// step.
    fn selected<'a>(&self, findings: &[&'a Finding]) -> Option<&'a Finding> {
        let pinned = findings.iter().find(|finding| Some(&finding.id) == self.pinned.as_ref());
        let failures = findings.iter().filter(|finding| finding.status == Status::Fail);
        let next = failures
            .min_by_key(|finding| (finding.blocked_by.is_some(), finding.step.unwrap_or(u8::MAX)));
        pinned.or(next).or(findings.first()).copied()
    }

    fn note(&self, state: &State) -> String {
        let words = [
            (state.platform == Platform::Google).then_some("gIB"),
            self.looks_ahead.then_some("looking ahead"),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

impl Pane for TriagePane {
    fn sheet<'a>(&'a self, context: &'a Context, _: &Place, width: usize) -> Sheet<'a> {
        let state = &context.state;
        let has_no_news = state.platform == Platform::Unknown
            && state.findings.iter().all(|finding| finding.unrun.is_some());
        if state.steps.is_empty() || has_no_news {
            return Sheet::empty(
                "Triage",
                "Waiting for the first hosts to answer.",
                &context.look.theme,
                width,
            );
        }
        let listing = self.listing(state);
        let selected = self.selected(&listing.all());
        let mut draft =
            Draft { context, width, selected, rows: Vec::new(), focus: None, plan: None };
        for blame in &listing.hardware {
            draft.culprit(blame);
        }
        draft.steps(&listing.others);
        if selected.is_none() {
            draft.all_clear();
        }
        let Draft { rows, focus, plan, .. } = draft;
        Sheet {
            note: self.note(state),
            has_cursor: focus.is_some(),
            focus,
            plan,
            ..Sheet::new("Triage", rows)
        }
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![
            (Action::Open, "evidence"),
            (Action::Recheck, "re-check"),
            (Action::Retest, "retest"),
            (Action::LookAhead, "look ahead"),
            (Action::Undo, "undo"),
            (Action::Stage, "stage"),
            (Action::Waive, "waive"),
            (Action::Filter, "filter"),
        ]
    }

    fn selection(&self, context: &Context, _: &Place) -> Option<Target> {
        let selected = self.selected(&self.listing(&context.state).all());
        Some(
            selected
                .map_or(Target::None, |finding| Target::Page(Page::Finding(finding.id.clone()))),
        )
    }

    fn hold(&mut self, target: &Target) {
        if let Target::Page(Page::Finding(id)) = target {
            self.pinned = Some(id.clone());
        }
    }

    fn travel(
        &mut self,
        context: &Context,
        place: &mut Place,
        width: usize,
        step: Move,
    ) -> Reaction {
        match step {
            Move::To { row, .. } => {
                let target = self.sheet(context, place, width).target(row);
                self.hold(&target);
            }
            Move::By { rows, .. } => {
                let findings = self.listing(&context.state).all();
                let selected = self.selected(&findings);
                let at =
                    findings.iter().position(|finding| Some(*finding) == selected).unwrap_or(0);
                let next = findings.get(at.saturating_add_signed(rows)).or(findings.last());
                self.pinned = next.map(|finding| finding.id.clone());
            }
        }
        Reaction::Handled
    }

    fn act(&mut self, action: Action, _: &Context, _: &mut Place, _: &Target) -> Reaction {
        if action != Action::LookAhead {
            return Reaction::Usual;
        }
        self.looks_ahead = !self.looks_ahead;
        Reaction::Handled
    }
}
