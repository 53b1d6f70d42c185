//! `rail.state`

use std::collections::{HashMap, HashSet};

use crate::base::text;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::Port;
use crate::facts::value;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Platform, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "rail.state",
    &["ports", "gpus"],
    Judge::Fleet(judge),
    PRACTICE,
    "Every rail is active. One that is down on every host of a leaf is blamed on the leaf.",
)
.step(5)
.rung(2);

/// The leaves that carry several rails, none of them active.
fn dead_leaves<'a>(view: &View<'a>) -> HashSet<&'a str> {
    let survey = view.survey;
    let mut tallies = HashMap::<&str, (usize, bool)>::new();
    for port in view.compute.iter().flat_map(|host| survey.rails(host)) {
        let Some(leaf) = survey.leaf_of(port) else { continue };
        let (rails, any_active) = tallies.entry(leaf).or_default();
        *rails += 1;
        *any_active |= port.is_active();
    }
    tallies
        .into_iter()
        .filter(|(_, (rails, any_active))| *rails > 1 && !any_active)
        .map(|(leaf, _)| leaf)
        .collect()
}

/// Whether a host's ports that are down must be rails. Otherwise they may be spares that were never
/// cabled.
fn has_no_spare(view: &View, host: &Host, rails: usize) -> bool {
    let gpus = value(&host.facts.gpus).map_or(0, |gpus| gpus.gpus.len());
    let is_one_for_each_gpu = view.peers(host).hosts == 1 && rails == gpus;
    is_one_for_each_gpu || !view.survey.expected(host).rails.is_empty()
}

fn of_idle_port(port: &Port, leaf: Option<&str>, dead: &HashSet<&str>) -> Verdict {
    let name = port.name();
    if let Some(leaf) = leaf.filter(|leaf| dead.contains(leaf)) {
        let verdict =
            fail("leaf_down", format!("every rail on {leaf} is down")).suspecting(Suspect::Leaf);
        return verdict.advise(format!("Check the switch {leaf} and its power, not the hosts."));
    }
    if port.has_link {
        let verdict = fail("not_configured", format!("{name} has a link but is not active"))
            .suspecting(Suspect::Subnet);
        return verdict.advise("No subnet manager has configured the port.");
    }
    fail("down", format!("{name} is down")).suspecting(Suspect::Cable).advise(if leaf.is_none() {
        "Check the cable. If it is a spare port, list the rails in the fleet file."
    } else {
        "Check the cable."
    })
}

/// Where no host has a rail there is no norm to fall short of, but on InfiniBand that is no pass.
fn without_rails(view: &View, host: &Host) -> Judged {
    only_if(view.platform == Platform::InfiniBand && host.has_gpus(), "no RDMA port")?;
    Ok(if need(&host.facts.libraries)?.has_adapter {
        fail("no_driver", "an RDMA adapter is on the bus, but the host has no rail").advise(
            "Its driver is not loaded, as after a kernel upgrade. Install the doca-ofed \
                 recipe, then reboot.",
        )
    } else {
        unknown("it has GPUs, but no RDMA adapter was found")
    })
}

fn of_host(view: &View, host: &Host, dead: &HashSet<&str>) -> Judged<Observations> {
    let survey = view.survey;
    need(&host.facts.ports)?;
    let rails: Vec<_> = survey.rails(host).collect();
    let active = rails.iter().filter(|port| port.is_active()).count();
    let wanted = survey.family(host).and_then(|family| family.nics).unwrap_or(view.due_rails(host));
    if rails.is_empty() && wanted == 0 {
        return Ok(vec![(host.subject(), without_rails(view, host))]);
    }
    let is_needed = active < wanted.max(1) || has_no_spare(view, host, rails.len());
    let mut faults = Observations::new();
    for port in rails.iter().filter(|port| !port.is_active()) {
        let leaf = survey.leaf_of(port);
        if is_needed || leaf.is_some() || port.has_link {
            faults.push((host.rail(port), Ok(of_idle_port(port, leaf, dead))));
        } else {
            let spare = warn("spare", format!("{} is down, and may be a spare port", port.name()));
            faults.push((
                host.subject(),
                Ok(spare.advise("If it is, list the rails in the fleet file.")),
            ));
        }
    }
    let whole = if active < wanted {
        fail("missing", format!("has {active} of {wanted} rails"))
    } else {
        pass(format!("{} active", text::count(active, "rail")))
    };
    faults_or(faults, host.subject(), whole)
}

fn judge(view: &View) -> Judged<Observations> {
    let dead = dead_leaves(view);
    Ok(of_each_host(view, |host| of_host(view, host, &dead)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0[2].state = "DOWN".into())]
};
