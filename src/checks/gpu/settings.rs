//! `gpu.settings`

use std::collections::HashMap;

use super::devices::{each_gpu, listed};
use crate::base::{group_by, majority};
use crate::checks::Host;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, of_each_host};
use crate::checks::gap::{Gap, Judged};
use crate::checks::view::View;
use crate::facts::gpu::Gpu;
use crate::facts::value;
use crate::model::Verdict;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "gpu.settings",
    &["gpus"],
    Judge::Fleet(judge),
    PRACTICE,
    "A GPU has the VBIOS, ECC mode, persistence mode and power limit of most GPUs of its model.",
)
.optional();

/// By model and setting.
pub type Norms<'a> = HashMap<(&'a str, &'static str), &'a str>;

pub fn norms<'a>(gpus: impl Iterator<Item = &'a Gpu>) -> Norms<'a> {
    let settings = gpus.flat_map(|gpu| {
        gpu.settings.iter().map(|(name, value)| ((gpu.name.as_str(), *name), value.as_str()))
    });
    group_by(settings)
        .into_iter()
        .filter_map(|(key, values)| Some((key, majority(values)?)))
        .collect()
}

pub fn of_gpu(gpu: &Gpu, norms: &Norms) -> Option<Verdict> {
    gpu.settings.first()?;
    let odd = gpu.settings.iter().filter_map(|(name, own)| {
        let usual = norms.get(&(gpu.name.as_str(), *name)).filter(|usual| *usual != own)?;
        Some(format!("{name} {own}, not {usual}"))
    });
    Some(match Vec::from_iter(odd).join("; ").as_str() {
        "" => pass("the GPUs are set like their peers"),
        odd => warn("differs", format!("a GPU differs from its peers: {odd}"))
            .advise("Set it like its peers with nvidia-smi, or for the VBIOS with the server's firmware bundle."),
    })
}

fn judge(view: &View) -> Judged<Observations> {
    let peer_group = |host: &Host| view.survey.fleet.expected.peer_group(&host.name);
    let gpus = view.compute.iter().flat_map(|host| {
        let own = value(&host.facts.gpus).into_iter().flat_map(|gpus| &gpus.gpus);
        own.map(|gpu| (peer_group(host), gpu))
    });
    let compared = group_by(gpus).into_iter().filter(|(_, gpus)| gpus.len() > 1);
    let by_group: HashMap<_, _> =
        compared.map(|(group, gpus)| (group, norms(gpus.into_iter()))).collect();
    Ok(of_each_host(view, |host| {
        listed(host)?;
        let norms = by_group.get(&peer_group(host)).ok_or(Gap::Skip("one GPU has no peers"))?;
        each_gpu(host, |gpu| of_gpu(gpu, norms))
    }))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| _ = fact!(s.gpus).gpus[3].settings.insert("power limit", "350.00 W".into()))]
};
