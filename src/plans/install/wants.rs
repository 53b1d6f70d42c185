//! What a host should get.

use super::order;
use super::order::{Order, SHARP_AM, Want};
use super::task::{manager, skipped};
use crate::assets;
use crate::checks::{Host, Survey};
use crate::inventory::Role;
use crate::plans::ending::read;
use crate::plans::{Ending, Outcome};

/// What a host should get, in order, or why it is left alone.
pub fn wants(survey: &Survey, host: &Host, order: &Order) -> Result<Vec<Want>, Ending> {
    if let Some(Err(failure)) = &host.link {
        return Err(Ending::new(Outcome::Unknown, "unreached", failure.summary()));
    }
    let is_for_managers = order.want.as_ref().is_some_and(|want| {
        want.recipe == SHARP_AM
            || assets::get().recipe.get(&want.recipe).is_some_and(|recipe| recipe.management_only)
    });
    match host.role() {
        role if !role.has_shell() => return Err(skipped(role.word(), "it has no package manager")),
        Role::Management if !order.is_named && !survey.fleet.named.contains(&host.name) => {
            return Err(skipped(
                "management",
                "a management host is changed only when -w names it, or it is marked",
            ));
        }
        Role::Compute | Role::Login if is_for_managers && !order.remove => {
            return Err(skipped(
                "not_management",
                "this goes on management hosts only; name one with both -w and --management, or \
                 in the console mark it with Space",
            ));
        }
        _ => {}
    }
    let expected = survey.fleet.expected.versions.iter().map(|(name, version)| {
        Want::new(if name == "gib" { "nccl-gib" } else { name }, Some(version))
    });
    let mut wants: Vec<Want> = match &order.want {
        Some(want) => vec![want.clone()],
        None => expected
            .filter(|want| {
                host.role() == Role::Compute
                    && want.recipe != SHARP_AM
                    && order::recipes().any(|recipe| recipe == want.recipe)
            })
            .collect(),
    };
    if order.remove || !wants.iter().any(|want| want.recipe.contains("gib")) {
        return Ok(wants);
    }
    let packages = read(&host.facts.packages)?;
    let libraries = read(&host.facts.libraries)?;
    manager(host)?;
    if let Some(folder) = libraries.gib_folder.as_ref().filter(|_| {
        packages.gib().is_none() && packages.unfinished.is_empty() && !order.options.overwrite
    }) {
        return Err(skipped(
            "unpackaged",
            format!("the gIB in {folder} came without a package; --overwrite replaces it"),
        ));
    }
    let family = survey.family(host).filter(|_| order.files.is_empty());
    let needs_userspace = family.is_some_and(|family| family.needs_doca_userspace);
    let needs_driver =
        family.is_some() && !host.has_ports() && libraries.ofed.is_none() && !libraries.has_mlx5;
    let first = [
        ("nccl", needs_userspace && packages.nccl().is_some()),
        ("doca-ofed-userspace", needs_userspace),
        ("doca-ofed", needs_driver),
    ];
    for (recipe, _) in first.into_iter().filter(|(_, needed)| *needed) {
        if wants.iter().all(|want| want.recipe != recipe) {
            wants.push(Want::new(recipe, None));
        }
    }
    Ok(wants)
}
