//! Step 4: the aggregation manager runs, is registered, and can be reached.

use super::finding::*;
use super::{Check, Host, Judge, SHARP_MANUAL, SHARP_SETUP, Site, Verdicts, View};
use crate::assets;
use crate::facts::firewall::Firewall;
use crate::facts::value;

pub const CHECKS: &[Check] = &[
    Check::new(
        "sharp.am_running",
        &["services", "sharp_am.log"],
        Judge::Subnet(running),
        SHARP_SETUP,
        "sharp_am runs as root beside the master subnet manager, and has outlived `am_stable_seconds`.",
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
        "Compute hosts can connect to its TCP port (6126) over IPoIB, unless `smx_protocol` is 1.",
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

fn running(view: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let Some(process) = need(&host.facts.services)?.running("sharp_am") else {
        let died = value(&host.facts.am_log).and_then(|log| assets::get().cause("am", log.fatal.as_ref()?));
        let stray = view.survey.hosts.iter().find(|other| other.runs("sharp_am") && view.sites.len() == 1);
        return Ok(match (stray, died, restart(host)) {
            (Some(stray), ..) => fail(format!("sharp_am runs on {}, away from the master subnet manager", stray.name))
                .advise("Stop it there, and start it on the master's host."),
            (_, Some(cause), fix) => fail(format!("sharp_am died: {}", cause.summary)).advise(&cause.fix).fix(fix),
            (_, _, None) => fail("sharp_am is not set up as a service").fix(install("sharp-am", None)),
            (_, _, fix) => fail("sharp_am is not running").fix(fix),
        });
    };
    Ok(match (process.is_root, process.is_stable) {
        (false, _) => fail("sharp_am does not run as root").fix(restart(host)),
        (_, false) => unknown("sharp_am has only just started, and may still die"),
        _ => pass("sharp_am is running"),
    })
}

fn is_stable(host: &Host) -> bool {
    host.is_am_stable() == Some(true)
}

fn record(_: &View, site: &Site) -> Judged {
    let (registered, manager) = (site.sm()?.am_registered, site.manager().ok());
    only_if(manager.is_none_or(is_stable), "sharp_am is not up")?;
    Ok(match registered {
        Some(true) => pass("sharp_am's service record is registered"),
        Some(false) => fail("sharp_am has no service record, so clients cannot find it").fix(manager.and_then(restart)),
        None => unknown("the service records could not be read"),
    })
}

fn reach(view: &View) -> Verdicts {
    let has_ipoib = |host: &Host| {
        host.ports()
            .iter()
            .filter(|port| port.is_infiniband)
            .filter_map(|port| port.interface.as_ref())
            .any(|each| each.is_up && each.address.is_some())
    };
    let is_open = |host: &Host| {
        if view.site_of(host).has_appliance {
            let hint = "sharp_hello tests the port; a Gen 3 appliance's firewall blocks TCP 6126 until it is opened";
            return Err(Gap::Unknown(hint.into()));
        }
        let manager = view.site_of(host).manager()?;
        need(&manager.facts.configs)?;
        only_if(!manager.am_uses_ucx(), "sharp_am uses UCX, which sharp_hello tests")?;
        only_if(is_stable(manager), "sharp_am is not up")?;
        need(&host.facts.ports)?;
        only_if(has_ipoib(host) && has_ipoib(manager), "IPoIB is not up")?;
        manager.am_endpoint().ok_or(Gap::Unknown("the interface that sharp_am listens on has no address".into()))?;
        Ok(need(&host.facts.reach)?.is_open)
    };
    let results: Vec<_> = view.compute.iter().map(|host| (*host, is_open(host))).collect();
    let is_dark = !results.iter().any(|(_, result)| matches!(result, Ok(true) | Err(Gap::Pending)));
    let verdict = |(host, result): (&Host, Judged<bool>)| match (result, view.site_of(host).manager) {
        (Ok(false), Some(manager)) if is_dark => {
            let verdict = fail(format!(
                "no host can reach sharp_am on TCP {}",
                manager.am_endpoint().map_or(0, |endpoint| endpoint.port)
            ));
            let verdict = match value(&manager.facts.firewall) {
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
