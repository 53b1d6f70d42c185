//! `nvlink.domain`

use std::collections::HashMap;

use crate::base::{group_by, majority};
use crate::checks::check::{Check, Judge, Observations, of_each_host};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::gpu::devices::{listed, present};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::Domain;
use crate::facts::value;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "nvlink.domain",
    &["gpus"],
    Judge::Fleet(judge),
    "NVIDIA Multi-Node NVLink guide",
    "All GPUs of a GB200 or GB300 host are in one NVLink domain, and it is not alone there while its rack shares another. Two hosts or more may be a partition.",
);

const ADVICE: &str = "Reseat the tray, and check its partition in the NVLink switches' controller.";

fn domain_of(host: &Host) -> Option<&Domain> {
    value(&host.facts.gpus)?.gpus.first()?.domain.as_ref()
}

/// By its chassis, or else by where it is said to stand, or else by its domain's cluster.
fn rack_of<'a>(view: &View<'a>, host: &'a Host) -> Option<&'a str> {
    let chassis = value(&host.facts.gpus)?.gpus.first()?.chassis.as_deref();
    let stated = || Some(view.survey.fleet.places.of(&host.name)?.rack.as_str());
    chassis.or_else(stated).or_else(|| Some(&domain_of(host)?.cluster))
}

fn of_host<'a>(view: &View<'a>, host: &'a Host, racks: &HashMap<&'a str, Vec<&Domain>>) -> Judged {
    let gpus = present(host)?;
    only_if(gpus.is_rack_scale(), "no NVLink between hosts")?;
    if let Some(gap) = &gpus.report_gap {
        return Err(Gap::Unknown(gap.clone()));
    }
    let Some(own) = domain_of(host) else {
        return Ok(fail("no_domain", "is in no NVLink domain").advise(ADVICE));
    };
    if listed(host)?.iter().any(|gpu| gpu.domain.as_ref() != Some(own)) {
        return Ok(fail("split", "its GPUs are not all in one NVLink domain").advise(ADVICE));
    }
    let rack = rack_of(view, host).and_then(|rack| racks.get(rack)).map_or(&[][..], Vec::as_slice);
    let members = |domain: &Domain| rack.iter().filter(|each| **each == domain).count();
    Ok(match majority(rack).filter(|usual| members(usual) > 1 && members(own) == 1) {
        Some(usual) => fail("outside", "is outside its rack's NVLink domain")
            .advise(ADVICE)
            .details([format!(
                "{}: clique {} of {}; its rack has {} of {}",
                host.name, own.clique, own.cluster, usual.clique, usual.cluster
            )]),
        None => pass("its GPUs are in one NVLink domain"),
    })
}

fn judge(view: &View) -> Judged<Observations> {
    let placed =
        view.compute.iter().filter_map(|host| Some((rack_of(view, host)?, domain_of(host)?)));
    let racks = group_by(placed).into_iter().collect();
    Ok(of_each_host(view, |host| Ok(vec![(host.subject(), of_host(view, host, &racks))])))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| {
            fact!(s.gpus).gpus.iter_mut().for_each(|gpu| gpu.domain.as_mut().unwrap().clique = 9)
        }),
        (Fail, |s| fact!(s.gpus).gpus[3].domain = None),
    ]
};
