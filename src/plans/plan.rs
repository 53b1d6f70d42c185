//! A plan: what each host is to do, and its reverse.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ending::Cause;
use super::{Ending, Op, Outcome, Reach, wording};
use crate::base::{group_by, hash, text};
use crate::inventory::NodeSet;
use crate::model::Finding;

/// A fix on more hosts than this tries one first. An install always does.
const WITHOUT_CANARY: usize = 8;

/// What one host is to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// Phases run in order, and a failure in one stops the later ones.
    pub phase: u8,
    pub ops: Vec<Op>,
    /// File diffs, and what the package manager would add, upgrade and remove.
    pub preview: Vec<String>,
    /// Another host, on which the operations run once for all the hosts of the group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Arc<str>>,
    /// In an undo, for each operation, the number from 1 of the one that it reverses, or else 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub hosts: NodeSet,
    #[serde(flatten)]
    pub work: Work,
    /// For people to read. What runs is rebuilt from the operations.
    pub commands: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The hash of the hosts, their operations and the findings, which an approval names.
    pub id: String,
    pub title: String,
    pub reach: Reach,
    pub groups: Vec<Group>,
    /// The hosts that it does not run on.
    pub left: Vec<(NodeSet, Ending)>,
    pub notes: Vec<String>,
    pub can_undo: bool,
    /// A host that has become busy by its turn is skipped.
    pub idle_only: bool,
    /// The findings that it answers, and the checks that must pass afterwards.
    pub findings: Vec<String>,
    pub checks: Vec<String>,
    /// The check and the code of each of those findings, by which its fault is known whatever its
    /// words become.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<(String, String)>,
    /// The change that it reverses.
    pub undoes: Option<String>,
    /// What `--from` named, where an undo looks for the old packages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stock: Option<PathBuf>,
}

/// How fast a rollout goes, and when it stops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cadence {
    pub wave: usize,
    pub budget: usize,
}

/// Each host's work, or why it has none.
pub type Assignments = Vec<(Arc<str>, Result<Work, Ending>)>;

/// Operations from a record cannot be run if it has hidden a secret in them.
fn is_masked(ops: &[Op]) -> bool {
    serde_json::to_string(ops).unwrap_or_default().contains("[masked:")
}

impl Work {
    pub fn of(ops: impl IntoIterator<Item = Op>) -> Self {
        Self { ops: ops.into_iter().collect(), ..Self::default() }
    }

    fn reversed(&self, change: &str) -> Result<Self, Ending> {
        let mut ops = Vec::new();
        let mut origins = Vec::new();
        for (index, op) in self.ops.iter().enumerate().rev() {
            let refusal = Ending::new(Outcome::Skipped, Cause::Irreversible, "it cannot be undone");
            ops.extend(op.inverse(change).ok_or(refusal)?);
            origins.resize(ops.len(), index + 1);
        }
        if is_masked(&ops) {
            return Err(Ending::new(
                Outcome::Skipped,
                Cause::Irreversible,
                "the record has masked a part of it, so it must be undone by hand",
            ));
        }
        ops.extend(
            self.ops.iter().filter(|op| matches!(op, Op::Ldconfig | Op::ReloadUnits)).cloned(),
        );
        origins.resize(ops.len(), 0);
        Ok(Self { phase: u8::MAX - self.phase, via: self.via.clone(), origins, ..Self::of(ops) })
    }

    /// A source that has just been added and refreshed is not so again.
    pub fn append(&mut self, mut more: Self) {
        let last_source = self.ops.iter().rfind(|op| matches!(op, Op::Source(_)));
        more.ops.retain(|op| Some(op) != last_source);
        let adds_a_source = more.ops.iter().any(|op| matches!(op, Op::Source(_)));
        more.ops.retain(|op| {
            adds_a_source || !matches!(op, Op::Refresh { .. }) || !self.ops.contains(op)
        });
        self.phase = self.phase.max(more.phase);
        self.ops.extend(more.ops);
        self.preview.extend(more.preview);
    }

    pub fn write(&mut self, path: &str, text: String) {
        self.ops.push(Op::Write { path: path.into(), text });
    }
}

impl Plan {
    /// Groups like hosts.
    pub fn new(title: impl Into<String>, assignments: Assignments) -> Self {
        let mut working = Vec::new();
        let mut left = Vec::new();
        for (host, assignment) in assignments {
            match assignment {
                Ok(work) if work.ops.is_empty() => {
                    left.push((Ending::plain(Outcome::Unchanged), host))
                }
                Ok(work) => {
                    working.push((serde_json::to_string(&work).unwrap_or_default(), (host, work)))
                }
                Err(ending) => left.push((ending, host)),
            }
        }
        let group = |(_, members): (String, Vec<(Arc<str>, Work)>)| {
            let work = members[0].1.clone();
            Group {
                hosts: members.into_iter().map(|(host, _)| host).collect(),
                commands: work.ops.iter().flat_map(Op::commands).collect(),
                work,
            }
        };
        let mut groups: Vec<_> = group_by(working).into_iter().map(group).collect();
        groups.sort_by_key(|group| group.work.phase);
        let title = title.into();
        let ops = groups.iter().flat_map(|group| &group.work.ops);
        let left: Vec<(NodeSet, _)> = group_by(left)
            .into_iter()
            .map(|(ending, hosts)| (hosts.into_iter().collect(), ending))
            .collect();
        Self {
            id: hash::short(serde_json::to_string(&(&title, &groups, &left)).unwrap_or_default()),
            reach: ops.clone().map(|op| op.impact().reach).max().unwrap_or_default(),
            idle_only: ops.clone().any(|op| op.impact().needs_idle),
            can_undo: ops.clone().all(|op| op.inverse("").is_some()),
            title,
            groups,
            left,
            ..Self::default()
        }
    }

    /// Drops all the work if any host's part cannot be done: half of a handover leaves a subnet
    /// with no manager.
    pub fn whole_or_nothing(self) -> Self {
        self.nothing_if_any(|ending| ending.outcome != Outcome::Unchanged)
    }

    pub fn nothing_if_any(mut self, blocks: fn(&Ending) -> bool) -> Self {
        if let Some((blocked, _)) =
            self.left.iter().find(|(_, ending)| blocks(ending)).filter(|_| !self.groups.is_empty())
        {
            let ending = Ending::new(
                Outcome::Skipped,
                Cause::Stopped,
                format!("the part on {blocked} cannot be done, so none is"),
            );
            self.left.push((self.hosts(), ending));
            self.groups.clear();
        }
        self
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.groups.iter().flat_map(|group| &group.work.ops)
    }

    pub fn is_masked(&self) -> bool {
        self.groups.iter().any(|group| is_masked(&group.work.ops))
    }

    /// The same work, on some of its hosts.
    pub fn narrowed(&self, hosts: &NodeSet) -> Self {
        let groups = self.groups.iter().map(|group| Group {
            hosts: group.hosts.intersection(hosts),
            commands: group.work.ops.iter().flat_map(Op::commands).collect(),
            work: group.work.clone(),
        });
        Self {
            id: hash::short(format!("{} {hosts}", self.id)),
            groups: groups.filter(|group| !group.hosts.is_empty()).collect(),
            left: Vec::new(),
            ..self.clone()
        }
    }

    /// What is refused, in "refused to …".
    pub fn purpose(&self) -> String {
        format!("apply \"{}\"", self.title)
    }

    /// Whether one host goes first.
    pub fn needs_canary(&self) -> bool {
        let is_light_fix = !self.faults.is_empty() && !self.idle_only;
        let most_at_once = if is_light_fix { WITHOUT_CANARY } else { 1 };
        self.reach == Reach::Fabric || self.hosts().len() > most_at_once
    }

    /// Whether there are hosts to go on to after the first.
    pub fn has_waves(&self) -> bool {
        self.reach == Reach::Host
            && self.runner().is_none()
            && self.needs_canary()
            && self.hosts().len() > 1
    }

    /// How it would roll, in words.
    pub fn rollout(&self, Cadence { wave, budget }: Cadence) -> Option<String> {
        let first = self.groups.first()?.hosts.iter().next().filter(|_| self.has_waves())?;
        let rest = self.hosts().len() - 1;
        Some(format!(
            "{first} goes first, alone, and its time gives an estimate for the rest: {} in {} of at most {wave}, each read back before the next. It stops if {first} fails, or more than {} later.",
            text::count(rest, "host"),
            text::count(rest.div_ceil(wave), "wave"),
            text::count(budget, "host"),
        ))
    }

    /// What it did to one host, each as `name old → new` where it has such a form.
    pub fn moves_on(&self, host: &str) -> Vec<String> {
        let own = self.groups.iter().filter(|group| group.hosts.contains(host));
        own.flat_map(|group| &group.work.ops).flat_map(Op::moves).collect()
    }

    /// Whether a finding is of a fault that it should mend.
    pub fn answers(&self, finding: &Finding) -> bool {
        finding.needs_attention()
            && self
                .faults
                .iter()
                .any(|(check, code)| *check == finding.check && *code == finding.code)
    }

    pub fn hosts(&self) -> NodeSet {
        self.groups.iter().flat_map(|group| group.hosts.names()).cloned().collect()
    }

    /// The host that does the work of all the others, in a plan that has one.
    pub fn runner(&self) -> Option<&Arc<str>> {
        self.groups.first()?.work.via.as_ref()
    }

    /// The name to type before a fabric plan runs: the management host's, or else the switch's.
    pub fn confirmation(&self) -> Option<&str> {
        let is_switch = |group: &&Group| matches!(group.work.ops[..], [Op::SwitchSm { .. }]);
        self.groups
            .iter()
            .min_by_key(is_switch)
            .and_then(|group| group.hosts.iter().next())
            .filter(|_| self.reach == Reach::Fabric)
    }

    /// The plan that reverses `change`, which ran this plan and is known to have `changed` some
    /// hosts. `adapt` is given each host's reversed work, and may add to it or rule it out.
    pub fn undo(
        &self,
        change: &str,
        changed: &NodeSet,
        adapt: impl Fn(&str, Result<Work, Ending>) -> Result<Work, Ending>,
    ) -> Self {
        let mut assignments = Vec::new();
        for group in &self.groups {
            let reversed = group.work.reversed(change);
            for host in group.hosts.names() {
                let mut work = adapt(host, reversed.clone());
                if let Ok(work) = &mut work
                    && changed.contains(host)
                    && !matches!(work.ops[..], [] | [Op::SwitchSm { .. }])
                {
                    work.ops.insert(0, Op::ExpectChange { change: change.into() });
                    work.origins.insert(0, 0);
                }
                assignments.push((host.clone(), work));
            }
        }
        let plan = Self::new(format!("Undo: {}", self.title), assignments);
        Self {
            id: hash::short(format!("{} {change}", plan.id)),
            reach: self.reach,
            can_undo: false,
            undoes: Some(change.into()),
            idle_only: self.idle_only,
            ..plan
        }
    }

    /// One line on what it touches.
    pub fn scope(&self) -> String {
        let reach = if self.reach == Reach::Fabric { ", affects the whole fabric" } else { "" };
        format!(
            "{}{reach}, {}",
            text::count(self.hosts().len(), "host"),
            if self.can_undo { "can be undone" } else { "cannot be undone" }
        )
    }

    /// The plan for people to read.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for group in &self.groups {
            lines.push(match &group.work.via {
                Some(runner) => format!("For {}, run on {runner}:", group.hosts),
                None => format!("On {}:", group.hosts),
            });
            lines.extend(group.work.preview.iter().cloned());
            lines.extend(group.commands.iter().flat_map(|command| wording::lines(command)));
        }
        lines.extend(self.left.iter().map(|(hosts, ending)| format!("{hosts}: {ending}")));
        lines.extend(self.notes.iter().map(|note| format!("! {note}")));
        lines
    }
}

impl Plan {
    pub fn answering(self, findings: &[&Finding]) -> Self {
        let (ids, checks): (Vec<_>, _) =
            findings.iter().map(|finding| (finding.id.clone(), finding.check.clone())).unzip();
        Self {
            id: crate::base::hash::short(format!("{} {}", self.id, ids.concat())),
            findings: ids,
            checks,
            faults: findings
                .iter()
                .map(|finding| (finding.check.clone(), finding.code.clone()))
                .collect(),
            ..self
        }
    }
}
