//! `nccl.installed`

use crate::base::Requirement;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, skip, unknown, warn};
use crate::model::{Fix, Platform};

pub const CHECK: Check = Check::new(
    "nccl.installed",
    &["libraries", "packages"],
    Judge::Host(judge),
    PRACTICE,
    "NCCL is on the host. Its version is read from the library itself.",
)
.rung(1)
.remedy("installs the fleet's version")
.of_files();

const UNREAD: &str = "libnccl.so.2 is there, but its version could not be read";

fn judge(view: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    let _ = need(&host.facts.packages)?;
    Ok(match (host.nccl(), view.wanted(host, "nccl")) {
        (Some(found), _) if libraries.nccl.is_empty() => fail(
            "broken",
            format!("NCCL {found} is installed, but libnccl.so.2 is missing or empty"),
        )
        .advise("Uninstall the nccl recipe, and install it again."),
        (Some(found), _) if libraries.nccl.iter().any(|copy| copy.version.is_some()) => {
            pass(format!("NCCL {found}"))
        }
        (Some(_), _) => unknown(UNREAD),
        (None, _) if !libraries.nccl.is_empty() => unknown(UNREAD),
        (None, _) if !host.has_gpus() => skip("no GPU"),
        (None, Some(Requirement::Absent)) => skip("the fleet file expects none"),
        (None, Some(wanted)) if view.platform != Platform::Google => {
            fail("missing", "NCCL is not installed").fix(Fix::install("nccl", Some(wanted)))
        }
        (None, _) => warn("missing", "NCCL is not installed on the host")
            .advise("Install the nccl or nccl-gib recipe, unless every job brings its own."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.libraries).nccl.clear()),
        (Unknown, |s| fact!(s.libraries).nccl[0].version = None),
        (Fail, |s| (*fact!(s.libraries), *fact!(s.packages)) = Default::default()),
    ]
};
