//! Step 4: the aggregation manager runs, is registered, and can be reached.

use super::finding::*;
use super::manager::Transport;
use super::{Check, Host, Judge, SHARP_MANUAL, SHARP_SETUP, Site, Verdicts, View, ipoib};
use crate::assets;
use crate::facts::firewall::Firewall;
use crate::facts::services::{Services, UnitState};
use crate::facts::value;

/// A daemon that systemd has restarted this often, and that is young again, is in a loop.
const CRASH_LOOP: u32 = 2;

pub const CHECKS: &[Check] = &[
    Check::new(
        "sharp.am_running",
        &["services", "sharp_am.log"],
        Judge::Subnet(running),
        SHARP_SETUP,
        "sharp_am runs beside the master subnet manager, as root unless UFM runs it, has outlived `am_stable_seconds`, and will start after a reboot.",
    )
    .infiniband()
    .step(4)
    .remedy("starts or restarts it"),
    Check::new(
        "sharp.am_record",
        &["sminfo"],
        Judge::Subnet(record),
        SHARP_MANUAL,
        "Its service record, by which clients find it, is registered.",
    )
    .infiniband()
    .step(4)
    .remedy("restarts it"),
    Check::new(
        "sharp.am_reach",
        &["reach", "firewall"],
        Judge::Fleet(reach),
        SHARP_MANUAL,
        "Compute hosts can connect to its TCP port (6126) unless it speaks UCX: `smx_protocol` is 1, or is not set and nothing listens.",
    )
    .infiniband()
    .step(4)
    .remedy("opens the port on the IPoIB interface alone"),
];

fn restart(host: &Host) -> Option<Fix> {
    value(&host.facts.services)
        .filter(|services| services.ufm.is_some() || services.has_unit("sharp_am"))
        .map(|_| Fix::StartAm)
}

/// Whether nothing on the host could be the program that its service starts.
fn lacks_program(host: &Host, services: &Services) -> bool {
    let has_sharp =
        value(&host.facts.libraries).is_none_or(|libraries| !libraries.sharp.is_empty());
    services.ufm.is_none() && !services.has_am_program && !has_sharp
}

fn stopped(view: &View, host: &Host, services: &Services) -> Verdict {
    let is_stray =
        |other: &&Host| other.runs("sharp_am") && view.sites.len() + view.other_sites.len() == 1;
    if let Some(stray) = view.survey.hosts.iter().find(is_stray) {
        return fail(format!(
            "sharp_am runs on {}, away from the master subnet manager",
            stray.name
        ))
        .advise("Stop it there, and start it on the master's host.");
    }
    let Some(fix) = restart(host) else {
        return fail("sharp_am is not set up as a service").fix(install("sharp-am", None));
    };
    let state = services.state("sharp_am").filter(|_| services.ufm.is_none());
    let died =
        value(&host.facts.am_log).and_then(|log| assets::get().cause("am", log.fatal.as_ref()?));
    match (state.and_then(UnitState::trouble), died) {
        (Some(trouble), _) if state.is_some_and(UnitState::is_masked) => {
            fail(format!("sharp_am is not running: {trouble}"))
                .advise("Someone meant it to stay off. If that is over: systemctl unmask sharp_am")
        }
        _ if lacks_program(host, services) => {
            fail("sharp_am has a service, but is not installed").fix(install("sharp", None))
        }
        (_, Some(cause)) => {
            fail(format!("sharp_am died: {}", cause.summary)).advise(&cause.fix).fix(fix)
        }
        (Some(trouble), None) => fail(format!("sharp_am is not running: {trouble}")).fix(fix),
        (None, None) => fail("sharp_am is not running").fix(fix),
    }
}

fn running(view: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let services = need(&host.facts.services)?;
    let journal = value(&host.facts.am_log).map(|log| log.journal.clone()).unwrap_or_default();
    let Some(process) = services.running("sharp_am") else {
        return Ok(stopped(view, host, services).details(journal));
    };
    let state = services.state("sharp_am").filter(|_| services.ufm.is_none());
    Ok(if !process.is_root && services.ufm.is_none() {
        fail("sharp_am does not run as root")
            .advise("Change the user where its service is defined.")
    } else if !process.is_stable && state.is_some_and(|state| state.restarts >= CRASH_LOOP) {
        fail("sharp_am keeps dying, and systemd keeps restarting it").details(journal)
    } else if !process.is_stable {
        unknown("sharp_am has only just started, and may still die")
    } else if state.is_some_and(|state| state.enablement == "disabled") {
        warn("sharp_am is running, but will not start after a reboot")
            .advise("systemctl enable sharp_am")
    } else {
        pass("sharp_am is running")
    })
}

fn is_stable(host: &Host) -> bool {
    host.is_am_stable() == Some(true)
}

fn record(_: &View, site: &Site) -> Judged {
    let (registered, manager) = (site.sm()?.am_registered, site.manager().ok());
    only_if(manager.is_none_or(is_stable), "sharp_am is not up")?;
    let trust_model = manager.and_then(|host| host.sm_setting("sa_enhanced_trust_model"));
    Ok(match registered {
        Some(false) if trust_model.is_some_and(|on| on.eq_ignore_ascii_case("true")) => unknown(
            "no service record was seen, but this subnet manager may drop untrusted queries",
        ),
        Some(true) => pass("sharp_am's service record is registered"),
        Some(false) => fail("sharp_am has no service record, so clients cannot find it")
            .fix(manager.and_then(restart)),
        None => unknown("the service records could not be read"),
    })
}

fn reach<'a>(view: &View<'a>) -> Verdicts {
    let has_ipoib = |host| {
        ipoib::interfaces(view.survey, host).iter().any(|each| each.is_up && each.address.is_some())
    };
    let is_open = |host: &'a Host| {
        if view.site_of(host).has_appliance {
            let hint = "sharp_hello tests the port; a Gen 3 appliance's firewall blocks TCP 6126 until it is opened";
            return Err(Gap::Unknown(hint.into()));
        }
        let manager = view.site_of(host).manager()?;
        need(&manager.facts.configs)?;
        only_if(
            manager.am_transport() != Some(Transport::Ucx),
            "sharp_am uses UCX, which sharp_hello tests",
        )?;
        only_if(is_stable(manager), "sharp_am is not up")?;
        need(&host.facts.ports)?;
        let is_over_ipoib = ipoib::is_needed(view.survey, manager) != Some(false);
        only_if(!is_over_ipoib || (has_ipoib(host) && has_ipoib(manager)), "IPoIB is not up")?;
        manager
            .am_endpoint()
            .ok_or(Gap::Unknown("the interface that sharp_am listens on has no address".into()))?;
        Ok(need(&host.facts.reach)?.is_open)
    };
    let results: Vec<_> = view.compute.iter().map(|host| (*host, is_open(host))).collect();
    let is_dark = !results.iter().any(|(_, result)| matches!(result, Ok(true) | Err(Gap::Pending)));
    let verdict = |(host, result): (&Host, Judged<bool>)| match (result, view.site_of(host).manager)
    {
        (Ok(false), Some(manager)) if is_dark => {
            let verdict = fail(format!(
                "no host can reach sharp_am on TCP {}",
                manager.am_endpoint().map_or(0, |endpoint| endpoint.port)
            ));
            let is_deaf = value(&manager.facts.services).is_some_and(|services| {
                manager
                    .am_endpoint()
                    .is_some_and(|endpoint| !services.listening.contains(&endpoint.port))
            });
            let verdict = match value(&manager.facts.firewall) {
                _ if is_deaf => verdict.advise("Nothing listens on that port. Read sharp_am's log."),
                Some(Firewall::None) | None => verdict.advise("No firewall was found here. On a UFM appliance, open the port in its own firewall, or use UCX: ib sharp smx-protocol ucx."),
                Some(_) => verdict.fix(Fix::OpenAmPort),
            };
            (manager.name.clone(), Ok(verdict))
        }
        (Ok(false), _) => (
            host.name.clone(),
            Ok(fail("cannot reach sharp_am, though other hosts can")
                .advise("Check this host's IPoIB address, routes and firewall.")),
        ),
        (result, _) => (host.name.clone(), result.map(|_| pass("sharp_am's port is reachable"))),
    };
    results.into_iter().map(verdict).collect()
}
