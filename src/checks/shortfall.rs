//! Where a host falls short of the fleet file. `verify` reports these, and `install` mends them.

use wildmatch::WildMatch;

use super::target::Host;
use super::view::View;
use crate::assets;
use crate::base::Requirement;
use crate::facts::packages::GIB_FLAVOURS;
use crate::facts::value;

/// The fleet file's name for gIB in either flavour.
pub const GIB: &str = "gib";

pub struct Shortfall<'a> {
    pub name: &'a str,
    pub wanted: &'a Requirement,
    pub found: Option<String>,
    /// The recipe that mends it.
    pub recipe: Option<&'a str>,
}

/// A container gets it from its host, so no image has it.
pub fn belongs_to_the_host(name: &str) -> bool {
    ["kernel", "gpu", "driver", "firmware"].contains(&name)
        || assets::get()
            .recipe
            .get(name)
            .is_some_and(|recipe| recipe.driver || recipe.only_on.is_some())
}

impl<'a> View<'a> {
    /// A host keeps its flavour. One without gIB gets its peers'.
    pub fn gib_recipe(&self, host: &Host) -> &'static str {
        let flavour = |host: &Host| value(&host.facts.packages)?.gib_flavour();
        let stated = &self.survey.expected(host).versions;
        let named = GIB_FLAVOURS
            .into_iter()
            .find(|name| stated.get(*name).is_some_and(|wanted| *wanted != Requirement::Absent));
        flavour(host).or(named).or(self.peers(host).gib_flavour).unwrap_or(GIB_FLAVOURS[0])
    }

    /// The recipe behind a name of the fleet file.
    pub fn recipe_named<'n>(&self, host: &Host, name: &'n str) -> Option<&'n str> {
        if name == GIB {
            return Some(self.gib_recipe(host));
        }
        let assets = assets::get();
        (assets.recipe.contains_key(name) || assets.tarball.contains_key(name)).then_some(name)
    }

    fn shortfall(
        &self,
        host: &Host,
        name: &'a str,
        wanted: &'a Requirement,
    ) -> Option<Shortfall<'a>> {
        let recipe = self.recipe_named(host, name);
        let packaged = recipe.and_then(|recipe| host.recipe_version(recipe));
        let in_use = host.attribute(name);
        if *wanted == Requirement::Absent {
            // A library that came with something else is not the recipe's to remove.
            let found = if recipe.is_some() { packaged } else { in_use };
            return found.is_some().then_some(Shortfall { name, wanted, found, recipe });
        }
        let is_met = in_use.as_ref().is_some_and(|found| {
            let lacks_revision = packaged.as_ref().is_some_and(|packaged| packaged != found);
            wanted.is_met_by(found) || (lacks_revision && wanted.upstream().is_met_by(found))
        });
        let moves_with_gib =
            name == "nccl" && in_use.is_some() && host.recipe_version("nccl-gib").is_some();
        if is_met || moves_with_gib || !host.suits(name) {
            return None;
        }
        let is_the_sites_own = in_use.is_some() && packaged.is_none() && name != GIB;
        Some(Shortfall {
            name,
            wanted,
            found: in_use,
            recipe: recipe.filter(|_| !is_the_sites_own),
        })
    }

    /// The host must have been read.
    pub fn shortfalls(&self, host: &Host) -> Vec<Shortfall<'a>> {
        let versions = &self.survey.expected(host).versions;
        let is_an_image = self.survey.fleet.is_an_image;
        let due = versions.iter().filter(|(name, _)| !is_an_image || !belongs_to_the_host(name));
        due.filter_map(|(name, wanted)| self.shortfall(host, name, wanted)).collect()
    }

    /// The recipes that the fleet file holds on a host.
    pub fn held_recipes(&self, host: &Host) -> Vec<&'a str> {
        let names = self.survey.expected(host).held().iter();
        names.filter_map(|name| self.recipe_named(host, name)).collect()
    }
}

impl Host {
    /// On dnf, a hold may be a pattern.
    pub fn holds(&self, package: &str) -> bool {
        let held = value(&self.facts.packages).map_or(&[][..], |packages| &packages.held);
        held.iter().any(|hold| WildMatch::new(hold).matches(package))
    }

    /// The installed packages of a recipe that are not held.
    pub fn unheld(&self, recipe: &str) -> Vec<String> {
        let Some(packages) = value(&self.facts.packages) else { return Vec::new() };
        let members =
            assets::get().recipe.get(recipe).into_iter().flat_map(assets::Recipe::packages);
        let installed = members.filter(|name| packages.installed.contains_key(*name));
        crate::base::distinct(installed).filter(|name| !self.holds(name)).cloned().collect()
    }
}
