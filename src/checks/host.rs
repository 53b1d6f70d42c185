//! Checks of the machine and its operating system.

use super::finding::*;
use super::{Check, GIB_GUIDE, Host, Judge, NCCL_GUIDE, PRACTICE, Verdicts, View};
use crate::base::text;
use crate::inventory::Role;
use crate::remote::Cause;

pub const CHECKS: &[Check] = &[
    Check::new("ssh.reach", &[], Judge::Fleet(reach), PRACTICE, "The host answers over SSH."),
    Check::new(
        "host.system",
        &["system"],
        Judge::Host(system),
        GIB_GUIDE,
        "It runs Debian 12+, Ubuntu 20.04+, Kali or a RHEL 9+ relative; others warn.",
    ),
    Check::new(
        "host.hardware",
        &["gpus", "ports"],
        Judge::Host(hardware),
        PRACTICE,
        "A compute host has GPUs and RDMA ports. With neither it fails; with one, it warns.",
    ),
    Check::new(
        "host.memlock",
        &["system", "services"],
        Judge::Fleet(memlocks), NCCL_GUIDE, "Locked memory is unlimited: for logins and slurmd on compute hosts, and on a login host whose limit Slurm hands on to jobs.",
    )
    .remedy("adds a file to /etc/security/limits.d"),
    Check::new(
        "host.acs",
        &["acs"],
        Judge::Host(acs),
        NCCL_GUIDE,
        "On x86 bare metal, no PCIe bridge above a GPU or adapter has ACS on.",
    ),
    Check::new("host.upgrades", &["packages"], Judge::Host(upgrades), GIB_GUIDE, "Automatic package upgrades are off.")
        .remedy("turns them off"),
    Check::new("package.state", &["packages"], Judge::Host(package_state), PRACTICE, "No package is half installed.")
        .remedy("runs dpkg --configure -a"),
    Check::new(
        "ofed.driver",
        &["libraries", "ports"],
        Judge::Host(ofed),
        GIB_GUIDE,
        "An RDMA adapter has a driver, by which it shows its ports.",
    ),
];

fn reach(view: &View) -> Verdicts {
    let judge = |host: &Host| {
        let Err(failure) = host.link.as_ref().ok_or(Gap::Pending)? else {
            return Ok(pass("reached"));
        };
        let advice = match failure.cause {
            Cause::NewKey => {
                "Review the new keys with `:trust` in the console, or with `sharpdeck trust`."
            }
            Cause::ChangedKey => {
                "If the host was reinstalled, confirm its key, then remove the old one with ssh-keygen -R."
            }
            Cause::Auth => {
                "Check the user (-l) and the key. A refused login is not repeated until you re-check."
            }
            _ => "",
        };
        Ok(unknown(failure.summary())
            .advise(advice)
            .details([format!("{}: {}", host.name, failure.detail)]))
    };
    view.survey.hosts.iter().map(|host| (host.name.clone(), judge(host))).collect()
}

fn system(_: &View, host: &Host) -> Judged {
    let system = need(&host.facts.system)?;
    Ok(match system.manager() {
        Err(reason) if system.id != "cos" => warn(reason),
        _ => pass(system.name()),
    })
}

fn hardware(_: &View, host: &Host) -> Judged {
    Ok(match (need(&host.facts.gpus)?.any(), has_ports(host)?) {
        (true, true) => pass("has GPUs and RDMA ports"),
        (true, false) => warn("has GPUs but no RDMA port"),
        (false, true) => warn("has RDMA ports but no GPU"),
        (false, false) => fail("has no GPU and no RDMA port")
            .advise("If it is not a compute host, give it a role in the fleet file or leave it out with -x."),
    })
}

fn has_ports(host: &Host) -> Judged<bool> {
    need(&host.facts.ports).map(|_| host.has_ports())
}

fn memlocks(view: &View) -> Verdicts {
    let logins = view.survey.of_role(Role::Login).filter(|host| host.is_reached());
    view.compute
        .iter()
        .copied()
        .chain(logins)
        .map(|host| (host.name.clone(), memlock(host)))
        .collect()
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
            fail("slurmd cannot lock unlimited memory, and its jobs inherit that")
                .advise("Set LimitMEMLOCK=infinity in slurmd's unit and restart it.")
        }
        _ if system.memlock == "unlimited" => pass("locked memory is unlimited"),
        _ if system.memlock_configured => pass("locked memory is unlimited for new logins"),
        _ => warn(format!("locked memory is limited to {} KiB", system.memlock)).fix(Fix::Memlock),
    })
}

fn acs(_: &View, host: &Host) -> Judged {
    only_if(!need(&host.facts.system)?.is_virtual, "a virtual machine needs ACS on")?;
    only_if(
        need(&host.facts.system)?.arch != "aarch64",
        "Grace needs ACS on at some ports; see rdma_topo",
    )?;
    only_if(need(&host.facts.gpus)?.any(), "no GPU")?;
    let bridges = &need(&host.facts.acs)?.redirecting;
    Ok(match bridges.len() {
        0 => pass("ACS is off above the GPUs and adapters"),
        _ => warn("PCIe ACS is on, which slows or blocks GPUDirect")
            .details([format!("{}: {}", host.name, bridges.join(" "))])
            .advise("Turn ACS off in the firmware settings; setpci lasts only until a reboot."),
    })
}

fn upgrades(_: &View, host: &Host) -> Judged {
    Ok(match need(&host.facts.packages)?.upgrades_itself {
        true => {
            warn("automatic upgrades are on, so versions will drift apart").fix(Fix::StopUpgrades)
        }
        false => pass("automatic upgrades are off"),
    })
}

fn package_state(_: &View, host: &Host) -> Judged {
    Ok(match &need(&host.facts.packages)?.unfinished[..] {
        [] => pass("no package is half installed"),
        names => {
            fail(format!("left half installed: {}", text::some_of(names, 3))).fix(Fix::FinishDpkg)
        }
    })
}

fn ofed(_: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    Ok(match &libraries.ofed {
        Some(name) if has_ports(host)? => pass(name),
        None if has_ports(host)? => pass("the kernel's own RDMA driver"),
        _ if !libraries.has_adapter => skip("no RDMA adapter is on the bus"),
        Some(name) => fail(format!("{name} is installed, but the adapter shows no port"))
            .advise("Reboot, so that its driver loads."),
        None => fail("an RDMA adapter is on the bus, but shows no port")
            .advise("Install the doca-ofed recipe, then reboot."),
    })
}
