//! Checks of NCCL itself.

use super::finding::*;
use super::{Check, Host, Judge, NCCL_GUIDE, PRACTICE, Platform, View};
use crate::assets;
use crate::base::version;
use crate::facts::libraries::Origin;

pub const CHECKS: &[Check] = &[
    Check::new(
        "nccl.installed",
        &["libraries", "packages"],
        Judge::Host(installed),
        PRACTICE,
        "NCCL is on the host. Its version is read from the library itself.",
    )
    .rung(1)
    .remedy("installs the fleet's version"),
    Check::new(
        "nccl.copies",
        &["libraries"],
        Judge::Host(copies),
        PRACTICE,
        "Every copy of NCCL (a package's, gIB's, pip's) has one version; otherwise it says which shadows which.",
    ),
    Check::new(
        "nccl.cuda",
        &["libraries", "gpus"],
        Judge::Host(cuda),
        "NVIDIA CUDA compatibility guide",
        "The driver can run the CUDA that NCCL was built for.",
    ),
    Check::new(
        "nccl.pair",
        &["packages"],
        Judge::Host(pair),
        "Debian's and Kali's libnccl-dev",
        "The development package has exactly the library package's version.",
    )
    .remedy("aligns the pair"),
    Check::new(
        "nccl.log",
        &["nccl.log"],
        Judge::Host(log),
        NCCL_GUIDE,
        "The newest job log named by the `nccl_log` setting shows no known fault and no fall-back to sockets.",
    ),
];

fn installed(view: &View, host: &Host) -> Judged {
    let (libraries, _) = (need(&host.facts.libraries)?, need(&host.facts.packages)?);
    Ok(match (host.nccl(), view.wanted("nccl")) {
        (Some(found), _) => pass(format!("NCCL {found}")),
        (None, _) if !libraries.nccl.is_empty() => {
            unknown("libnccl.so.2 is there, but its version could not be read")
        }
        (None, _) if !host.has_gpus() => skip("no GPU"),
        (None, Some(wanted)) if view.platform != Platform::Google => {
            fail("NCCL is not installed").fix(install("nccl", Some(wanted)))
        }
        (None, _) => warn("NCCL is not installed on the host")
            .advise("Install the nccl or nccl-gib recipe, unless every job brings its own."),
    })
}

fn copies(_: &View, host: &Host) -> Judged {
    let copies = &need(&host.facts.libraries)?.nccl;
    let first = copies.first().ok_or(Gap::Skip("no copy of NCCL"))?;
    let name = |copy: &crate::facts::libraries::Nccl| {
        format!("{} {}", copy.origin, copy.version.as_deref().unwrap_or("of unknown version"))
    };
    let details = copies.iter().map(|copy| format!("{}: {}", name(copy), copy.path));
    Ok(match copies.iter().find(|copy| copy.version != first.version) {
        None => {
            pass(format!("NCCL from {}", copies.iter().map(name).collect::<Vec<_>>().join(", ")))
        }
        Some(other) if other.origin == Origin::Python => {
            warn(format!("in Python, NCCL from {} shadows {}", name(other), name(first)))
        }
        Some(other) if other.origin == Origin::Gib && host.nccl() == other.version.as_deref() => {
            pass(format!("NCCL from {} shadows {}", name(other), name(first)))
        }
        Some(other) => warn(format!("NCCL from {} shadows {}", name(first), name(other))),
    }
    .details(details))
}

/// Whether a driver runs programs built for a CUDA release, at least with fewer features. None if the release is not in the tables.
pub fn driver_runs(driver: &str, cuda: &str) -> Option<bool> {
    assets::get()
        .cuda_floor
        .get(&version::major(cuda).to_string())
        .map(|floor| version::at_least(driver, floor))
}

fn cuda(_: &View, host: &Host) -> Judged {
    let built_for = need(&host.facts.libraries)?
        .nccl
        .iter()
        .find_map(|copy| copy.cuda.as_deref())
        .ok_or(Gap::Skip("no NCCL library names its CUDA"))?;
    let driver = need(&host.facts.gpus)?.driver.as_deref().ok_or(Gap::Skip("no GPU driver"))?;
    Ok(match driver_runs(driver, built_for) {
        Some(true) => pass(format!("the driver runs NCCL's CUDA {built_for}")),
        Some(false) => fail(format!("driver {driver} is too old for NCCL's CUDA {built_for}"))
            .advise("Upgrade the driver, or install the nccl recipe, which picks a build that suits it."),
        None => unknown(format!("CUDA {built_for} is not in the tables")),
    })
}

fn pair(_: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    let development = packages
        .version(&["libnccl-dev", "libnccl-devel"])
        .ok_or(Gap::Skip("no development package"))?;
    Ok(match packages.nccl() {
        Some(library) if library == development => pass("the library and its headers match"),
        library => fail(format!(
            "the headers are {development}, the library {}",
            library.unwrap_or("missing")
        ))
        .fix(install("nccl-dev", library)),
    })
}

fn log(view: &View, host: &Host) -> Judged {
    only_if(!view.survey.settings.nccl_log.is_empty(), "the nccl_log setting names no log")?;
    let log = need(&host.facts.nccl_log)?;
    only_if(!log.is_empty(), "no job has left a log")?;
    let (_, mut verdict) = log_verdict(log);
    verdict.details.extend(log.file.iter().map(ToString::to_string));
    Ok(verdict)
}

/// The root cause in an NCCL log, and the verdict on it.
pub fn log_verdict(log: &crate::facts::logs::nccl::NcclLog) -> (Option<&'static str>, Verdict) {
    let listed = |versions: &std::collections::BTreeMap<String, _>| {
        versions.keys().cloned().collect::<Vec<_>>().join(" and ")
    };
    let networks = log.networks();
    let problem = |fatal: bool| {
        log.problems()
            .find(|(signature, _)| signature.is_some_and(|signature| signature.warning != fatal))
    };
    let named = |(signature, sighting): (
        Option<&'static assets::Signature>,
        &crate::facts::logs::nccl::Sighting,
    )| {
        let signature = signature.expect("only problems with a signature are named");
        let verdict = Verdict::new(
            if signature.warning { Status::Warn } else { Status::Fail },
            &signature.summary,
        );
        (
            Some(signature.cause.as_str()),
            verdict.advise(&signature.fix).details(sighting.lines.clone()),
        )
    };
    let skew = "Install one version everywhere, and check which copy the job loads.";
    if log.nccl_versions.len() > 1 {
        (
            Some("version_skew"),
            fail(format!("ranks run NCCL {}", listed(&log.nccl_versions))).advise(skew),
        )
    } else if log.gib_versions.len() > 1 {
        (
            Some("version_skew"),
            fail(format!("ranks run gIB {}", listed(&log.gib_versions))).advise(skew),
        )
    } else if let Some(problem) = problem(true) {
        named(problem)
    } else if networks.values().any(|network| *network == "Socket") {
        // It costs nothing only where the whole job is known to be on one host.
        let is_one_host =
            networks.len() == 1 && (1..=log.ranks.len()).contains(&log.declared_ranks);
        let status =
            if is_one_host && log.gib_versions.is_empty() { Status::Warn } else { Status::Fail };
        (
            Some("socket_fallback"),
            Verdict::new(status, "NCCL fell back to TCP sockets").advise(
                "Check that the job sees /dev/infiniband, libibverbs and the network plugin.",
            ),
        )
    } else if let Some(problem) = problem(false) {
        named(problem)
    } else if let Some((_, sighting)) = log.problems().next() {
        (
            Some("other"),
            warn("NCCL warns of something that is not recognised").details(sighting.lines.clone()),
        )
    } else if let Some(network) = networks.values().next() {
        let is_everywhere = log.all_use(network);
        match () {
            () if !is_everywhere && networks.values().any(|other| other != network) => {
                (Some("mixed_networks"), fail("ranks use different networks"))
            }
            () if !is_everywhere => (None, unknown("some ranks never say which network they use")),
            () if !log.gib_versions.is_empty() && *network != "gIB" => {
                (Some("gib_unused"), fail(format!("gIB was loaded, but NCCL uses {network}")))
            }
            () => (
                None,
                pass(format!(
                    "NCCL uses {network}{}",
                    if log.sharp_used() == Some(true) { ", with SHARP" } else { "" }
                )),
            ),
        }
    } else {
        (
            None,
            unknown("the log never says which network NCCL uses")
                .advise("Run the job with NCCL_DEBUG=INFO."),
        )
    }
}
