//! nccl-tests, which has no package: it is built on one host of each kind, and copied to the others.

use super::order::{Order, Want};
use super::rehearsal::Planned;
use super::supply;
use crate::assets::{self, NCCL_TESTS};
use crate::base::{Requirement, group_by, version};
use crate::checks::{Host, Survey};
use crate::facts::value;
use crate::inventory::Fleet;
use crate::plans::ending::read;
use crate::plans::ops::Op;
use crate::plans::{Ending, Outcome, Work};

const FOLDER: &str = "/opt/nccl-tests";
const BUILT: &str = "nccl-tests-built.tgz";

fn release(want: &Want) -> &str {
    match &want.version {
        Requirement::Exactly(release) => release,
        _ => &assets::get().tarball[NCCL_TESTS].version,
    }
}

/// The name of the sources' tarball, and what brings it to a host.
pub fn sources(
    fleet: &Fleet,
    host: &Host,
    want: &Want,
    order: &Order,
) -> Result<(String, Op), Ending> {
    let tarball = &assets::get().tarball[NCCL_TESTS];
    let url = tarball.url.replace("{version}", release(want));
    let name = url.rsplit('/').next().unwrap_or_default().to_owned();
    if let Some(stock) = &order.stock {
        let file = supply::shelf(stock, host)?.tarballs.into_iter().find(|file| file.name == name);
        let file =
            file.ok_or(Ending::new(Outcome::Failed, "not_found", format!("--from has no {name}")))?;
        return Ok((name, supply::upload(file)));
    }
    let known =
        fleet.checksums.get(&name).or(tarball.sha256.get(&name)).or(order.options.sha256.as_ref());
    let why = format!(
        "no checksum is known for {name}; give it with --sha256, or under [checksums] in the fleet file"
    );
    let sha256 = known.ok_or(Ending::new(Outcome::Failed, "checksum", why))?.to_lowercase();
    let url = order
        .options
        .repo
        .as_ref()
        .map_or(url, |mirror| format!("{}/{name}", mirror.trim_end_matches('/')));
    Ok((name.clone(), Op::Download { url, name, sha256 }))
}

/// The recipes that the build needs, and that a host lacks.
pub fn prerequisites(host: &Host, wants: &[Want]) -> Vec<Want> {
    let has_nvcc = value(&host.facts.libraries).is_some_and(|libraries| libraries.has_nvcc);
    let lacks = |recipe| host.recipe_version(recipe).is_none();
    // The headers move the library with them, which must stay as it is, or as it is asked to be.
    let asked = wants.iter().find(|want| want.recipe == "nccl").map(|want| want.version.clone());
    let nccl = asked
        .or(host.recipe_version("nccl").map(Requirement::Exactly))
        .unwrap_or(Requirement::Latest);
    let cuda = (!has_nvcc && lacks("cuda")).then(|| Want::latest("cuda"));
    cuda.into_iter().chain(lacks("nccl-dev").then(|| Want::new("nccl-dev", nccl))).collect()
}

/// Hosts that agree on this can run one another's builds.
fn kind(host: &Host) -> impl Eq + std::hash::Hash + use<> {
    let driver_branch = host.next_driver().map(|driver| version::major(&driver));
    (["os", "arch", "hpcx", "ofed"].map(|name| host.attribute(name)), driver_branch)
}

fn has_it(host: &Host, want: &Want) -> bool {
    host.recipe_version(NCCL_TESTS).is_some_and(|found| want.version.is_met_by(&found))
}

fn work(survey: &Survey, host: &Host, builder: &Host, want: &Want, order: &Order) -> Planned {
    read(&host.facts.libraries)?;
    let removal =
        host.recipe_version(NCCL_TESTS).map(|_| Op::RemoveUnpacked { folder: FOLDER.into() });
    if want.is_removal() {
        return Ok((Work::of(removal), Vec::new()));
    }
    if has_it(host, want) {
        return Ok(Default::default());
    }
    let mut work = Work::default();
    if !has_it(builder, want) {
        let (sources, fetch) = sources(&survey.fleet, builder, want, order)?;
        if host.name == builder.name {
            work.ops.extend([
                fetch,
                Op::BuildTests { sources, version: release(want).into(), name: BUILT.into() },
            ]);
        }
    }
    if host.name != builder.name {
        work.phase = 1;
        work.ops.push(Op::Copy {
            from: builder.name.clone(),
            folder: FOLDER.into(),
            name: BUILT.into(),
        });
    }
    work.ops.extend(removal);
    work.ops.push(Op::Unpack { name: BUILT.into(), folder: FOLDER.into() });
    Ok((work, Vec::new()))
}

/// The hosts are given by their positions, and the first of each kind builds unless one has it.
pub fn plan(
    survey: &Survey,
    hosts: &[usize],
    want: &Want,
    order: &Order,
) -> Vec<(Vec<usize>, Planned)> {
    let mut planned = Vec::new();
    for (_, members) in group_by(hosts.iter().map(|&index| (kind(&survey.hosts[index]), index))) {
        let done = members.iter().find(|&&index| has_it(&survey.hosts[index], want));
        let builder = &survey.hosts[*done.unwrap_or(&members[0])];
        planned.extend(
            members.iter().map(|&index| {
                (vec![index], work(survey, &survey.hosts[index], builder, want, order))
            }),
        );
    }
    planned
}
