//! `gib.enabled`

use super::release::{NAME_THE_NCCL, release};
use crate::base::version;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Fix, Platform};

pub const CHECK: Check = Check::new(
    "gib.enabled",
    &["libraries"],
    Judge::Host(judge),
    GIB_GUIDE,
    "Before 1.1.2, or with an NCCL before 2.28.7, set_nccl_env.sh is sourced and gIB is on \
     the library path.",
)
.on(Platform::Google)
.step(4)
.remedy("adds both")
.of_files();

/// From this release the plugin switches itself on, given an NCCL that loads environment plugins.
const AUTOMATIC_GIB: &str = "1.1.2";

const AUTOMATIC_NCCL: &str = "2.28.7";

pub fn switches_itself_on(gib: &str, nccl: Option<&str>) -> bool {
    version::at_least(gib, AUTOMATIC_GIB)
        && nccl.is_none_or(|nccl| version::at_least(nccl, AUTOMATIC_NCCL))
}

fn judge(view: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let libraries = need(&host.facts.libraries)?;
    // Google's packages put the plugin where the loader looks; its installer only copies a folder.
    let is_found = need(&host.facts.packages)?.gib().is_some() || libraries.loader_has_plugin;
    let is_automatic = is_found && switches_itself_on(gib, host.nccl());
    if is_automatic && host.nccl().is_some() {
        return Ok(pass("gIB switches itself on"));
    }
    if view.survey.fleet.is_an_image && !is_automatic {
        return Ok(match libraries.gib_in_environment {
            true => pass("the image's environment switches gIB on"),
            false => fail("no_env", "gIB is off: a container's command reads no profile")
                .advise("Add the ENV lines that `install --for-image` prints."),
        });
    }
    Ok(match (libraries.gib_script_sourced, libraries.gib_on_library_path) {
        (true, true) => pass("its script is sourced and its folder is on the library path"),
        (false, _) | (_, false) if is_automatic => unknown(format!(
            "gIB switches itself on from NCCL {AUTOMATIC_NCCL}, but no NCCL was found"
        ))
        .advise(NAME_THE_NCCL),
        (false, _) => fail("not_sourced", "gIB is off: set_nccl_env.sh is not sourced")
            .fix(Fix::named("gib_environment")),
        (_, false) => fail("not_on_path", "gIB is off: its folder is not on the library path")
            .fix(Fix::named("gib_environment")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| fact!(s.libraries).nccl.clear()),
        (Fail, |s| fact!(s.packages).installed.clear()),
        (Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.27.5".into())),
    ]
};
