//! `sharp.am_running`

use super::manager::restart;
use crate::assets;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Judged, need};
use crate::checks::site::Site;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::services::{Services, UnitState};
use crate::facts::value;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "sharp.am_running",
    &["services", "sharp_am.log"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "sharp_am runs beside the master subnet manager, as root unless UFM runs it, has outlived \
     `am_stable_seconds`, and will start after a reboot.",
)
.infiniband()
.step(4)
.remedy("starts or restarts it");

/// A daemon that systemd has restarted this often, and that is young again, is in a loop.
const CRASH_LOOP: u32 = 2;

/// Whether nothing on the host could be the program that its service starts.
fn lacks_program(host: &Host, services: &Services) -> bool {
    let has_sharp =
        value(&host.facts.libraries).is_none_or(|libraries| !libraries.sharp.is_empty());
    services.ufm.is_none() && !services.has_am_program && !has_sharp
}

fn stopped(view: &View, host: &Host, services: &Services) -> Verdict {
    let is_stray =
        |other: &&Host| other.runs("sharp_am") && view.sites.len() + view.other_sites.len() == 1;
    if let Some(stray) = view.survey.hosts.iter().find(is_stray) {
        return fail(
            "misplaced",
            format!("sharp_am runs on {}, away from the master subnet manager", stray.name),
        )
        .advise("Stop it there, and start it on the master's host.");
    }
    let Some(fix) = restart(host) else {
        return fail("no_service", "sharp_am is not set up as a service")
            .fix(Fix::install("sharp-am", None));
    };
    let state = services.state("sharp_am").filter(|_| services.ufm.is_none());
    let died =
        value(&host.facts.am_log).and_then(|log| assets::get().cause("am", log.fatal.as_ref()?));
    let trouble = state.and_then(UnitState::trouble);
    if let Some(trouble) = &trouble
        && state.is_some_and(UnitState::is_masked)
    {
        return fail("masked", format!("sharp_am is not running: {trouble}"))
            .advise("Someone meant it to stay off. If that is over: systemctl unmask sharp_am");
    }
    if lacks_program(host, services) {
        return fail("no_program", "sharp_am has a service, but is not installed")
            .fix(Fix::install("sharp", None));
    }
    match (trouble, died) {
        (_, Some(cause)) => {
            fail("died", format!("sharp_am died: {}", cause.summary)).advise(&cause.fix).fix(fix)
        }
        (Some(trouble), None) => {
            fail("failed", format!("sharp_am is not running: {trouble}")).fix(fix)
        }
        (None, None) => fail("stopped", "sharp_am is not running").fix(fix),
    }
}

fn judge(view: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let services = need(&host.facts.services)?;
    let journal = value(&host.facts.am_log).map(|log| log.journal.clone()).unwrap_or_default();
    let Some(process) = services.running("sharp_am") else {
        return Ok(stopped(view, host, services).details(journal));
    };
    let state = services.state("sharp_am").filter(|_| services.ufm.is_none());
    Ok(if process.is_frozen {
        fail("frozen", "sharp_am has been stopped by a signal")
            .advise(format!("If nobody is debugging it: kill -CONT {}", process.pid))
    } else if !process.is_root && services.ufm.is_none() {
        fail("not_root", "sharp_am does not run as root")
            .advise("Change the user where its service is defined.")
    } else if !process.is_stable && state.is_some_and(|state| state.restarts >= CRASH_LOOP) {
        fail("crash_loop", "sharp_am keeps dying, and systemd keeps restarting it").details(journal)
    } else if !process.is_stable {
        unknown("sharp_am has only just started, and may still die")
    } else if state.is_some_and(|state| state.enablement == "disabled") {
        warn("not_enabled", "sharp_am is running, but will not start after a reboot")
            .advise("systemctl enable sharp_am")
    } else {
        pass("sharp_am is running")
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.ufm.services).processes[1].is_frozen = true),
        (Pass, |s| fact!(s.ufm.services).processes[1].is_root = false),
        (Fail, |s| {
            fact!(s.ufm.services).processes[1].is_root = false;
            fact!(s.ufm.services).ufm = None;
        }),
    ]
};
