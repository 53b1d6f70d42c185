//! `host.memlock`

use crate::checks::check::{Check, Judge, NCCL_GUIDE, Observations};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::rail::ports::has_ports;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::inventory::Role;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Status, Verdict};

pub const CHECK: Check = Check::new(
    "host.memlock",
    &["system", "services"],
    Judge::Fleet(judge),
    NCCL_GUIDE,
    "Locked memory is unlimited: for logins and slurmd on compute hosts, and on a login host \
     whose limit Slurm hands on to jobs.",
)
.remedy("adds a file to /etc/security/limits.d, or to slurmd's unit");

fn judge(view: &View) -> Judged<Observations> {
    let logins = view.survey.of_role(Role::Login).filter(|host| host.is_reached());
    Ok(view
        .compute
        .iter()
        .copied()
        .chain(logins)
        .map(|host| (host.subject(), memlock(host)))
        .collect())
}

/// KiB. With this, not even NCCL's first buffers can be registered.
const KERNEL_DEFAULT: u64 = 64;

fn memlock(host: &Host) -> Judged {
    let system = need(&host.facts.system)?;
    match host.role() {
        Role::Login => {
            only_if(system.hands_on_memlock, "Slurm does not hand this host's limit on to jobs")?
        }
        _ => only_if(has_ports(host)?, "no RDMA port")?,
    }
    let slurmd = need(&host.facts.services)?.running("slurmd");
    if let Some(slurmd) = slurmd.filter(|slurmd| slurmd.memlock != "unlimited") {
        let verdict =
            fail("slurmd", "slurmd cannot lock unlimited memory, and its jobs inherit that");
        return Ok(match slurmd.unit.as_deref() {
            Some("slurmd") => verdict.fix(Fix::named("slurmd_memlock")),
            _ => verdict.advise("Lift the limit where slurmd is started, and restart it."),
        });
    }
    let limit = system.memlock.as_str();
    if limit == "unlimited" {
        return Ok(pass("locked memory is unlimited"));
    }
    if system.memlock_configured && system.has_new_limits {
        return Ok(pass("locked memory is unlimited for new logins"));
    }
    // Jobs that slurmd starts have its limit, not a login's.
    let stops_jobs = slurmd.is_none()
        && host.role() == Role::Compute
        && limit.parse().is_ok_and(|limit: u64| limit <= KERNEL_DEFAULT);
    let status = if stops_jobs { Status::Fail } else { Status::Warn };
    Ok(if system.memlock_configured {
        let words =
            format!("limits.conf lifts the limit on locked memory, but this login has {limit} KiB");
        Verdict::new(status, "no_effect", words)
            .advise("Logins must go through pam_limits: check UsePAM in sshd_config.")
    } else {
        Verdict::new(status, "limited", format!("locked memory is limited to {limit} KiB"))
            .fix(Fix::named("memlock"))
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.system).memlock = "64".into()),
        (Fail, |s| fact!(s.services).processes[0].memlock = "65536".into()),
        (Warn, |s| {
            s.hosts[0].stated = Some(Role::Login);
            fact!(s.ports).0.clear();
            fact!(s.system).memlock = "64".into();
            fact!(s.system).hands_on_memlock = true;
        }),
    ]
};
