//! `fabric.sharp_stage`

use super::report::report;
use crate::base::text;
use crate::checks::check::{Check, Judge, SHARP_MANUAL};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::diagnosis::Stage;
use crate::model::Verdict;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "fabric.sharp_stage",
    &["ibdiagnet"],
    Judge::Subnet(judge),
    SHARP_MANUAL,
    "The SHARP stage of `ibdiagnet --sharp` has no errors.",
)
.infiniband()
.step(3);

pub fn stage_verdict(stages: &[Stage]) -> Verdict {
    let advice = "Run ibdiagnet --sharp by hand and read its log.";
    match stages.iter().find(|stage| stage.name.eq_ignore_ascii_case("SHARP")) {
        None => unknown("ibdiagnet's summary has no SHARP stage"),
        Some(stage) if stage.errors > 0 => fail(
            "errors",
            format!("ibdiagnet's SHARP stage has {}", text::count(stage.errors as usize, "error")),
        )
        .advise(advice),
        // Dynamic trees may share an id, which the stage warns of.
        Some(stage) if stage.warnings > 0 => pass("ibdiagnet's SHARP stage has warnings only"),
        Some(_) => pass("ibdiagnet's SHARP stage is clean"),
    }
}

fn judge(_: &View, site: &Site) -> Judged {
    Ok(stage_verdict(&report(site)?.stages))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| report(s).stages.last_mut().unwrap().errors = 2)]
};
