//! The plans behind one-key fixes.

mod disable_switch_sm;
mod enable_fabric_manager;
mod enable_sharp;
mod finish_dpkg;
mod gib_environment;
mod hold;
mod install;
mod memlock;
mod open_am_port;
mod peermem;
mod raise_ipoib;
mod remedy;
mod set_am_key;
mod set_routing;
mod sharp_environment;
mod site;
mod slurmd_memlock;
mod start_am;
mod start_sm;
mod stop_upgrades;
mod uninstall;

use remedy::{Remedy, Way};

use super::managers::Edits;
use super::{Assignments, Ending, Plan, Work, interruption};
use crate::base::re;
use crate::checks::{Host, Survey};
use crate::inventory::NodeSet;
use crate::model::{Finding, Fix};
use crate::plans::ending::Outcome;

const REMEDIES: &[Remedy] = &[
    disable_switch_sm::REMEDY,
    enable_fabric_manager::REMEDY,
    enable_sharp::REMEDY,
    finish_dpkg::REMEDY,
    gib_environment::REMEDY,
    hold::REMEDY,
    install::REMEDY,
    memlock::REMEDY,
    open_am_port::REMEDY,
    peermem::REMEDY,
    raise_ipoib::REMEDY,
    set_am_key::REMEDY,
    set_routing::REMEDY,
    sharp_environment::REMEDY,
    site::REMEDY,
    slurmd_memlock::REMEDY,
    start_am::REMEDY,
    start_sm::REMEDY,
    stop_upgrades::REMEDY,
    uninstall::REMEDY,
];

fn remedy(fix: &Fix) -> Option<&'static Remedy> {
    REMEDIES.iter().find(|remedy| remedy.name == fix.name)
}

pub fn title(fix: &Fix) -> String {
    let Some(remedy) = remedy(fix) else {
        return format!("{} (not known to this version)", fix.name);
    };
    let filled = re!(r"\{(\w+)\}")
        .replace_all(remedy.title, |key: &regex::Captures| fix.argument(&key[1]).to_owned());
    filled.trim_end().into()
}

pub fn is_install(fix: &Fix) -> bool {
    remedy(fix).is_some_and(|remedy| matches!(remedy.way, Way::Install))
}

pub fn is_removal(fix: &Fix) -> bool {
    fix.name == uninstall::REMEDY.name
}

/// Fixes of the fabric's managers can be staged to share one restart.
pub fn is_for_manager(fix: &Fix) -> bool {
    remedy(fix).is_some_and(|remedy| matches!(remedy.way, Way::OnManager(_)))
}

/// Whether `--fix` stages it unasked.
pub fn shares_a_restart(fix: &Fix) -> bool {
    is_for_manager(fix) && remedy(fix).is_some_and(|remedy| !remedy.waits_its_turn)
}

fn work(survey: &Survey, host: &Host, fixes: &[&Fix]) -> Result<Work, Ending> {
    if let [fix] = fixes
        && let Some(Way::OnHost(work)) = remedy(fix).map(|remedy| remedy.way)
    {
        return work(survey, host, fix);
    }
    let mut edits = Edits::new(survey, host)?;
    for fix in fixes {
        let Some(Way::OnManager(edit)) = remedy(fix).map(|remedy| remedy.way) else {
            return Err(Ending::new(
                Outcome::Failed,
                "unsupported",
                format!("{} cannot be planned here", title(fix)),
            ));
        };
        edit(&mut edits, fix)?;
    }
    edits.into_work()
}

/// The plan for one finding's fix, or for several fixes of one manager together.
pub fn plan(survey: &Survey, findings: &[&Finding]) -> Plan {
    let mut fixes: Vec<_> = findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
    fixes.dedup();
    let remedies = fixes.iter().filter_map(|fix| remedy(fix));
    let names = findings.iter().fold(NodeSet::default(), |all, finding| all.union(&finding.hosts));
    let hosts = names.iter().filter_map(|name| survey.host(name));
    let mut assignments: Assignments =
        hosts.map(|host| (host.name.clone(), work(survey, host, &fixes))).collect();
    let elsewhere = remedies.clone().find_map(|remedy| remedy.elsewhere);
    assignments.extend(elsewhere.into_iter().flat_map(|more| more(survey)));
    let titles: Vec<_> = fixes.iter().map(|fix| title(fix)).collect();
    let mut plan = Plan::new(titles.join("; "), assignments);
    if elsewhere.is_some() {
        plan = plan.whole_or_nothing();
    }
    let caveats: Vec<_> = remedies.filter_map(|remedy| (remedy.caveat)(&plan)).collect();
    plan.notes = interruption(survey, &plan);
    plan.notes.extend(caveats.into_iter().map(str::to_owned));
    plan.answering(findings)
}
