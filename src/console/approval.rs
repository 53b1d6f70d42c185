//! From a finding to its plan, and from a plan on screen to its approval.

use super::actions::Action;
use super::app::{App, Detour};
use super::pages::plan::sharers;
use super::panes::name;
use super::place::Page;
use super::prompt::Asking;
use crate::engine::protocol::{Command, Intent};
use crate::model::Finding;
use crate::plans::{Plan, fixes};

/// How long a plan must have been on screen before a key can apply it.
const SETTLE_MILLIS: u64 = 1000;
/// To drain more hosts than this, their number is typed.
const DRAINED_ON_ONE_KEY: usize = 8;

impl App {
    /// What must be typed to apply it, and why. Any other plan needs only to have been seen.
    pub fn typed_for(&self, plan: &Plan) -> Option<(String, String)> {
        if let Some(name) = plan.confirmation() {
            return Some((name.into(), "Affects the whole fabric.".into()));
        }
        let count = plan
            .runner()
            .map(|_| plan.hosts().len())
            .filter(|count| *count > DRAINED_ON_ONE_KEY)?;
        Some((count.to_string(), format!("Changes {count} hosts in Slurm.")))
    }

    /// Every plan opens this way: whole, and with its prompt if it has one.
    pub fn review(&mut self, id: &str) {
        self.open(Page::Plan(id.into()));
        let typed = self.context.state.plans.get(id).and_then(|plan| self.typed_for(plan));
        if let Some((name, why)) = typed.filter(|_| self.prompt.is_none()) {
            self.ask(Asking::Confirm { plan: id.into(), name, why }, "");
        }
    }

    pub fn approve(&mut self, plan: String, how: String) {
        let state = self.context.state.clone();
        let known = state.plans.get(&plan);
        let is_fix = known.is_some_and(|plan| !plan.findings.is_empty());
        let is_watched =
            known.is_some_and(|plan| plan.has_waves() || (!is_fix && plan.runner().is_none()));
        self.pages.clear();
        self.context.staged.retain(|id| known.is_none_or(|plan| !plan.findings.contains(id)));
        if is_watched {
            let detour = Detour { from: self.context.tab, change: state.changes.len() };
            self.go_to_view(Action::Installs, name::ROLLOUT);
            self.detour = is_fix.then_some(detour);
        }
        let holds_after_canary = std::mem::take(&mut self.context.holds_after_canary);
        self.send(Command::Apply { plan, how, holds_after_canary });
    }

    fn apply(&mut self, id: &str) -> Result<(), String> {
        let plan = self.context.state.plans.get(id).filter(|plan| !plan.groups.is_empty());
        let plan = plan.ok_or("this plan has nothing to do")?;
        let shown = self
            .drawn
            .plan
            .as_ref()
            .filter(|(shown, _)| shown == id && self.typed_for(plan).is_none());
        match shown {
            Some((_, since)) if self.context.now < since + SETTLE_MILLIS => {
                return Err("the plan has only just appeared, or keys were just typed; read it, then press again".into());
            }
            Some(_) => self.approve(id.into(), "one key, with the plan on screen".into()),
            None => self.review(id),
        }
        Ok(())
    }

    pub fn propose(&mut self, intent: Intent) -> Result<(), String> {
        if self.frozen.is_some() {
            return Err("the view is frozen, so a plan could not be shown".into());
        }
        self.say("making the plan…");
        self.send(Command::Propose(intent));
        Ok(())
    }

    /// The staged fixes take the key, except from a finding that has a fix of another kind.
    pub fn reviews_staged(&self, finding: Option<&Finding>) -> bool {
        let own = finding.and_then(|finding| finding.fix.as_ref());
        !self.context.staged.is_empty() && own.is_none_or(fixes::is_for_manager)
    }

    pub fn fix(&mut self) -> Result<(), String> {
        self.pin();
        if self.frozen.is_some() {
            return Err("the view is frozen, so the plan may be out of date".into());
        }
        let staged: Vec<_> = self.context.staged.iter().cloned().collect();
        match (self.page().cloned(), self.finding()) {
            (Some(Page::Plan(id)), _) => self.apply(&id),
            (Some(Page::Keys(keys)), _) => {
                self.pages.pop();
                self.send(Command::Trust(keys));
                Ok(())
            }
            (_, finding) if self.reviews_staged(finding.as_ref()) => {
                self.propose(Intent::Fix(staged))
            }
            (_, Some(finding)) => {
                match (self.context.state.offers.get(&finding.id).cloned(), &finding.fix) {
                    (Some(plan), _) => self.apply(&plan),
                    (None, Some(_)) => self.propose(Intent::Fix(vec![finding.id])),
                    (None, None) => Err("this finding has no one-key fix".into()),
                }
            }
            (_, None) => Err("there is no finding here to fix".into()),
        }
    }

    pub fn stage(&mut self) -> Result<(), String> {
        let finding = self
            .finding()
            .filter(|finding| finding.fix.as_ref().is_some_and(fixes::is_for_manager));
        let finding = finding.ok_or("only fixes of the fabric's managers can be staged")?;
        self.pin();
        if !self.context.staged.remove(&finding.id) {
            self.context.staged.insert(finding.id);
        }
        Ok(())
    }

    /// Plans again, with the other fixes that need the same restart.
    pub fn include_sharers(&mut self, id: &str) -> Result<(), String> {
        let plan = self.context.state.plans.get(id).ok_or("the plan is gone")?;
        let more: Vec<_> =
            sharers(&self.context, plan).iter().map(|finding| finding.id.clone()).collect();
        more.first().ok_or("no other fix needs this restart")?;
        self.propose(Intent::Fix([plan.findings.clone(), more].concat()))
    }

    /// The change under the cursor or whose page this is; or where no change is listed, the latest.
    pub fn undo(&mut self) -> Result<(), String> {
        let target = self.target();
        let pointed =
            [self.page(), target.page()].into_iter().flatten().find_map(|page| match page {
                Page::Change(id) => Some(self.context.change(id)?.1.clone()),
                _ => None,
            });
        match pointed {
            Some(change) if self.context.is_undone(&change) => {
                Err("that change has been undone already".into())
            }
            None if self.context.tab == Action::Log => {
                Err("this line is no change; move to one first".into())
            }
            change => self.propose(Intent::Undo(change)),
        }
    }
}
