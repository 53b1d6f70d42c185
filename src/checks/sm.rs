//! Step 1: the subnet manager.

use super::finding::*;
use super::{Check, Host, Judge, SHARP_MANUAL, SHARP_SETUP, Site, View};
use crate::base::{text, version};
use crate::facts::fabric::topology::Kind;
use crate::facts::{keyfile, value};
use crate::inventory::Role;

/// From this release UFM has SHARP on unless `gv.cfg` says otherwise.
const UFM_DEFAULT_ON: &str = "6.23";

const fn sm(
    id: &'static str,
    facts: &'static [&'static str],
    judge: fn(&View, &Site) -> Judged,
    source: &'static str,
    rule: &'static str,
) -> Check {
    Check::new(id, facts, Judge::Subnet(judge), source, rule).infiniband().step(1)
}

pub const CHECKS: &[Check] = &[
    sm("sm.sharp_enabled", &["configs"], sharp_enabled, "UFM manual, SM configuration", "`sharp_enabled` in opensm.conf is 2. 1 turns SHARP off, and 0 leaves the switches as they are.").remedy("sets it and restarts the subnet manager"),
    sm("sm.master", &["sminfo", "services"], master, SHARP_SETUP, "The subnet has a master subnet manager.").remedy("starts the management host's"),
    sm("sm.onboard", &["sminfo", "ibnetdiscover", "switch"], onboard, SHARP_SETUP, "No switch runs its onboard subnet manager.").remedy("starts the host's, then turns the switch's off"),
    sm("sm.placement", &["sminfo", "ports"], placement, SHARP_SETUP, "The master is on a management host, not on a compute node."),
    sm("sm.build", &["configs", "opensm.log"], build, SHARP_MANUAL, "OpenSM is NVIDIA's. A distribution's cannot turn SHARP on."),
    sm("sm.ufm_sharp", &["configs"], ufm_sharp, "UFM manual, SHARP", "Under UFM, `sharp_enabled` in gv.cfg is true, which from 6.23 is the default. `sharp_allocation_enabled` is only shown.").remedy("sets it and restarts UFM"),
    Check::new("sm.appliance", &["appliance"], Judge::Fleet(appliance), "UFM appliance CLI reference", "On a UFM appliance, `show ib sharp` says that SHARP is enabled.").infiniband().step(1),
    ];

fn can_start(host: &Host) -> bool {
    value(&host.facts.services)
        .is_some_and(|services| services.ufm.is_some() || services.sm_unit().is_some())
}

fn master(_: &View, site: &Site) -> Judged {
    let Some(guid) = site.sm()?.master else {
        // With M_Keys at protection level 2, a port ignores a query that lacks the key, just as if nobody were there.
        let says_master = |host: &&Host| {
            host.runs("opensm") && value(&host.facts.sm_log).is_some_and(|log| !log.is_standby)
        };
        if site.manager.filter(says_master).is_some() || site.topology().is_err() {
            return Ok(unknown("no subnet manager answered sminfo").advise(
                "If the subnet has M_Keys, its ports ignore queries without them. Otherwise read OpenSM's log.",
            ));
        }
        let startable = site.manager.filter(|host| can_start(host) && !host.runs("opensm"));
        return Ok(fail("no master subnet manager")
            .fix(startable.map(|_| Fix::StartSm))
            .advise("Ports stay active for now, but nothing that changes will be routed."));
    };
    let named = site
        .master
        .map(|host| &*host.name)
        .or_else(|| Some(&site.topology().ok()?.by_port(guid)?.name));
    Ok(pass(format!(
        "the master subnet manager is on {}",
        named.map_or(format!("{guid:#018x}"), str::to_owned)
    )))
}

fn onboard(view: &View, site: &Site) -> Judged {
    site.sm().and(site.topology())?;
    let mut switches = site.onboard();
    let asked = view
        .survey
        .of_role(Role::Switch)
        .filter(|host| value(&host.facts.switch).is_some_and(|sm| sm.is_enabled));
    switches.extend(asked.map(|host| &*host.name).filter(|name| !site.onboard().contains(name)));
    if switches.is_empty() {
        return Ok(pass("no switch runs a subnet manager"));
    }
    let is_ours = |name: &&str| {
        view.survey.host(name).is_some_and(|host| value(&host.facts.switch).is_some())
    };
    let verdict =
        fail(format!("the onboard subnet manager of {} is on", text::some_of(&switches, 3)));
    Ok(
        if switches.iter().all(is_ours)
            && site.manager.is_some_and(|host| host.runs("opensm") || can_start(host))
        {
            verdict.fix(Fix::DisableSwitchSm)
        } else {
            verdict.advise("Start the management host's subnet manager first. Then, on the switch: enable; configure terminal; no ib sm; configuration write. Name the switch with --switch to get this as a fix.")
        },
    )
}

fn placement(_: &View, site: &Site) -> Judged {
    let guid = site.sm()?.master.ok_or(Gap::Skip("there is no master"))?;
    let on_switch = site
        .topology()
        .is_ok_and(|topology| topology.by_port(guid).is_some_and(|node| node.kind == Kind::Switch));
    only_if(!on_switch, "the master is a switch")?;
    Ok(match site.master {
        Some(host) if host.role() == Role::Management && host.has_gpus() => warn("the master's host has GPUs")
            .advise("SHARP serves no job on the subnet manager's host. Keep jobs off it, or move the managers."),
        Some(host) if host.role() == Role::Management => pass("the master is on a management host"),
        Some(host) if !host.runs("opensm") => unknown(format!("the master is on {}, where no OpenSM runs", host.name))
            .advise("If it is the manager of an HGX board's NVSwitches, leave it: reading their marker needs root."),
        Some(host) => fail(format!("the master subnet manager runs on the compute node {}", host.name))
            .advise("Start the management host's, then stop and disable this one."),
        None => site.manager().map(|_| {
            unknown("the master is on a host that is not among the targets").advise("Name it with --management.")
        })?,
    })
}

/// NVIDIA numbers its OpenSM from 4; upstream is 3.3.
pub fn is_nvidia_build(release: &str) -> bool {
    release.contains("MLNX") || version::major(release) >= 4
}

fn build(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let configs = need(&host.facts.configs)?;
    Ok(
        match configs
            .opensm_version
            .as_ref()
            .or_else(|| value(&host.facts.sm_log)?.version.as_ref())
        {
            Some(release) if is_nvidia_build(release) => pass(format!("NVIDIA OpenSM {release}")),
            Some(release) => {
                fail(format!("OpenSM {release} is a distribution's, and cannot turn SHARP on"))
                    .advise(
                        "Install the opensm recipe on this host, then restart the subnet manager.",
                    )
            }
            None if need(&host.facts.services)?.ufm.is_some() => pass("UFM brings NVIDIA's OpenSM"),
            None => unknown("OpenSM's version could not be read"),
        },
    )
}

pub fn opensm_verdict(conf: &str) -> Verdict {
    match keyfile::get(conf, None, "sharp_enabled") {
        Some("2") | None => pass("the subnet manager turns SHARP on"),
        Some("1") => {
            fail("sharp_enabled is 1 in opensm.conf, which turns SHARP off").fix(Fix::EnableSharp)
        }
        Some("0") => fail("sharp_enabled is 0 in opensm.conf, so SHARP is never turned on")
            .fix(Fix::EnableSharp),
        Some(other) => unknown(format!("sharp_enabled is `{other}`, which is not 0, 1 or 2")),
    }
}

fn sharp_enabled(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let verdict = opensm_verdict(&need(&host.facts.configs)?.opensm.text);
    // The default of older builds is not published, so without the key the switches must show it.
    if host.sm_setting("sharp_enabled").is_none()
        && site.seen()?.of_kind(Kind::AggregationNode).next().is_none()
    {
        return Ok(unknown("opensm.conf does not set sharp_enabled, and no switch shows SHARP on")
            .advise("Set `sharp_enabled 2`, then restart the subnet manager."));
    }
    Ok(verdict)
}

pub fn ufm_verdict(conf: &str, release: Option<&str>) -> Verdict {
    let by_default = || {
        release
            .filter(|_| keyfile::get(conf, Some("Sharp"), "sharp_enabled").is_none())
            .map(|release| version::at_least(release, UFM_DEFAULT_ON))
    };
    let allocation =
        keyfile::get(conf, Some("Sharp"), "sharp_allocation_enabled").unwrap_or("not set");
    match keyfile::flag(conf, Some("Sharp"), "sharp_enabled").or_else(by_default) {
        Some(true) => pass("SHARP is on in UFM"),
        Some(false) => fail("SHARP is off in UFM's gv.cfg").fix(Fix::EnableSharp),
        None => unknown(
            "gv.cfg does not say whether SHARP is on, and the default depends on UFM's version",
        ),
    }
    .details([format!("sharp_allocation_enabled is {allocation} (optional)")])
}

fn ufm_sharp(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    only_if(need(&host.facts.services)?.ufm.is_some(), "no UFM")?;
    let configs = need(&host.facts.configs)?;
    Ok(match configs.ufm.sha256 {
        _ if configs.is_standby => unknown("this is the standby of a UFM pair")
            .advise("Name the active one with --management."),
        None => unknown(format!("{} does not exist", configs.ufm.path)),
        Some(_) => ufm_verdict(&configs.ufm.text, configs.ufm_version.as_deref()),
    })
}

/// What an appliance prints, and stopping UFM over its command line, are unverified: so this only warns and advises.
fn appliance(view: &View) -> super::Verdicts {
    let advice = "On the appliance: enable; configure terminal; no ufm start; ib sharp enable; ib sm sharp enable; ufm start";
    let judge = |host: &Host| {
        Ok(if need(&host.facts.appliance)?.is_sharp_on {
            pass("SHARP is on in the UFM appliance")
        } else {
            warn("SHARP seems to be off in the UFM appliance").advise(advice)
        })
    };
    view.survey
        .of_role(Role::Appliance)
        .filter(|host| host.is_reached())
        .map(|host| (host.name.clone(), judge(host)))
        .collect()
}
