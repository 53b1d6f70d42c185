//! `gib.compatible`

use super::release::{NAME_THE_NCCL, release};
use crate::assets;
use crate::base::version;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Platform;
use crate::model::verdict::{fail, pass, unknown, warn};

pub const CHECK: Check = Check::new(
    "gib.compatible",
    &["packages", "libraries", "gpus"],
    Judge::Host(judge),
    GIB_GUIDE,
    "NCCL and the driver are within what this gIB release supports on this machine type.",
)
.on(Platform::Google)
.step(2)
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let family = view.survey.family(host).map_or("", |family| &family.name);
    let mut rows =
        assets::get().gib.iter().filter(|row| row.platforms.iter().any(|name| name == family));
    let Some(row) = rows.find(|row| version::at_least(gib, &row.version)) else {
        return Ok(warn("unlisted", format!("gIB {gib} is not listed for this machine type")));
    };
    let is_outside = |nccl: &&str| {
        !version::at_least(nccl, &row.nccl)
            || row
                .nccl_max
                .as_ref()
                .is_some_and(|most| !version::at_least(most, &version::truncate(nccl, 2)))
    };
    Ok(match (host.nccl().filter(is_outside), need(&host.facts.gpus)?.driver.as_deref()) {
        (Some(nccl), _) => {
            fail("nccl", format!("gIB {gib} does not support NCCL {nccl}")).advise(format!(
                "It needs NCCL {} {}.",
                row.nccl,
                row.nccl_max.as_ref().map_or("or later".into(), |most| format!("to {most}"))
            ))
        }
        _ if view.survey.fleet.is_an_image && host.nccl().is_some() => {
            pass(format!("NCCL suits gIB; its hosts need driver {}", row.driver))
        }
        (_, Some(driver)) if !version::at_least(driver, &row.driver) => {
            fail("driver", format!("gIB {gib} needs driver {}, not {driver}", row.driver))
        }
        (None, _) if host.nccl().is_none() => {
            unknown("no NCCL was found to hold against gIB").advise(NAME_THE_NCCL)
        }
        (_, Some(_)) => pass("NCCL and the driver suit gIB"),
        (_, None) => unknown("the driver's version could not be read"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| fact!(s.libraries).nccl.clear()),
        (Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.21.5".into())),
    ]
};
