//! `rail.pcie`

use super::ports::rails;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::value;
use crate::model::verdict::pass;
use crate::model::{Basis, Metric, Status, Verdict};

pub const CHECK: Check = Check::new(
    "rail.pcie",
    &["adapters", "ports"],
    Judge::Parts(judge),
    PRACTICE,
    "No adapter's PCIe link is both under its own best and too slow for its port. In a virtual machine, whose figures may be made up, that warns.",
);

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let rails = rails(view, host)?;
    let adapters = &need(&host.facts.adapters)?.by_device;
    let linked: Vec<_> = rails
        .into_iter()
        .filter_map(|port| Some((port, adapters.get(&*port.device)?.pcie?)))
        .collect();
    only_if(!linked.is_empty(), "these adapters show no PCIe link")?;
    let is_virtual = value(&host.facts.system).is_some_and(|system| system.is_virtual);
    let status = if is_virtual { Status::Warn } else { Status::Fail };
    let mut faults = Observations::new();
    for (port, [now, best]) in linked {
        if now.ceiling() < best.ceiling() && now.ceiling() < port.rate.into() {
            let words = format!(
                "an adapter's PCIe link is {now}, not {best}: too slow for {} Gb/s",
                port.rate
            );
            let verdict = Verdict::new(status, "narrow", words)
                .measured(
                    Metric::PcieWidth,
                    now.lanes.into(),
                    Basis::Limit { value: best.lanes.into() },
                )
                .advise(
                    "Reseat the adapter or its riser, and check its slot's setting in the BIOS.",
                );
            faults.push((host.rail(port), Ok(verdict)));
        }
    }
    faults_or(faults, host.subject(), pass("the adapters' PCIe links can carry their rails"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| {
            fact!(s.adapters).by_device.get_mut("mlx5_2").unwrap().pcie.as_mut().unwrap()[0].lanes =
                8
        }),
        (Pass, |s| {
            fact!(s.adapters).by_device.get_mut("mlx5_2").unwrap().pcie.as_mut().unwrap()[0]
                .lanes = 8;
            fact!(s.ports).0[2].rate = 200
        }),
    ]
};
