//! One package recipe on one host.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use super::order::{Order, Want};
use crate::assets;
use crate::assets::{Fit, Recipe};
use crate::base::{re, version};
use crate::checks::Host;
use crate::checks::gib::enabled::switches_itself_on;
use crate::checks::nccl::cuda::driver_runs;
use crate::facts::system::Manager;
use crate::facts::value;
use crate::inventory::{Role, natural};
use crate::plans::ending::read;
use crate::plans::ops::{Key, Move, Op, Source, Transaction};
use crate::plans::{Ending, Outcome, Work, environment};

/// Upstream version first, then revision and build.
pub fn by_release(left: &str, right: &str) -> Ordering {
    version::compare(left, right).then_with(|| natural(left, right))
}

/// dnf matches an exclude against a package's name, or its name and version.
fn holds(hold: &str, each: &Move) -> bool {
    let versioned =
        each.to.iter().chain(&each.from).map(|version| format!("{}-{version}", each.name));
    versioned.chain([each.name.clone()]).any(|name| WildMatch::new(hold).matches(&name))
}

pub fn skipped(cause: &str, detail: impl Into<String>) -> Ending {
    Ending::new(Outcome::Skipped, cause, detail)
}

/// One package recipe on one host.
pub struct Task<'a> {
    pub host: &'a Host,
    pub want: Want,
    pub recipe: &'static Recipe,
    pub manager: Manager,
    /// It was not asked for, but the recipe that was needs it first.
    pub is_prerequisite: bool,
    /// The GPU driver that the host will have.
    pub driver: Option<String>,
}

pub fn manager(host: &Host) -> Result<Manager, Ending> {
    let system = read(&host.facts.system)?;
    system.manager().map_err(|reason| {
        if system.id == "cos" {
            skipped("cos", reason)
        } else {
            Ending::new(Outcome::Failed, "unsupported", reason)
        }
    })
}

impl<'a> Task<'a> {
    pub fn new(host: &'a Host, want: &Want, order: &Order) -> Result<Self, Ending> {
        let recipe = assets::get()
            .recipe
            .get(&want.recipe)
            .ok_or(Ending::unknown("not a package recipe"))?;
        let manager = manager(host)?;
        let packages = read(&host.facts.packages)?;
        if !packages.unfinished.is_empty() {
            return Err(Ending::from_log("dpkg was interrupted"));
        }
        let is_prerequisite = !order.is_of_the_fleet_file()
            && order.wants.iter().all(|asked| asked.recipe != want.recipe);
        Ok(Self {
            host,
            want: want.clone(),
            recipe,
            manager,
            is_prerequisite,
            driver: host.next_driver(),
        })
    }

    /// Where the same plan brings another driver first.
    pub fn after(self, driver: Option<&String>) -> Self {
        Self { driver: driver.cloned().or(self.driver), ..self }
    }

    /// Keeps apt from mixing the versions of the recipe's family, now and in later upgrades.
    pub fn pin(&self, transaction: &Transaction) -> Option<Op> {
        let version = transaction.moves.first()?.to.as_ref()?;
        let is_needed = self.manager == Manager::Apt && !self.recipe.family.is_empty();
        is_needed.then(|| Op::Write {
            path: self.pin_path(),
            text: format!(
                "Package: {}\nPin: version {}-*\nPin-Priority: 1000\n",
                self.recipe.family.join(" "),
                version::upstream(version)
            ),
        })
    }

    fn pin_path(&self) -> String {
        format!("/etc/apt/preferences.d/sharpdeck-{}.pref", self.want.recipe)
    }

    /// What makes newly moved packages take effect, at the next boot.
    pub fn activation(&self) -> Vec<Op> {
        if self.want.is_removal() {
            let is_pinned = self.manager == Manager::Apt && !self.recipe.family.is_empty();
            return Vec::from_iter(is_pinned.then(|| Op::Delete { path: self.pin_path() }));
        }
        let is_new = self.installed(&self.packages()[0]).is_none();
        let units = self
            .recipe
            .units
            .iter()
            .filter(|_| is_new)
            .map(|unit| Op::Enable { unit: unit.clone(), on: true });
        let note = self
            .recipe
            .reboot
            .then(|| Op::AwaitReboot { recipe: self.want.recipe.clone(), on: true });
        units.chain(note).collect()
    }

    fn fits_the_driver(&self, offer: &str) -> bool {
        let Some(driver) = &self.driver else { return true };
        let runs = |cuda: &str| driver_runs(driver, cuda) == Some(true);
        match self.recipe.fit {
            Fit::Any => crate::facts::capture(re!(r"cuda(\d+\.\d+)"), offer).is_none_or(runs),
            Fit::SameVersion => version::upstream(offer) == driver,
            Fit::RunnableCuda => runs(&version::truncate(version::upstream(offer), 2)),
        }
    }

    pub fn packages(&self) -> Vec<String> {
        let names = if self.manager == Manager::Apt { &self.recipe.apt } else { &self.recipe.rpm };
        let is_before_13 =
            self.driver.as_ref().is_some_and(|driver| driver_runs(driver, "13") != Some(true));
        names
            .iter()
            .map(|name| name.replace("{cuda}", if is_before_13 { "12" } else { "13" }))
            .collect()
    }

    pub fn installed(&self, name: &str) -> Option<String> {
        value(&self.host.facts.packages)?.installed.get(name).cloned()
    }

    /// The version that meets the pin already, which spares asking any repository.
    pub fn satisfied(&self) -> Option<String> {
        let found = self.installed(&self.packages()[0]);
        let is_apart =
            |found: &String| self.recipe.fit == Fit::SameVersion && !self.fits_the_driver(found);
        found.filter(|found| {
            !is_apart(found) && self.want.version.is_a_pin() && self.want.version.is_met_by(found)
        })
    }

    /// Hosts that agree on this get the same answers from their package managers.
    pub fn class(&self) -> String {
        let facts = &self.host.facts;
        let system = value(&facts.system).map(|system| (system.name(), &system.arch));
        format!(
            "{:?}",
            (
                &self.want,
                system,
                value(&facts.packages).map(|packages| &packages.state_sum),
                &self.driver,
                self.floor(),
                self.host.role(),
                value(&facts.libraries).filter(|_| self.recipe.driver).map(|each| (
                    &each.ofed,
                    each.has_kernel_headers,
                    each.has_secure_boot,
                    each.has_nouveau,
                    each.has_run_file_driver
                )),
            )
        )
    }

    /// The oldest NCCL that this host can use. Without a driver the GPUs' kind is not known, and
    /// the newest is assumed.
    fn floor(&self) -> Option<&'static str> {
        let gpus = value(&self.host.facts.gpus)
            .filter(|gpus| gpus.any() && self.packages()[0].starts_with("libnccl"))?;
        let compute = gpus
            .gpus
            .first()
            .map_or(u64::MAX, |gpu| gpu.compute.as_deref().map_or(0, version::major));
        let for_gpus =
            assets::get().nccl_floor.iter().filter(|(major, _)| compute >= version::major(major));
        let for_gib = self.host.gib().and_then(|_| {
            assets::get()
                .gib
                .iter()
                .map(|row| &row.nccl)
                .min_by(|left, right| by_release(left, right))
        });
        for_gpus
            .map(|(_, floor)| floor)
            .chain(for_gib)
            .map(String::as_str)
            .max_by(|left, right| by_release(left, right))
    }

    /// Part of the address of the vendor's repository, if the host already has it.
    pub fn known_mark(&self) -> Option<String> {
        let mark = &assets::get().repository[&self.recipe.repository].recognise;
        value(&self.host.facts.packages)?
            .sources
            .iter()
            .any(|line| line.contains(mark))
            .then(|| mark.clone())
    }

    /// The offers that meet the pin, are new enough for the GPUs, and whose CUDA build the driver
    /// can run, the best last.
    pub fn suitable(&self, offers: &[String]) -> Vec<String> {
        let pinned = offers.iter().filter(|offer| self.want.version.is_met_by(offer));
        let is_new_enough =
            |offer: &&String| self.floor().is_none_or(|floor| version::at_least(offer, floor));
        let mut suitable: Vec<_> = pinned
            .filter(|offer| self.fits_the_driver(offer))
            .filter(is_new_enough)
            .cloned()
            .collect();
        suitable.sort_by(|left, right| by_release(left, right));
        suitable
    }

    fn transaction(&self, moves: Vec<Move>, order: &Order) -> Result<Option<Transaction>, Ending> {
        let held = &read(&self.host.facts.packages)?.held;
        let (lifted, kept): (Vec<_>, Vec<_>) =
            held.iter().cloned().partition(|hold| moves.iter().any(|each| holds(hold, each)));
        let lifts_holds = !lifted.is_empty();
        let may_lift = order.options.lift_holds || self.is_prerequisite || self.want.owns_its_hold;
        if lifts_holds && !may_lift {
            return Err(Ending::from_log("Held packages were changed"));
        }
        let transaction = Transaction {
            lifts_holds,
            kept_holds: if lifts_holds && self.manager == Manager::Dnf { kept } else { Vec::new() },
            is_offline: order.stock.is_some(),
            autoremove: order.options.autoremove,
            ..Transaction::of(self.manager, moves)
        };
        Ok(Some(transaction).filter(|transaction| !transaction.moves.is_empty()))
    }

    pub fn members(&self) -> impl Iterator<Item = String> {
        let present = self.recipe.with.iter().filter(|name| self.installed(name).is_some());
        self.packages().into_iter().chain(present.cloned())
    }

    /// Moves the recipe's packages, together, to one version. Only a pin downgrades.
    pub fn moving_to(&self, version: &str, order: &Order) -> Result<Option<Transaction>, Ending> {
        let is_ahead = !self.want.version.is_a_pin()
            && self.recipe.fit != Fit::SameVersion
            && self
                .installed(&self.packages()[0])
                .is_some_and(|found| version::compare(&found, version).is_gt());
        let moves = self.members().map(|name| Move {
            from: self.installed(&name),
            name,
            to: Some(version.into()),
            file: None,
        });
        self.transaction(moves.filter(|each| each.from != each.to && !is_ahead).collect(), order)
    }

    /// Removing `nccl-dev` leaves the library; removing `nccl` takes the headers with it.
    pub fn removal(&self, order: &Order) -> Result<Option<Transaction>, Ending> {
        let packages = self.packages();
        let own = packages.iter().filter(|name| !self.recipe.automatic.contains(name));
        let moves = own.chain(&self.recipe.with).map(|name| Move {
            name: name.clone(),
            from: self.installed(name),
            to: None,
            file: None,
        });
        self.transaction(moves.filter(|each| each.from.is_some()).collect(), order)
    }

    /// What follows the packages: gIB's environment, and automatic upgrades.
    pub fn finish(
        &self,
        version: Option<&str>,
        order: &Order,
        work: &mut Work,
    ) -> Result<(), Ending> {
        let packages = read(&self.host.facts.packages)?;
        let libraries = read(&self.host.facts.libraries)?;
        let is_set_up = libraries.gib_script_sourced && libraries.gib_on_library_path;
        let Some(version) = version else {
            if self.want.recipe.contains("gib") && is_set_up && !work.ops.is_empty() {
                work.ops.extend([
                    Op::Delete { path: environment::GIB_PROFILE.into() },
                    Op::Delete { path: environment::GIB_LOADER.into() },
                    Op::Ldconfig,
                ]);
            }
            work.ops
                .extend(order.options.autoclean.then_some(Op::Autoclean { manager: self.manager }));
            return Ok(());
        };
        let own_nccl = self.host.nccl().filter(|_| self.want.recipe == "nccl-gib-plugins");
        if self.want.recipe.contains("gib") && !is_set_up && !switches_itself_on(version, own_nccl)
        {
            environment::gib_environment(work, "/usr/local/gib");
        }

        if order.options.stop_upgrades && packages.upgrades_itself && !self.is_prerequisite {
            environment::stop_upgrades(work, self.manager);
        }
        Ok(())
    }

    pub fn notes(&self, source: Option<&Source>, transaction: &Transaction) -> Vec<String> {
        let key = source.and_then(|source| match &source.key {
            Key::Unsigned => {
                Some("Signatures are NOT checked: the vendor does not sign this repository.")
            }
            Key::Given(_) => Some("The repository is checked against the key that you gave."),
            Key::Fetched { .. } => None,
        });
        let holds =
            transaction.lifts_holds.then_some("Held packages are changed; the holds are put back.");
        let imports_key = self.manager == Manager::Dnf
            && source.is_some_and(|source| source.key != Key::Unsigned);
        let is_misplaced = self.want.recipe.starts_with("nccl")
            && self.host.role() == Role::Management
            && !self.host.has_gpus();
        let role = is_misplaced.then_some(
            "A management host without GPUs is among the hosts; it has no use for NCCL.",
        );
        self.recipe
            .note
            .as_deref()
            .into_iter()
            .chain(key)
            .chain(holds)
            .chain(imports_key.then_some("rpm keeps the repository's key, even after an undo."))
            .chain(role)
            .map(str::to_owned)
            .collect()
    }
}
