//! `rail.ability`

use super::ports::rails;
use crate::assets::Ability;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::Judged;

use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, skip};
use crate::model::{Status, Verdict};

pub const CHECK: Check = Check::new(
    "rail.ability",
    &["ports"],
    Judge::Host(judge),
    SHARP_SETUP,
    "Adapters can do SHARP. ConnectX-5 does low latency only, and among newer adapters it \
     warns: a job gets what its oldest can do.",
)
.infiniband()
.step(5);

fn judge(view: &View, host: &Host) -> Judged {
    let rails = rails(view, host)?;
    let oldest = rails
        .iter()
        .filter_map(|port| port.hardware())
        .filter_map(|device| Some((device.sharp?, &device.name)))
        .min();
    Ok(match oldest {
        Some((Ability::None, name)) => fail("no_sharp", format!("{name} cannot do SHARP")),
        Some((Ability::LowLatency, name)) => {
            let status = if view.can_any_stream() { Status::Warn } else { Status::Pass };
            Verdict::new(
                status,
                "low_latency",
                format!("{name}: low latency only, and so is any job that includes it"),
            )
        }
        Some((Ability::Both, name)) => pass(format!("{name}: low latency and streaming")),
        None => skip("the adapter is not in the tables; sharp_hello will tell"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0[2].model = 0x1013)]
};
