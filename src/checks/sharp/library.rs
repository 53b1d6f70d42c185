//! `sharp.library`

use crate::base::Requirement;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.library",
    &["libraries"],
    Judge::Host(judge),
    SHARP_SETUP,
    "libsharp is there, from HPC-X or OFED, once. UFM brings only sharp_am, and no DOCA \
     profile brings it.",
)
.infiniband()
.step(5)
.rung(1)
.remedy("installs the sharp recipe")
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    let wanted = view.wanted(host, "sharp");
    only_if(wanted != Some(Requirement::Absent), "the fleet file expects none")?;
    let Some(sharp) = libraries.usable_sharp() else {
        return Ok(fail("missing", "the SHARP library is missing").fix(Fix::install(
            "sharp",
            wanted.filter(|_| !view.peers(host).versions.contains_key("hpcx")),
        )));
    };
    let origin = sharp.hpcx.as_ref().map_or("OFED".into(), |release| format!("HPC-X {release}"));
    Ok(
        match libraries
            .sharp
            .iter()
            .find(|other| other.folder != sharp.folder && other.version != sharp.version)
        {
            Some(other) => warn(
                "two_installs",
                format!("two SHARP installs: {} and {}", sharp.folder, other.folder),
            )
            .advise(if libraries.sharp_variable {
                "Logins use the first. A job that also finds the second fails: uninstall one."
            } else {
                "A job that mixes them fails. Uninstall one, or set HPCX_SHARP_DIR."
            }),
            None => pass(format!("libsharp from {origin}")),
        },
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.libraries).sharp[0].has_library = false),
        (Warn, |s| {
            let installs = &mut fact!(s.libraries).sharp;
            installs.push(crate::facts::libraries::Sharp {
                folder: "/opt/hpcx/sharp".into(),
                version: Some("3.7.0".into()),
                ..installs[0].clone()
            });
        }),
    ]
};
