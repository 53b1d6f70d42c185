//! `host.memlock`

use crate::inventory::Role;
use crate::checks::check::Check;
use crate::checks::check::Judge;
use crate::checks::check::NCCL_GUIDE;
use crate::checks::check::Observations;
use crate::checks::gap::Judged;
use crate::checks::gap::need;
use crate::checks::gap::only_if;
use crate::checks::rail::ports::has_ports;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::fail;
use crate::model::verdict::pass;
use crate::model::verdict::warn;

pub const CHECK: Check = Check::new("host.memlock", &["system", "services"], Judge::Fleet(judge), NCCL_GUIDE, "Locked memory is unlimited: for logins and slurmd on compute hosts, and on a login host \
     whose limit Slurm hands on to jobs.")
    .remedy("adds a file to /etc/security/limits.d");

fn judge(view: &View) -> Judged<Observations> {
    let logins = view.survey.of_role(Role::Login).filter(|host| host.is_reached());
Ok(view.compute
        .iter()
        .copied()
        .chain(logins)
        .map(|host| (host.subject(), memlock(host)))
        .collect())
}

fn memlock(host: &Host) -> Judged {
    let system = need(&host.facts.system)?;
    match host.role() {
        Role::Login => {
            only_if(system.hands_on_memlock, "Slurm does not hand this host's limit on to jobs")?
        }
        _ => only_if(has_ports(host)?, "no RDMA port")?,
    }
    Ok(match need(&host.facts.services)?.running("slurmd") {
        Some(slurmd) if slurmd.memlock != "unlimited" => {
            fail("slurmd", "slurmd cannot lock unlimited memory, and its jobs inherit that")
                .advise("Set LimitMEMLOCK=infinity in slurmd's unit and restart it.")
        }
        _ if system.memlock == "unlimited" => pass("locked memory is unlimited"),
        _ if system.memlock_configured => pass("locked memory is unlimited for new logins"),
        _ => warn("limited", format!("locked memory is limited to {} KiB", system.memlock)).fix(Fix::named("memlock")),
    })
}



#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

&[(Warn, |s| fact!(s.system).memlock = "64".into()), (Fail, |s| fact!(s.services).processes[0].memlock = "65536".into()), (Warn, |s| {
        s.hosts[0].stated = Some(Role::Login);
        fact!(s.ports).0.clear();
        fact!(s.system).memlock = "64".into();
        fact!(s.system).hands_on_memlock = true;
    })]
};
