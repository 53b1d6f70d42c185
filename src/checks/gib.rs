//! Checks of Google's gIB plugin.

use super::finding::*;
use super::{Check, GIB_GUIDE, Host, Judge, Platform, View};
use crate::assets;
use crate::base::version;
use crate::facts::bench::Kind;

/// From this release the plugin switches itself on, given an NCCL that loads environment plugins.
const AUTOMATIC_GIB: &str = "1.1.2";
const AUTOMATIC_NCCL: &str = "2.28.7";

const READ_THE_LOG: &str =
    "Run `sharpdeck explain` on the job's log. A container needs its own gIB.";
const NAME_THE_NCCL: &str =
    "If jobs bring their own, name its folder in the fleet file: [expect] nccl_path.";

const fn gib(
    id: &'static str,
    facts: &'static [&'static str],
    judge: fn(&View, &Host) -> Judged,
    step: u8,
    rule: &'static str,
) -> Check {
    Check::new(id, facts, Judge::Host(judge), GIB_GUIDE, rule).on(Platform::Google).step(step)
}

pub const CHECKS: &[Check] = &[
    gib(
        "gib.rdma",
        &["ports", "libraries", "gpus"],
        rdma,
        1,
        "The GPU and RDMA drivers are loaded and every RDMA port is active.",
    )
    .remedy("installs doca-ofed on a standard image"),
    gib("gib.userspace", &["packages"], userspace, 1, "A4X Max has DOCA's userspace libraries.")
        .remedy("installs doca-ofed-userspace"),
    gib(
        "gib.installed",
        &["packages", "libraries"],
        installed,
        2,
        "gIB is there, from a package or from Google's installer.",
    )
    .rung(1)
    .remedy("installs nccl-gib"),
    gib(
        "gib.compatible",
        &["packages", "libraries", "gpus"],
        compatible,
        2,
        "NCCL and the driver are within what this gIB release supports on this machine type.",
    ),
    gib("gib.version", &["packages", "libraries"], same_version, 3, "Every host has the same gIB.")
        .remedy("installs the fleet's version"),
    gib(
        "gib.enabled",
        &["libraries"],
        enabled,
        4,
        "Before 1.1.2, or with an NCCL before 2.28.7, set_nccl_env.sh is sourced and gIB is on the library path.",
    )
    .remedy("adds both"),
    gib(
        "gib.used",
        &["nccl.log", "all_reduce_perf"],
        used,
        5,
        "Every rank of `bench` says `Using network gIB`; or the host's own do, in a job's log of the gIB that it has now.",
    )
    .rung(5),
];

fn rdma(view: &View, host: &Host) -> Judged {
    need(&host.facts.ports)?;
    let libraries = need(&host.facts.libraries)?;
    let ports: Vec<_> = host.ports().collect();
    let active = ports.iter().filter(|port| port.is_active()).count();
    let wanted =
        view.survey.family(host).and_then(|family| family.nics).unwrap_or(view.usual_rails).max(1);
    Ok(match () {
        () if need(&host.facts.gpus)?.driver.is_none() => fail("no GPU driver is loaded"),
        () if ports.is_empty() && libraries.ofed.is_some() => {
            fail("DOCA-OFED is installed but shows no port")
                .advise("Reboot, so that its driver loads.")
        }
        () if ports.is_empty() => {
            fail("no RDMA driver: this is a standard image").fix(install("doca-ofed", None))
        }
        () if active < wanted => fail(format!("{active} of {wanted} RDMA ports are active")),
        () => pass(format!("{active} RDMA ports are active")),
    })
}

fn userspace(view: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    only_if(
        view.survey.family(host).is_some_and(|family| family.needs_doca_userspace),
        "only A4X Max needs them",
    )?;
    Ok(match packages.version(&["doca-ofed-userspace", "doca-ofed"]) {
        Some(found) => pass(format!("DOCA userspace {}", version::upstream(found))),
        None => {
            fail("DOCA's userspace libraries are missing").fix(install("doca-ofed-userspace", None))
        }
    })
}

fn installed(view: &View, host: &Host) -> Judged {
    let (packages, libraries) = (need(&host.facts.packages)?, need(&host.facts.libraries)?);
    Ok(match (packages.gib(), &libraries.gib_folder) {
        (Some(_), _) => pass("gIB is installed"),
        (None, Some(folder)) => pass(format!("gIB is in {folder}, without a package")),
        (None, None) => fail("gIB is not installed").fix(install("nccl-gib", view.wanted("gib"))),
    })
}

fn release(host: &Host) -> Judged<&str> {
    let (_, libraries) = (need(&host.facts.packages)?, need(&host.facts.libraries)?);
    host.gib().ok_or(if libraries.gib_folder.is_some() {
        Gap::Unknown("gIB's version could not be read".into())
    } else {
        Gap::Skip("gIB is not installed")
    })
}

fn compatible(view: &View, host: &Host) -> Judged {
    let (gib, family) =
        (release(host)?, view.survey.family(host).map_or("", |family| &family.name));
    let mut rows =
        assets::get().gib.iter().filter(|row| row.platforms.iter().any(|name| name == family));
    let Some(row) = rows.find(|row| version::at_least(gib, &row.version)) else {
        return Ok(warn(format!("gIB {gib} is not listed for this machine type")));
    };
    let is_outside = |nccl: &&str| {
        !version::at_least(nccl, &row.nccl)
            || row
                .nccl_max
                .as_ref()
                .is_some_and(|most| !version::at_least(most, &version::truncate(nccl, 2)))
    };
    Ok(match (host.nccl().filter(is_outside), need(&host.facts.gpus)?.driver.as_deref()) {
        (Some(nccl), _) => fail(format!("gIB {gib} does not support NCCL {nccl}")).advise(format!(
            "It needs NCCL {} {}.",
            row.nccl,
            row.nccl_max.as_ref().map_or("or later".into(), |most| format!("to {most}"))
        )),
        (_, Some(driver)) if !version::at_least(driver, &row.driver) => {
            fail(format!("gIB {gib} needs driver {}, not {driver}", row.driver))
        }
        _ if host.nccl().is_none() => {
            unknown("no NCCL was found to hold against gIB").advise(NAME_THE_NCCL)
        }
        (_, Some(_)) => pass("NCCL and the driver suit gIB"),
        (_, None) => unknown("the driver's version could not be read"),
    })
}

fn same_version(view: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let packages = need(&host.facts.packages)?;
    let recipe = ["nccl-gib", "nccl-gib-plugins"]
        .into_iter()
        .find(|name| packages.installed.contains_key(*name));
    let stated = recipe
        .and_then(|recipe| view.survey.fleet.expected.versions.get(recipe))
        .map(String::as_str);
    Ok(
        match stated
            .or(view.wanted("gib"))
            .filter(|wanted| !version::meets(gib, version::upstream(wanted)))
        {
            Some(wanted) => fail(format!("gIB is {gib}, but the fleet's is {wanted}"))
                .fix(recipe.map(|recipe| install(recipe, Some(wanted)))),
            None => pass(format!("gIB {gib}")),
        },
    )
}

pub fn switches_itself_on(gib: &str, nccl: Option<&str>) -> bool {
    version::at_least(gib, AUTOMATIC_GIB)
        && nccl.is_none_or(|nccl| version::at_least(nccl, AUTOMATIC_NCCL))
}

fn enabled(_: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let libraries = need(&host.facts.libraries)?;
    // Google's packages put the plugin where the loader looks; its installer only copies a folder.
    let is_found = need(&host.facts.packages)?.gib().is_some() || libraries.loader_has_plugin;
    let is_automatic = is_found && switches_itself_on(gib, host.nccl());
    Ok(match (libraries.gib_script_sourced, libraries.gib_on_library_path) {
        _ if is_automatic && host.nccl().is_some() => pass("gIB switches itself on"),
        (true, true) => pass("its script is sourced and its folder is on the library path"),
        _ if is_automatic => unknown(format!(
            "gIB switches itself on from NCCL {AUTOMATIC_NCCL}, but no NCCL was found"
        ))
        .advise(NAME_THE_NCCL),
        (false, _) => fail("gIB is off: set_nccl_env.sh is not sourced").fix(Fix::GibEnvironment),
        (_, false) => {
            fail("gIB is off: its folder is not on the library path").fix(Fix::GibEnvironment)
        }
    })
}

/// A log speaks only for the hosts that it names, and for the gIB that they had then.
fn used_in_log(host: &Host) -> Judged {
    let log = need(&host.facts.nccl_log)?;
    if log.is_empty() {
        return Ok(unknown("no job has left a log"));
    }
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let names = [short(&host.name), short(&need(&host.facts.system)?.hostname)];
    let is_own = |name: &str| names.contains(&short(name));
    let own_ranks = log.ranks.iter().filter(|((name, _), _)| is_own(name));
    let networks = own_ranks.filter_map(|(_, rank)| rank.network.as_deref());
    let network = networks.max_by_key(|network| *network != "gIB");
    let logged = log.gib_versions.iter().find(|(_, hosts)| hosts.iter().any(|name| is_own(name)));
    let other_release =
        logged.map(|(release, _)| release).filter(|release| Some(release.as_str()) != host.gib());
    let verdict = match (network, other_release) {
        (None, _) => {
            unknown("not proven: the newest log does not say which network this host used")
        }
        (_, Some(release)) => unknown(format!("not proven: the newest log is of gIB {release}")),
        _ if log.file.as_ref().is_some_and(|file| file.predates_gib) => {
            unknown("not proven: the newest log is older than this gIB")
        }
        (Some("gIB"), _) => pass("its ranks use gIB"),
        (Some(other), _) => {
            fail(format!("its ranks say `Using network {other}`, not gIB")).advise(READ_THE_LOG)
        }
    };
    Ok(verdict.details(log.file.iter().map(ToString::to_string)))
}

fn used(view: &View, host: &Host) -> Judged {
    let across = view
        .survey
        .trials
        .iter()
        .rfind(|trial| trial.kind == Kind::Fleet && trial.hosts.contains(&host.name));
    let Some(trial) = across else {
        let is_named = !view.survey.settings.nccl_log.is_empty();
        only_if(is_named, "not proven: run bench, or name a job's log in the nccl_log setting")?;
        return used_in_log(host);
    };
    Ok(match trial.network.as_deref() {
        None => unknown("in bench, not every rank said which network it uses"),
        Some("gIB") => pass("every rank uses gIB"),
        Some(_) => fail("not every rank says `Using network gIB`").advise(READ_THE_LOG),
    })
}
