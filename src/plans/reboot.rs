//! Which hosts a reboot takes, and in what order.

use std::collections::HashMap;
use std::sync::Arc;

use super::ending::Cause;
use super::ops::Op;
use super::{Ending, Outcome, Plan, Reach, Work};
use crate::checks::{Host, Survey};
use crate::facts::value;
use crate::inventory::{NodeSet, Role};

/// What a host must not be rebooted by accident for, and the cause to give.
fn reason_to_spare(
    survey: &Survey,
    host: &Host,
    own_boot: &str,
) -> Option<(&'static str, &'static str)> {
    let is_ours = value(&host.facts.system).is_some_and(|system| system.boot == own_boot);
    let mut bastions = survey
        .hosts
        .iter()
        .filter_map(|each| each.link.as_ref()?.as_ref().ok()?.bastion.as_deref());
    let is_a_bastion =
        bastions.any(|bastion| bastion.split(['@', ':', ',']).any(|word| word == &*host.name));
    let reasons = [
        (is_ours, ("own_machine", "sharpdeck itself runs there")),
        (is_a_bastion, ("bastion", "other hosts are reached through it")),
        (
            host.role() != Role::Compute || host.runs("opensm"),
            ("management", "it is no plain compute host"),
        ),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn work(survey: &Survey, host: &Host, own_boot: &str) -> Result<Work, Ending> {
    if let Some(Err(failure)) = &host.link {
        return Err(Ending::new(Outcome::Unknown, "unreached", failure.summary()));
    }
    if !host.role().has_shell() {
        return Err(Ending::new(Outcome::Skipped, host.role().word(), "it has no shell"));
    }
    if value(&host.facts.system).is_none_or(|system| system.boot.is_empty()) {
        return Err(Ending::unknown(
            "its boot id could not be read, so its return could not be told",
        ));
    }
    match reason_to_spare(survey, host, own_boot) {
        None => Ok(Work::of([Op::Reboot])),
        // The rollout may end with it, so it goes after the others.
        Some(_) if survey.fleet.named.contains(&host.name) => {
            Ok(Work { phase: 1, ..Work::of([Op::Reboot]) })
        }
        Some((cause, why)) => Err(Ending::new(
            Outcome::Skipped,
            cause,
            format!("{why}, and is rebooted only when -w names it"),
        )),
    }
}

/// `busy` has each host that is not free, with the reason.
pub fn plan(
    survey: &Survey,
    hosts: &NodeSet,
    busy: &HashMap<Arc<str>, String>,
    own_boot: &str,
) -> Plan {
    let known = hosts.iter().filter_map(|name| survey.host(name));
    let assignments = known.clone().map(|host| {
        let work = work(survey, host, own_boot).and_then(|work| match busy.get(&host.name) {
            Some(reason) => Err(Ending::new(Outcome::Skipped, Cause::Busy, reason)),
            None => Ok(work),
        });
        (host.name.clone(), work)
    });
    let mut plan = Plan::new("Reboot", assignments.collect());
    let rebooted = plan.hosts();
    let manages = |host: &Host| host.role() == Role::Management || host.runs("opensm");
    if known.filter(|host| rebooted.contains(&host.name)).any(manages) {
        plan.reach = Reach::Fabric;
        plan.notes.push(
            "While a management host is down, its subnet manager and sharp_am are too.".into(),
        );
    }
    for host in rebooted.iter().filter_map(|name| survey.host(name)) {
        let reason = reason_to_spare(survey, host, own_boot);
        plan.notes
            .extend(reason.map(|(_, why)| format!("{} is rebooted, though {why}.", host.name)));
    }
    plan.notes.push(
        "A host counts as back once it has a new boot id, and the GPUs and rails that it had."
            .into(),
    );
    plan
}
