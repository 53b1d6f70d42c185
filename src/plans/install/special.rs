//! Two recipes that are not packages: HPC-X's tarball, and `sharp_am` as a service.

use super::order::{HPCX, Order, Want};
use super::task::skipped;
use super::{source, supply};
use crate::assets;
use crate::base::{Requirement, re, version};
use crate::checks::nccl::cuda::driver_runs;
use crate::checks::{Host, Site, Survey};
use crate::facts::capture;
use crate::inventory::Fleet;
use crate::plans::ending::read;
use crate::plans::ops::{Op, Service};
use crate::plans::{Ending, Outcome, Work, environment};
use crate::stock::is_tarball;

/// The vendor's address for the tarball that suits a host.
fn tarball_url(host: &Host, release: &str) -> Result<String, Ending> {
    let system = read(&host.facts.system)?;
    let libraries = read(&host.facts.libraries)?;
    super::task::manager(host)?;
    let has_choice = version::at_least(release, "2.24");
    let cuda = if has_choice
        && host.attribute("driver").is_some_and(|driver| driver_runs(&driver, "13") == Some(true))
    {
        "13"
    } else {
        "12"
    };
    let ofed = match libraries.ofed {
        None => "inbox",
        Some(_) if version::at_least(release, "2.21") => "doca_ofed",
        Some(_) => "mlnx_ofed",
    };
    let url = source::fill(&assets::get().tarball[HPCX].url, system, None)
        .replace("{folder}", if has_choice { "_cuda{cuda}" } else { "" });
    Ok(url.replace("{version}", release).replace("{ofed}", ofed).replace("{cuda}", cuda))
}

/// The name of the tarball for a host, and what brings it there. That needs a checksum, which a host
/// that has it unpacked can do without.
pub fn tarball(
    fleet: &Fleet,
    host: &Host,
    want: &Want,
    order: &Order,
) -> Result<(String, Result<Op, Ending>), Ending> {
    let tarball = &assets::get().tarball[HPCX];
    let options = &order.options;
    let release = match &want.version {
        Requirement::Exactly(release) => release,
        _ => &tarball.version,
    };
    let url = tarball_url(host, release)?;
    let usual = url.rsplit('/').next().unwrap_or_default().to_owned();

    let shelf = order.stock.as_ref().map(|stock| supply::shelf(stock, host)).transpose()?;
    let mut local = shelf.map(|shelf| shelf.tarballs).unwrap_or_default();
    local.retain(|file| !file.name.starts_with(assets::NCCL_TESTS));
    let (name, fetch) = match (&local[..], options.repo.as_deref()) {
        ([], _) if order.stock.is_some() => {
            return Err(Ending::new(Outcome::Failed, "not_found", "--from holds no tarball"));
        }
        ([], mirror) => {
            let url = mirror.map_or(url, |mirror| {
                if is_tarball(mirror) {
                    mirror.into()
                } else {
                    format!("{}/{usual}", mirror.trim_end_matches('/'))
                }
            });
            let name = url.rsplit('/').next().unwrap_or_default().to_owned();
            let missing = Ending::new(
                Outcome::Failed,
                "checksum",
                format!("no checksum is known for {name}; give the vendor's with --sha256"),
            );
            let sha256 = fleet
                .checksums
                .get(&name)
                .or(options.sha256.as_ref())
                .or(tarball.sha256.get(&name))
                .map(|sum| sum.to_lowercase())
                .ok_or(missing);
            (name.clone(), sha256.map(|sha256| Op::Download { url, name, sha256 }))
        }
        (files, _) => {
            let file = files.iter().find(|file| files.len() == 1 || file.name == usual).ok_or(
                Ending::new(Outcome::Failed, "not_found", format!("--from has no {usual}")),
            )?;
            (file.name.clone(), Ok(supply::upload(file)))
        }
    };
    if capture(re!(r"hpcx-v(\d+(?:\.\d+)+)"), &name)
        .is_some_and(|named| !want.version.is_met_by(named))
    {
        return Err(Ending::new(
            Outcome::Failed,
            "not_found",
            format!("{name} is not HPC-X {}", want.version),
        ));
    }
    let arch = &read(&host.facts.system)?.arch;
    if ["x86_64", "aarch64"].iter().any(|other| other != arch && name.contains(other)) {
        return Err(Ending::new(
            Outcome::Failed,
            "unsupported",
            format!("{name} is not for {arch}"),
        ));
    }
    Ok((name, fetch))
}

/// With `--shared`, only the host that `unpacks` fetches anything, and the others wait for it.
pub fn hpcx(
    fleet: &Fleet,
    host: &Host,
    want: &Want,
    order: &Order,
    unpacks: bool,
    work: &mut Work,
) -> Result<(), Ending> {
    let libraries = read(&host.facts.libraries)?;
    let tarball = &assets::get().tarball[HPCX];
    let options = &order.options;
    let mut installed = libraries.sharp.iter().filter(|sharp| {
        sharp.hpcx.as_ref().is_some_and(|found| want.is_removal() || want.version.is_met_by(found))
    });
    if want.is_removal() {
        let folders: Vec<_> =
            installed.filter_map(|sharp| sharp.folder.strip_suffix("/sharp")).collect();
        work.ops.extend(
            folders
                .iter()
                .filter(|_| unpacks)
                .map(|&folder| Op::RemoveUnpacked { folder: folder.into() }),
        );
        let in_use = libraries.sharp.first().and_then(|sharp| sharp.folder.strip_suffix("/sharp"));
        if in_use.is_some_and(|folder| folders.contains(&folder)) {
            work.ops.push(Op::Delete { path: environment::SHARP_PROFILE.into() });
        }
        return Ok(());
    }
    let (name, fetch) = self::tarball(fleet, host, want, order)?;
    let prefix = options.prefix.as_deref().unwrap_or(&tarball.prefix).trim_end_matches('/');
    let folder = format!("{prefix}/{}", re!(r"\.(tbz|tgz|tar|tar\.\w+)$").replace(&name, ""));
    let sharp = format!("{folder}/sharp");
    let is_there = installed.any(|found| found.folder == sharp);
    if !is_there && unpacks {
        work.ops.extend([fetch?, Op::Unpack { name, folder: folder.clone() }]);
    } else if !is_there {
        work.phase = 1;
        work.ops.push(Op::ExpectFolder { path: sharp.clone() });
    }
    if !is_there || !libraries.sharp_variable || libraries.sharp[0].folder != sharp {
        let mut profile = Work::default();
        environment::sharp_environment(&mut profile, &sharp, Some(&format!("{folder}/ompi")));
        if let Some(Op::Write { text, .. }) = profile.ops.first_mut() {
            *text += &format!(
                "export LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH\n",
                crate::base::text::quote(&format!("{folder}/nccl_rdma_sharp_plugin/lib"))
            );
        }
        work.ops.extend(profile.ops);
    }
    Ok(())
}

pub fn sharp_am(survey: &Survey, host: &Host, want: &Want, work: &mut Work) -> Result<(), Ending> {
    let services = read(&host.facts.services)?;
    let is_registered = services.has_unit("sharp_am");
    let is_running = host.runs("sharp_am");
    if services.ufm.is_some() {
        return Err(skipped("ufm", "UFM runs its own sharp_am"));
    } else if want.is_removal() && !is_registered {
        return Ok(());
    }
    let folder = || -> Result<String, Ending> {
        let missing = Ending::new(
            Outcome::Failed,
            "dependency",
            "SHARP is not on this host; install the sharp or hpcx recipe first",
        );
        Ok(read(&host.facts.libraries)?.usable_sharp().ok_or(missing)?.folder.clone())
    };
    if want.is_removal() {
        work.ops.extend(is_running.then_some(Op::Stop { service: Service::SharpAm }));
        work.ops.push(Op::RegisterAm { folder: folder()?, on: false });
        return Ok(());
    }
    if host.has_gpus()
        || Site::of(survey, host).master.is_none_or(|master| master.name != host.name)
    {
        return Err(skipped(
            "not_master",
            "sharp_am goes only on the master subnet manager's host, and never on one with GPUs",
        ));
    }
    if !is_registered {
        work.ops.push(Op::RegisterAm { folder: folder()?, on: true });
    }
    work.ops.extend((!is_running).then_some(Op::Revive { service: Service::SharpAm }));
    Ok(())
}

/// The warning for a recipe that brings SHARP to a host that has it from the other source.
pub fn second_sharp(host: &Host, recipe: &str) -> Option<String> {
    let installs = &crate::facts::value(&host.facts.libraries)?.sharp;
    let other = match recipe {
        HPCX => installs.iter().find(|sharp| sharp.hpcx.is_none()).map(|_| "sharp"),
        "sharp" => installs.iter().find(|sharp| sharp.hpcx.is_some()).map(|_| HPCX),
        _ => None,
    }?;
    Some(format!(
        "The {other} recipe has brought SHARP already. A job that mixes two versions fails, so uninstall one of them."
    ))
}
