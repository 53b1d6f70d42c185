//! What is different from an earlier moment, with all that came and went in between left out.

use std::collections::BTreeSet;

use crate::base::group_by;
use crate::events::Trend;
use crate::inventory::NodeSet;
use crate::model::{Finding, Status, Subject};
use crate::state::{Glimpse, State};

#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    /// A pass is a repair; none is neither good nor bad.
    pub status: Option<Status>,
    pub hosts: NodeSet,
    pub text: String,
    /// The id of the finding that it is about, if that stands.
    pub finding: Option<String>,
}

fn neutral(hosts: NodeSet, text: String) -> Shift {
    Shift { status: None, hosts, text, finding: None }
}

/// A finding on cables or switches is known by them, and any other by its hosts.
fn is_of_the_fabric(finding: &Finding) -> bool {
    finding.hosts.is_empty()
        || matches!(finding.parts.first(), Some(Subject::Cable(_) | Subject::Switch { .. }))
}

fn begun(then: &Glimpse, finding: &Finding) -> Option<Shift> {
    let mut earlier = then.faults.iter().filter(|old| old.is_same_fault(finding));
    let hosts = if is_of_the_fabric(finding) {
        let was_known =
            earlier.any(|old| finding.parts.iter().all(|part| old.parts.contains(part)));
        Some(finding.hosts.clone()).filter(|_| !was_known)
    } else {
        let new = earlier.fold(finding.hosts.clone(), |hosts, old| hosts.minus(&old.hosts));
        Some(new).filter(|hosts| !hosts.is_empty())
    }?;
    let text = finding.summary.clone();
    Some(Shift { status: Some(finding.status), hosts, text, finding: Some(finding.id.clone()) })
}

/// A fault is mended only where its check has passed since. One that cannot be read is not.
fn mended(old: &Finding, now: &State) -> Option<Shift> {
    let same_check = now.findings.iter().filter(|new| new.check == old.check);
    let hosts = if is_of_the_fabric(old) {
        let has_run = same_check.clone().any(|new| new.status != Status::Skip);
        let may_stand = same_check.clone().any(|new| {
            new.status == Status::Unknown
                || (new.status != Status::Pass
                    && new.parts.iter().any(|part| old.parts.contains(part)))
        });
        Some(old.hosts.clone()).filter(|_| has_run && !may_stand)
    } else {
        let passes: Vec<_> = same_check.filter(|new| new.status == Status::Pass).collect();
        let passing = old.hosts.filter(|name| passes.iter().any(|pass| pass.hosts.contains(name)));
        Some(passing).filter(|hosts| !hosts.is_empty())
    }?;
    let text = format!("mended: {}", old.summary);
    Some(Shift { status: Some(Status::Pass), hosts, text, finding: None })
}

fn software(then: &Glimpse, now: &Glimpse) -> Vec<Shift> {
    let mut moves = Vec::new();
    for (index, (name, new)) in now.hosts.names().iter().zip(now.software.iter()).enumerate() {
        let is_in_place = then.hosts.names().get(index) == Some(name);
        let position = if is_in_place { Some(index) } else { then.hosts.position(name) };
        let Some(old) = position.map(|position| &then.software[position]) else { continue };
        if old == new || old.versions.is_empty() || new.versions.is_empty() {
            continue;
        }
        if old.boot.as_ref().zip(new.boot.as_ref()).is_some_and(|(old, new)| old != new) {
            moves.push(("rebooted".to_owned(), name.clone()));
        }
        for what in old.versions.keys().chain(new.versions.keys()).collect::<BTreeSet<_>>() {
            let [before, after] =
                [old, new].map(|each| each.versions.get(what).map_or("none", String::as_str));
            if before != after {
                moves.push((format!("{what} {before} → {after}"), name.clone()));
            }
        }
    }
    let groups = group_by(moves).into_iter();
    groups.map(|(text, hosts)| neutral(hosts.into_iter().collect(), text)).collect()
}

fn service(then: &Glimpse, now: &Glimpse) -> Vec<Shift> {
    let (Some(before), Some(after)) = (&then.out_of_service, &now.out_of_service) else {
        return Vec::new();
    };
    let mut shifts = Vec::new();
    for (hosts, node) in after.iter() {
        let alike = before.iter().filter(|(_, old)| old.reason == node.reason);
        let new = alike.fold(hosts.clone(), |hosts, (old, _)| hosts.minus(old));
        shifts.push(neutral(new, format!("Slurm: {node}")));
    }
    let were_out: NodeSet = before.iter().flat_map(|(hosts, _)| hosts.names()).cloned().collect();
    let back =
        after.iter().fold(were_out.intersection(&now.hosts), |back, (out, _)| back.minus(out));
    shifts.push(neutral(back, "Slurm: back in service".into()));
    shifts.retain(|shift| !shift.hosts.is_empty());
    shifts
}

fn fabric(then: &Glimpse, now: &Glimpse) -> impl Iterator<Item = Shift> {
    let pairs = now.subnets.iter().zip(then.subnets.iter());
    pairs.flat_map(|(new, old)| new.figures_since(old)).map(|(text, trend)| Shift {
        status: Some(if trend == Trend::Better { Status::Pass } else { Status::Warn }),
        ..neutral(NodeSet::default(), text)
    })
}

/// New faults first, the worst first.
pub fn since(then: &Glimpse, state: &State) -> Vec<Shift> {
    let now = state.glimpse();
    let open = now.faults.iter().filter(|finding| finding.is_open());
    let mut shifts: Vec<_> = open.filter_map(|finding| begun(then, finding)).collect();
    shifts.extend(
        then.faults.iter().filter(|old| old.is_open()).filter_map(|old| mended(old, state)),
    );
    shifts.extend(fabric(then, &now));
    shifts.extend(software(then, &now));
    shifts.extend(service(then, &now));
    shifts
}
