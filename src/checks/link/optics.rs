//! `link.optics`

use super::RESEAT;
use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::rail::ports::rails;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::optics::{Concern, Link};
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Status, Suspect, Verdict};

pub const CHECK: Check = Check::new("link.optics", &["optics", "ports"], Judge::Parts(judge), "NVIDIA MFT manual, mlxlink", "Each rail's transceiver is within its own limits and under 70 C, no lane is 3 dB under the others, and bit errors are under 1e-14 in symbols, 1e-13 after correction and 1e-5 before.").optional();

fn of_concern(concern: Concern, link: &Link) -> Verdict {
    let recommendation = link.recommendation.as_deref().unwrap_or("no reason is given");
    match concern {
        Concern::OutsideLimits(field) => {
            fail("outside_limits", format!("a transceiver is outside its limits: {field}"))
                .advise(RESEAT)
        }
        Concern::BitErrors(field) => {
            warn("bit_errors", format!("a link has a high {field}")).advise(RESEAT)
        }
        Concern::DimLane => {
            warn("dim_lane", "one lane of a link gets much less light than the others")
                .advise(RESEAT)
        }
        Concern::Hot => warn("hot", "a transceiver is hot")
            .advise("Check the fans and the airflow at the port."),
        Concern::Complaint => {
            warn("complaint", format!("the adapter says of its link: {recommendation}"))
                .advise(RESEAT)
        }
    }
}

/// The gravest concern, with the values of all.
pub fn of_link(link: &Link) -> Verdict {
    let verdicts = link.concerns.iter().rev().map(|(concern, _)| of_concern(*concern, link));
    let gravest = verdicts.max_by_key(|verdict| verdict.status);
    let verdict = gravest.unwrap_or_else(|| pass("signals and transceivers are sound"));
    verdict.details(link.concerns.iter().map(|(_, value)| value.clone()))
}

/// A port that is down is for `rail.state`, but this may say why.
fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let rails = rails(view, host)?;
    let optics = need(&host.facts.optics)?;
    only_if(optics.has_tool, "neither mlxlink nor mstlink is installed; install mft or mstflint")?;
    let has_spares = rails.len() > view.due_rails(host);
    let in_use = rails.into_iter().filter(|port| port.has_link || !has_spares);
    let asked: Vec<_> =
        in_use.filter_map(|port| Some((port, optics.links.get(&*port.device)?))).collect();
    only_if(!asked.is_empty(), "virtual functions cannot be asked")?;
    let mut faults = Observations::new();
    for (port, link) in asked {
        let mut verdict = link.as_ref().map_or_else(unknown, of_link).suspecting(Suspect::Cable);
        verdict
            .details
            .iter_mut()
            .for_each(|value| *value = format!("{} {}: {value}", host.name, port.name()));
        if verdict.status > Status::Pass {
            faults.push((host.rail(port), Ok(verdict)));
        }
    }
    faults_or(faults, host.subject(), of_link(&Link::default()))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| optic(s, "Rx Power Current [dBm] : 1.0,-14.2 [-9.9..7.0]")),
        (Warn, |s| optic(s, "Rx Power Current [dBm] : 1.0,-4.2 [-9.9..7.0]")),
        (Warn, |s| optic(s, "Temperature [C] : 74 [-10..80]")),
        (Warn, |s| optic(s, "Symbol BER : 2E-12")),
        (Pass, |s| optic(s, "Speed : IB-XDR\nRaw Physical BER : 2E-4")),
        (Pass, |s| optic(s, "Status Opcode : 15\nRaw Physical BER : 2E-9")),
        (Warn, |s| optic(s, "Status Opcode : 15\nRaw Physical BER : 2E-6")),
    ]
};
