//! `gpu.count`

use super::devices::{listed, present};
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Metric;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "gpu.count",
    &["gpus"],
    Judge::Host(judge),
    PRACTICE,
    "The host has as many GPUs as its bus, its machine type, the fleet file or its peers say.",
);

fn judge(view: &View, host: &Host) -> Judged {
    let gpus = listed(host)?;
    let stated =
        view.survey.family(host).map(|family| family.gpus).or(view.survey.expected(host).gpus);
    let usual = stated.unwrap_or(view.peers(host).gpus);
    // A container sees the whole bus but only its own GPUs, so the bus alone only warns.
    let verdict = match (gpus.len(), present(host)?.on_bus) {
        (found, _) if found < usual => fail("missing", format!("has {found} of {usual} GPUs")),
        (found, on_bus) if found < on_bus => {
            warn("hidden", format!("the driver shows {found} of the {on_bus} GPUs on the bus"))
        }
        (found, _) => pass(format!("{found} x {}", gpus[0].name)),
    };
    let basis = view.basis(host, usual as f64, stated.is_some());
    Ok(verdict.measured(Metric::Gpus, gpus.len() as f64, basis))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| drop(fact!(s.gpus).gpus.pop()))]
};
