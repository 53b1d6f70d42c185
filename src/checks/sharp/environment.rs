//! `sharp.environment`

use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.environment",
    &["libraries"],
    Judge::Host(judge),
    SHARP_SETUP,
    "`HPCX_SHARP_DIR` is set for logins, and `OMPI_HOME` where there is an MPI beside it.",
)
.infiniband()
.step(5)
.remedy("adds a file to /etc/profile.d");

fn judge(_: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    let sharp = libraries.usable_sharp().ok_or(Gap::Skip("no SHARP library"))?;
    if let Some(folder) = &libraries.dangling_sharp {
        return Ok(warn(
            "dangling",
            format!("logins set HPCX_SHARP_DIR to {folder}, which does not exist"),
        )
        .advise("Correct it in /etc/profile.d or /etc/environment."));
    }
    Ok(if !libraries.sharp_variable {
        warn("sharp_unset", "HPCX_SHARP_DIR is not set").fix(Fix::named("sharp_environment"))
    } else if !libraries.mpi_variable && (sharp.hpcx.is_some() || libraries.mpi_folder.is_some()) {
        warn("mpi_unset", "OMPI_HOME is not set").fix(Fix::named("sharp_environment"))
    } else {
        pass("SHARP's variables are set")
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.libraries).dangling_sharp = Some("/gone".into())),
        (Warn, |s| fact!(s.libraries).sharp_variable = false),
    ]
};
