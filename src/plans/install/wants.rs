//! What a host should get.

use super::order::{Order, SHARP_AM, Want};
use super::task::{manager, skipped};
use crate::assets;
use crate::assets::{Fit, NCCL_TESTS, NVIDIA_DRIVER};
use crate::checks::shortfall::belongs_to_the_host;
use crate::checks::{Host, View};
use crate::inventory::Role;
use crate::plans::ending::Cause;
use crate::plans::ending::read;
use crate::plans::{Ending, Outcome};

/// Why a host is left alone, whatever it has.
fn check_role(view: &View, host: &Host, order: &Order) -> Result<(), Ending> {
    if let Some(Err(failure)) = &host.link {
        return Err(Ending::new(Outcome::Unknown, "unreached", failure.summary()));
    }
    let is_for_managers = order.wants.iter().filter(|want| !want.is_removal()).any(|want| {
        want.recipe == SHARP_AM
            || assets::get().recipe.get(&want.recipe).is_some_and(|recipe| recipe.management_only)
    });
    let is_named = order.is_named || view.survey.fleet.named.contains(&host.name);
    match host.role() {
        role if !role.has_shell() => Err(skipped(role.word(), "it has no package manager")),
        Role::Management if !is_named => Err(skipped(
            "management",
            "a management host is changed only when -w names it, or it is marked",
        )),
        Role::Compute | Role::Login if is_for_managers => Err(skipped(
            "not_management",
            "this goes on management hosts only; name one with both -w and --management, or in \
             the console mark it with Space",
        )),
        _ => Ok(()),
    }
}

/// How much of the fleet file is wanted.
#[derive(Clone, Copy)]
pub enum Extent {
    /// What `verify` faults, and a recipe can mend.
    Shortfalls,
    /// Also what the host has today, and may need again.
    Everything,
}

fn of_the_fleet_file(view: &View, host: &Host, extent: Extent) -> Result<Vec<Want>, Ending> {
    if host.role() != Role::Compute {
        return Ok(Vec::new());
    }
    read(&host.facts.packages)?;
    read(&host.facts.libraries)?;
    let named: Vec<_> = match extent {
        Extent::Shortfalls => {
            view.shortfalls(host).into_iter().map(|each| (each.recipe, each.wanted)).collect()
        }
        Extent::Everything => {
            let versions = view.survey.expected(host).versions.iter();
            versions.map(|(name, wanted)| (view.recipe_named(host, name), wanted)).collect()
        }
    };
    let mut wants: Vec<_> = named
        .into_iter()
        .filter_map(|(recipe, wanted)| Some(Want::new(recipe?, wanted.clone())))
        .collect();
    wants.dedup_by(|left, right| left.recipe == right.recipe);
    Ok(wants)
}

/// What Google's guide puts before gIB.
fn before_gib(view: &View, host: &Host, order: &Order) -> Result<Vec<&'static str>, Ending> {
    let packages = read(&host.facts.packages)?;
    let libraries = read(&host.facts.libraries)?;
    manager(host)?;
    let is_unpackaged = packages.gib().is_none() && packages.unfinished.is_empty();
    if let Some(folder) = &libraries.gib_folder
        && is_unpackaged
        && !order.options.overwrite
    {
        let why = format!("the gIB in {folder} came without a package; --overwrite replaces it");
        return Err(skipped(Cause::Unpackaged.into(), why));
    }
    // Loose files are taken for all that is meant.
    let family = view.survey.family(host).filter(|_| order.stock.is_none() || order.has_a_bundle());
    let needs_userspace = family.is_some_and(|family| family.needs_doca_userspace);
    let has_a_kernel = !view.survey.fleet.is_an_image && !read(&host.facts.system)?.is_container;
    let lacks_driver = !host.has_ports() && libraries.ofed.is_none() && !libraries.has_mlx5;
    let needs_driver = family.is_some() && has_a_kernel && lacks_driver;
    let first = [
        ("nccl", needs_userspace && packages.nccl().is_some()),
        ("doca-ofed-userspace", needs_userspace),
        ("doca-ofed", needs_driver),
    ];
    Ok(first.into_iter().filter_map(|(recipe, is_needed)| is_needed.then_some(recipe)).collect())
}

fn is_always_held(recipe: &str) -> bool {
    assets::get().recipe.get(recipe).is_some_and(|recipe| recipe.held)
}

/// What must move with the driver: all that the hardware needs, or that the host has.
fn with_the_driver(host: &Host) -> Vec<Want> {
    let followers =
        assets::get().recipe.iter().filter(|(_, recipe)| recipe.fit == Fit::SameVersion);
    let needed =
        followers.filter(|(name, _)| host.suits(name) || host.recipe_version(name).is_some());
    needed.map(|(name, _)| Want { owns_its_hold: true, ..Want::latest(name) }).collect()
}

fn implied(host: &Host, wants: &[Want]) -> Vec<Want> {
    let is_wanted = |recipe| wants.iter().any(|want| want.recipe == recipe && !want.is_removal());
    let mut implied = Vec::new();
    if is_wanted(NVIDIA_DRIVER) {
        implied.extend(with_the_driver(host));
    }
    if is_wanted(NCCL_TESTS) {
        implied.extend(super::nccl_tests::prerequisites(host, wants));
    }
    implied.retain(|more| wants.iter().all(|want| want.recipe != more.recipe));
    implied
}

fn with_its_hold(view: &View, host: &Host, mut want: Want) -> Want {
    let versions = view.survey.expected(host).versions.iter();
    let mut stated =
        versions.filter(|(name, _)| view.recipe_named(host, name) == Some(&want.recipe));
    let is_stated = stated.any(|(_, wanted)| *wanted == want.version);
    let is_held =
        is_always_held(&want.recipe) || view.held_recipes(host).contains(&want.recipe.as_str());
    want.owns_its_hold = is_stated && is_held;
    want
}

/// What a host should get, or why it is left alone.
pub fn wants(view: &View, host: &Host, order: &Order, extent: Extent) -> Result<Vec<Want>, Ending> {
    check_role(view, host, order)?;
    let mut wants = order.wants.clone();
    if order.is_of_the_fleet_file() {
        wants = of_the_fleet_file(view, host, extent)?;
    }
    let misplaced =
        wants.iter().find(|want| belongs_to_the_host(&want.recipe) && !want.is_removal());
    if let Some(Want { recipe, .. }) = misplaced.filter(|_| view.survey.fleet.is_an_image) {
        let why = format!("{recipe} belongs on the host, and not in an image");
        return Err(Ending::new(Outcome::Failed, "unsupported", why));
    }
    if wants.iter().any(|want| want.recipe.contains("gib") && !want.is_removal()) {
        let stated = &view.survey.expected(host).versions;
        let is_settled = |recipe: &str| order.is_of_the_fleet_file() && stated.contains_key(recipe);
        for recipe in before_gib(view, host, order)? {
            if !is_settled(recipe) && wants.iter().all(|want| want.recipe != recipe) {
                wants.push(Want::latest(recipe));
            }
        }
    }
    if order.is_of_the_fleet_file() || wants.len() > 1 {
        wants.retain(|want| want.is_removal() || host.suits(&want.recipe));
    }
    let implied = implied(host, &wants);
    Ok(wants.into_iter().map(|want| with_its_hold(view, host, want)).chain(implied).collect())
}

/// The packages that are to be held once the host has what it wants.
pub fn holds(view: &View, host: &Host, order: &Order, wants: &[Want]) -> Vec<String> {
    let by_flag = if order.is_of_the_fleet_file() { wants } else { &order.wants };
    let by_flag = by_flag.iter().filter(|_| order.options.hold).map(|want| want.recipe.as_str());
    let by_file = view.held_recipes(host).into_iter().filter(|recipe| {
        host.role() == Role::Compute
            && (order.is_of_the_fleet_file() || wants.iter().any(|want| want.recipe == *recipe))
    });
    let mut names = Vec::new();
    let always =
        wants.iter().map(|want| want.recipe.as_str()).filter(|recipe| is_always_held(recipe));
    for recipe in by_flag.chain(by_file).chain(always) {
        match wants.iter().find(|want| want.recipe == recipe) {
            Some(want) if want.is_removal() => {}
            Some(want) => {
                let task = super::task::Task::new(host, want, order);
                names.extend(task.iter().flat_map(|task| task.members()));
            }
            None => names.extend(host.unheld(recipe)),
        }
    }
    names
}
