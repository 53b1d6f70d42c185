//! `rail.ipoib`

use crate::checks::check::{Check, Judge, Observations, SHARP_SETUP};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::manager::Transport;
use crate::checks::survey::Survey;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::{Interface, Port};
use crate::inventory::Role;
use crate::model::Fix;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "rail.ipoib",
    &["ports"],
    Judge::Fleet(judge),
    SHARP_SETUP,
    "Where sharp_am is reached over IPoIB, a rail's interface, or a partition or bond above \
     it, is up with an IPv4 or IPv6 address, and none with an address is down. Otherwise a \
     lack is a warning.",
)
.infiniband()
.step(4)
.remedy("raises the interface, now and at each boot");

/// The InfiniBand ports that SHARP's control traffic can use.
fn control_ports<'a>(survey: &'a Survey, host: &'a Host) -> Vec<&'a Port> {
    match host.am_port().filter(|_| host.role() == Role::Management) {
        Some(port) => vec![port],
        None => survey.rails(host).filter(|port| port.is_infiniband).collect(),
    }
}

pub fn interfaces<'a>(survey: &'a Survey, host: &'a Host) -> Vec<&'a Interface> {
    control_ports(survey, host).into_iter().flat_map(|port| &port.interfaces).collect()
}

/// Those that the site gave an address; or all, if it gave none and none is up.
pub fn lowered<'a>(interfaces: &[&'a Interface]) -> Vec<&'a Interface> {
    let is_unused = interfaces.iter().all(|each| !each.is_up && each.address.is_none());
    interfaces
        .iter()
        .copied()
        .filter(|each| !each.is_up && (is_unused || each.address.is_some()))
        .collect()
}

/// Whether clients reach this manager's `sharp_am` over IPoIB. None if that cannot be told.
pub fn is_needed(survey: &Survey, manager: &Host) -> Option<bool> {
    let is_ipoib = |name: &str| interfaces(survey, manager).iter().any(|each| each.name == name);
    Some(
        manager.am_transport()? == Transport::Sockets
            && manager.am_setting("smx_sock_interface").is_none_or(is_ipoib),
    )
}

fn of_host(view: &View, host: &Host) -> Judged {
    need(&host.facts.ports)?;
    only_if(!control_ports(view.survey, host).is_empty(), "no InfiniBand port")?;
    let interfaces = interfaces(view.survey, host);
    let is_needed = view.site_of(host).manager.and_then(|manager| is_needed(view.survey, manager));
    let has_address = interfaces.iter().any(|each| each.address.is_some());
    let fault = if interfaces.is_empty() {
        fail("no_interface", "there is no IPoIB interface")
            .advise("Load the ib_ipoib module and give the interface an address.")
    } else if !lowered(&interfaces).is_empty() {
        fail("down", "IPoIB is down").fix(Fix::named("raise_ipoib"))
    } else if !has_address {
        fail("no_address", "IPoIB has no address")
            .advise("Give it one on the same network as sharp_am's host.")
    } else {
        return Ok(pass("IPoIB is up"));
    };
    Ok(match is_needed {
        Some(true) => fault,
        None if has_address => fault,
        None => warn(fault.code, fault.summary)
            .advise("sharp_am needs it unless it speaks UCX. sharp_hello will tell."),
        Some(false) => warn(fault.code, fault.summary)
            .advise("sharp_am is not reached over it here. sharp_hello will tell."),
    })
}

fn judge(view: &View) -> Judged<Observations> {
    let managers = view.sites.iter().filter_map(|site| site.manager);
    let managers = managers.filter(|host| host.is_reached() && host.role() == Role::Management);
    Ok(view
        .compute
        .iter()
        .copied()
        .chain(managers)
        .map(|host| (host.subject(), of_host(view, host)))
        .collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0[0].interfaces[0].is_up = false)]
};
