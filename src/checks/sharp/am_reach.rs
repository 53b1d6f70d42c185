//! `sharp.am_reach`

use super::manager::is_stable;
use crate::checks::check::{Check, Judge, Observations, SHARP_MANUAL};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::manager::Transport;
use crate::checks::rail::ipoib;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::firewall::Firewall;
use crate::facts::value;
use crate::model::verdict::{fail, pass, warn};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "sharp.am_reach",
    &["reach", "firewall"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "Compute hosts can connect to its TCP port (6126) unless it speaks UCX: `smx_protocol` is \
     1, or is not set and nothing listens.",
)
.infiniband()
.step(4)
.remedy("opens the port on the IPoIB interface alone");

const APPLIANCE: &str =
    "sharp_hello tests the port; a Gen 3 appliance's firewall blocks TCP 6126 until it is opened";
const NO_FIREWALL: &str = "No firewall was found here. On a UFM appliance, open the port in its own firewall, or \
         use UCX: ib sharp smx-protocol ucx.";

fn has_ipoib(view: &View, host: &Host) -> bool {
    ipoib::interfaces(view.survey, host).iter().any(|each| each.is_up && each.address.is_some())
}

fn is_open(view: &View, host: &Host) -> Judged<bool> {
    let site = view.site_of(host);
    if site.has_appliance {
        return Err(Gap::Unknown(APPLIANCE.into()));
    }
    let manager = site.manager()?;
    need(&manager.facts.configs)?;
    only_if(
        manager.am_transport() != Some(Transport::Ucx),
        "sharp_am uses UCX, which sharp_hello tests",
    )?;
    only_if(is_stable(manager), "sharp_am is not up")?;
    need(&host.facts.ports)?;
    only_if(host.ports().any(|port| port.is_infiniband), "no InfiniBand port")?;
    let is_over_ipoib = ipoib::is_needed(view.survey, manager) != Some(false);
    only_if(
        !is_over_ipoib || (has_ipoib(view, host) && has_ipoib(view, manager)),
        "IPoIB is not up",
    )?;
    manager
        .am_endpoint()
        .ok_or(Gap::Unknown("the interface that sharp_am listens on has no address".into()))?;
    Ok(need(&host.facts.reach)?.is_open)
}

/// No host can connect, so the fault is on the manager's side.
fn closed(manager: &Host) -> Verdict {
    let port = manager.am_endpoint().map_or(0, |endpoint| endpoint.port);
    let verdict = fail("closed", format!("no host can reach sharp_am on TCP {port}"));
    if value(&manager.facts.services).is_some_and(|services| !services.listening.contains(&port)) {
        return verdict.advise("Nothing listens on that port. Read sharp_am's log.");
    }
    match value(&manager.facts.firewall) {
        Some(Firewall::None) | None => verdict.advise(NO_FIREWALL),
        Some(_) => verdict.fix(Fix::named("open_am_port")),
    }
}

fn unsaved_rule(manager: &Host) -> Option<Verdict> {
    let port = value(&manager.facts.configs)?.unsaved_port.as_ref()?;
    Some(
        warn("unsaved", format!("TCP {port} is open only until nftables is reloaded"))
            .advise("Put the rule in the site's nftables file too."),
    )
}

fn judge(view: &View) -> Judged<Observations> {
    let results: Vec<_> = view.compute.iter().map(|host| (*host, is_open(view, host))).collect();
    let is_dark = !results.iter().any(|(_, result)| matches!(result, Ok(true) | Err(Gap::Pending)));
    let mut observations = Observations::new();
    for (host, result) in results {
        let site = view.site_of(host);
        let judged = match (result, site.manager) {
            (Ok(false), Some(manager)) if is_dark => {
                observations.push((site.subject(), Ok(closed(manager))));
                Err(Gap::Skip("no host can reach it"))
            }
            (Ok(false), _) => {
                Ok(fail("unreachable", "cannot reach sharp_am, though other hosts can")
                    .advise("Check this host's IPoIB address, routes and firewall."))
            }
            (result, _) => result.map(|_| pass("sharp_am's port is reachable")),
        };
        observations.push((host.subject(), judged));
    }
    observations.extend(
        view.sites
            .iter()
            .filter_map(|site| Some((site.subject(), Ok(unsaved_rule(site.manager?)?)))),
    );
    Ok(observations)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.ufm.configs).unsaved_port = Some("6126".into())),
        (Fail, |s| fact!(s.reach).is_open = false),
    ]
};
