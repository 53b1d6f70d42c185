//! What the console does when a new state arrives.

use std::sync::Arc;

use super::app::{App, Effect};
use super::place::{Page, Target};
use super::prompt::Asking;
use crate::model::{Finding, Status};
use crate::state::State;
use crate::state::entry::{Entry, Kind};

/// A failure counts as new only this long after the first survey, whose last verdicts are no news.
const SETTLED_MILLIS: u64 = 5000;

fn entries_since<'a>(
    old: &'a State,
    new: &'a State,
) -> impl Iterator<Item = &'a Arc<Entry>> + Clone {
    let last = old.timeline.back();
    let newest_first = new.timeline.iter().rev();
    newest_first.take_while(move |entry| {
        entry.at >= old.now && last.is_none_or(|last| !Arc::ptr_eq(last, entry))
    })
}

/// The finding on a page that has gone.
fn lost<'a>(page: &Page, old: &'a State, new: &State) -> Option<&'a Arc<Finding>> {
    match page {
        Page::Finding(id) if new.finding(id).is_none() => old.finding(id),
        Page::Culprit(part) => {
            let culprit = |state: &State| {
                state.culprits.iter().position(|each| each.parts.first() == Some(part))
            };
            let gone = &old.culprits[culprit(old).filter(|_| culprit(new).is_none())?];
            old.finding(gone.symptoms.first()?)
        }
        _ => None,
    }
}

/// A fault keeps its page when it is reworded, waived, or no longer waived.
fn follow(page: &mut Page, old: &State, new: &State) {
    let Some(lost) = lost(page, old, new) else { return };
    let shares_subjects = |heir: &Finding| match lost.hosts.is_empty() {
        true => heir.parts == lost.parts,
        false => heir.hosts.iter().any(|name| lost.hosts.contains(name)),
    };
    let Some(heir) =
        new.findings.iter().find(|heir| heir.is_same_fault(lost) && shares_subjects(heir))
    else {
        return;
    };
    let mut hardware = new.culprits.iter().filter(|culprit| culprit.is_hardware());
    let explaining = hardware.find(|culprit| culprit.symptoms.contains(&heir.id));
    *page = explaining
        .map_or(Page::Finding(heir.id.clone()), |culprit| Page::Culprit(culprit.parts[0].clone()));
}

impl App {
    fn follow_faults(&mut self, old: &State) {
        let new = self.context.state.clone();
        let (pages, places): (Vec<_>, Vec<_>) =
            self.pages.iter_mut().map(|(page, place)| (page, place)).unzip();
        let places = places.into_iter().chain(self.stays.iter_mut().map(|stay| &mut stay.place));
        let anchors = places.filter_map(|place| {
            if let Some(Target::Page(page)) = &mut place.anchor { Some(page) } else { None }
        });
        pages.into_iter().chain(anchors).for_each(|page| follow(page, old, &new));
    }

    /// A failure, or else the newest entry.
    fn announce(&mut self, old: &State) {
        let new = self.context.state.clone();
        let entries = entries_since(old, &new);
        let is_failure = |entry: &Entry| entry.status == Some(Status::Fail);
        let is_settled = |entry: &Entry| {
            new.surveyed.is_some_and(|surveyed| entry.at > surveyed + SETTLED_MILLIS)
        };
        if self.context.look.has_bell
            && self.player.is_none()
            && entries.clone().any(|entry| is_failure(entry) && is_settled(entry))
        {
            self.effects.push(Effect::Bell);
        }
        let notable = entries
            .filter(|entry| matches!(entry.kind, Kind::Notice | Kind::Change | Kind::Fabric));
        if let Some(entry) = notable.min_by_key(|entry| !is_failure(entry)) {
            self.tell(entry.status, &entry.text);
        }
    }

    /// A fix that went well leads back to where it began. After any other, its rollout stays.
    fn end_detour(&mut self) {
        let state = self.context.state.clone();
        let Some(change) = self.detour.as_ref().and_then(|each| state.changes.get(each.change))
        else {
            return;
        };
        let Some(unmended) = &change.unmended else { return };
        let has_gone_well = unmended.is_empty() && change.tally().0 == Status::Pass;
        let is_only_watching = self.pages.is_empty() && self.prompt.is_none();
        if let Some(detour) = self.detour.take().filter(|_| has_gone_well && is_only_watching) {
            self.go(detour.from);
        }
    }

    pub fn update(&mut self, state: Arc<State>) {
        if let Some(waiting) = &mut self.frozen {
            return *waiting = state;
        }
        let old = self.context.replace_state(state.clone());
        if !Arc::ptr_eq(&old.findings, &state.findings) {
            self.follow_faults(&old);
        }
        self.end_detour();
        let is_old =
            |words| old.live.explained.as_ref().is_some_and(|(_, old)| Arc::ptr_eq(old, words));
        if let Some((id, words)) = state.live.explained.as_ref().filter(|(_, words)| !is_old(words))
        {
            self.toast = None;
            self.open(Page::Text(format!("Job {id}"), words.clone()));
        }
        self.announce(&old);
        let is_newly_proposed = state.proposal.0 != old.proposal.0 && self.player.is_none();
        if let Some(plan) = state.proposal.1.clone().filter(|_| is_newly_proposed) {
            self.pages.retain(|(page, _)| !matches!(page, Page::Plan(_)));
            self.prompt.take_if(|prompt| matches!(prompt.asking, Asking::Confirm { .. }));
            self.toast = None;
            self.review(&plan);
        }
    }
}
