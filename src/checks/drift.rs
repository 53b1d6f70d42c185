//! Hosts that differ from their peers or from the fleet file.

use super::finding::*;
use super::survey::ATTRIBUTES;
use super::{Check, Host, Judge, PRACTICE, Verdicts, View};
use crate::assets;
use crate::base::version;

const FACTS: &[&str] = &["system", "gpus", "libraries", "packages"];

pub const CHECKS: &[Check] = &[
    Check::new(
        "host.drift",
        FACTS,
        Judge::Fleet(drift),
        PRACTICE,
        "OS, kernel, GPU, driver, OFED, HPC-X and firmware are the majority's, unless the fleet file states them.",
    ),
    Check::new(
        "host.expected",
        FACTS,
        Judge::Fleet(expected),
        PRACTICE,
        "Each version in the fleet file's `[expect.versions]` is met.",
    )
    .remedy("installs it, where a recipe can"),
    Check::new(
        "nccl.drift",
        &["libraries", "packages"],
        Judge::Host(nccl),
        PRACTICE,
        "Every host has the same NCCL: ranks of different versions cannot connect.",
    )
    .remedy("installs the fleet's version"),
    Check::new(
        "sharp.drift",
        &["libraries"],
        Judge::Host(sharp),
        PRACTICE,
        "Every host has the same SHARP library.",
    )
    .infiniband()
    .step(5)
    .remedy("installs the fleet's version"),
];

fn all_read(host: &Host) -> Judged<()> {
    let facts = &host.facts;
    need(&facts.system)
        .and(need(&facts.gpus))
        .and(need(&facts.libraries))
        .and(need(&facts.packages))
        .map(drop)
}

/// One verdict for each way in which a host differs, or a pass.
fn differences(view: &View, good: &str, judge: impl Fn(&Host) -> Vec<Verdict>) -> Verdicts {
    let verdicts = |host: &Host| match all_read(host).map(|()| judge(host)) {
        Ok(found) if found.is_empty() => vec![Ok(pass(good))],
        Ok(found) => found.into_iter().map(Ok).collect(),
        Err(gap) => vec![Err(gap)],
    };
    view.compute
        .iter()
        .flat_map(|host| verdicts(host).into_iter().map(|judged| (host.name.clone(), judged)))
        .collect()
}

fn drift(view: &View) -> Verdicts {
    let stated = &view.survey.fleet.expected.versions;
    let names = ATTRIBUTES
        .iter()
        .filter(|name| !["nccl", "gib", "sharp"].contains(name) && !stated.contains_key(**name));
    if let [alone] = view.compute[..] {
        return vec![(alone.name.clone(), Err(Gap::Skip("it has no peer to be compared with")))];
    }
    differences(view, "like its peers", |host| {
        let differing = names.clone().filter_map(|name| {
            let (found, usual) = (host.attribute(name)?, view.usual.get(name)?);
            (found != *usual).then(|| warn(format!("{name} is {found}; most hosts have {usual}")))
        });
        differing.collect()
    })
}

fn expected(view: &View) -> Verdicts {
    let versions = &view.survey.fleet.expected.versions;
    if versions.is_empty() {
        return Vec::new();
    }
    differences(view, "as the fleet file expects", |host| {
        let unmet = versions.iter().filter_map(|(name, wanted)| {
            let found = host.attribute(name);
            // These have checks of their own once they are installed.
            let is_judged_elsewhere = ["nccl", "sharp"].contains(&name.as_str()) && found.is_some();
            let is_met = found
                .as_ref()
                .is_some_and(|found| wanted == "latest" || version::meets(found, wanted));
            let recipe = if name == "gib" { "nccl-gib" } else { name };
            let fix =
                assets::get().recipe.contains_key(recipe).then(|| install(recipe, Some(wanted)));
            (!is_met && !is_judged_elsewhere).then(|| {
                fail(format!(
                    "{name} is {}; the fleet file expects {wanted}",
                    found.as_deref().unwrap_or("missing")
                ))
                .fix(fix)
            })
        });
        unmet.collect()
    })
}

fn against_fleet(
    view: &View,
    host: &Host,
    attribute: &str,
    title: &str,
    is_packaged: bool,
) -> Judged {
    let found = host.attribute(attribute).ok_or(Gap::Skip("no version to compare"))?;
    Ok(
        match view.wanted(attribute).filter(|wanted| {
            *wanted != "latest" && !version::meets(&found, version::upstream(wanted))
        }) {
            Some(wanted) => fail(format!("{title} is {found}, but the fleet's is {wanted}"))
                .fix(is_packaged.then(|| install(attribute, Some(wanted)))),
            None => pass(format!("{title} {found} throughout")),
        },
    )
}

fn nccl(view: &View, host: &Host) -> Judged {
    let (packages, _) = (need(&host.facts.packages)?, need(&host.facts.libraries)?);
    only_if(
        !packages.installed.contains_key("nccl-gib"),
        "NCCL comes with gIB, and moves with it",
    )?;
    against_fleet(view, host, "nccl", "NCCL", packages.nccl().is_some())
}

fn sharp(view: &View, host: &Host) -> Judged {
    let (packages, libraries) = (need(&host.facts.packages)?, need(&host.facts.libraries)?);
    let is_packaged = packages.installed.contains_key("sharp")
        && libraries.usable_sharp().is_some_and(|sharp| sharp.hpcx.is_none());
    against_fleet(view, host, "sharp", "SHARP", is_packaged)
}
