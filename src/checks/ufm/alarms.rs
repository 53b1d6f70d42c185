//! `ufm.alarms`

use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::Kind;
use crate::facts::ufm::Complaint;
use crate::model::verdict::pass;
use crate::model::{Status, Subject, Verdict};

pub const CHECK: Check = Check::new("ufm.alarms", &["ufm.rest"], Judge::Wiring(judge), "NVIDIA UFM REST API guide", "UFM has no alarm, no port with a high bit error rate, and no event of a bad cable in the last day. A critical one fails. Congestion is no fault.").infiniband().on_every_subnet().optional();

/// The cable on the port that it names, or else its switch.
fn subject_of(view: &View, site: &Site, complaint: &Complaint) -> Option<Subject> {
    let (guid, port) = complaint.about?;
    let node = site.seen().ok().and_then(|topology| topology.by_port(guid));
    let guid = node.map_or(guid, |node| node.guid);
    let mut cables = site.subnet?.history.cables();
    let cable = port.and_then(|port| {
        cables.find(|cable| cable.ends.iter().any(|end| (end.guid.0, end.port) == (guid, port)))
    });
    let switch = || node.filter(|node| node.kind == Kind::Switch).map(|node| node.as_switch());
    cable.map(|cable| view.cable(cable)).or_else(switch)
}

fn judge(view: &View, site: &Site) -> Judged<Observations> {
    only_if(
        !view.survey.settings.ufm_secret_file.is_empty(),
        "UFM is not asked; set ufm_secret_file",
    )?;
    let ufm = &site.manager()?.facts.ufm;
    only_if(ufm.is_some(), "the management host runs no UFM")?;
    let faults = need(ufm)?.0.iter().map(|complaint| {
        let status = if complaint.is_critical { Status::Fail } else { Status::Warn };
        let verdict = Verdict::new(
            status,
            complaint.source,
            format!("UFM's {}: {}", complaint.source, complaint.name),
        )
        .advise("Mend what UFM names, then clear its alarm there.");
        (subject_of(view, site, complaint).unwrap_or(site.subject()), Ok(verdict))
    });
    faults_or(faults.collect(), site.subject(), pass("UFM has no alarm, and reports no bad cable"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        _ = fact!(s.ufm.ufm).0.insert(Complaint {
            about: None,
            is_critical: true,
            source: "alarm",
            name: "x".into(),
        })
    })]
};
