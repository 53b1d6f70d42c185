//! What the operator asked to install or remove, checked before any host is contacted.

use std::path::PathBuf;
use std::sync::Arc;

use crate::assets;
use crate::assets::NCCL_TESTS;
use crate::base::{Requirement, re, text};
use crate::checks::shortfall::GIB;
use crate::facts::system::Manager;
use crate::inventory::{Expected, Fleet, Mirror};
use crate::stock::{Stock, is_tarball, manifest};

/// The recipes that are not packages.
pub const HPCX: &str = "hpcx";
pub const SHARP_AM: &str = "sharp-am";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// A mirror to use instead of the vendor's repository; for hpcx, the tarball's folder or URL
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The mirror's signing key
    #[arg(long, value_name = "FILE")]
    pub repo_key: Option<PathBuf>,
    /// Upload from a bundle, a folder of packages, one package or an HPC-X tarball
    #[arg(long, value_name = "PATH", conflicts_with = "repo")]
    pub from: Option<PathBuf>,
    /// The checksum that a tarball, or a bundle's bundle.json, must have
    #[arg(long, value_name = "HEX")]
    pub sha256: Option<String>,
    /// Where HPC-X is unpacked [default: /opt]
    #[arg(long, value_name = "FOLDER")]
    pub prefix: Option<String>,
    /// The prefix is a shared folder: unpack once
    #[arg(long)]
    pub shared: bool,
    /// DOCA's release, such as 3.2.0 [default: latest]
    #[arg(long, value_name = "RELEASE")]
    pub doca: Option<String>,
    /// Hold the packages at this version
    #[arg(long)]
    pub hold: bool,
    /// Change held packages; the holds are put back
    #[arg(long)]
    pub lift_holds: bool,
    /// Turn automatic upgrades off
    #[arg(long)]
    pub stop_upgrades: bool,
    /// Replace a gIB that came without a package
    #[arg(long)]
    pub overwrite: bool,
    /// Also change hosts that have GPU processes or a Slurm job
    #[arg(long)]
    pub busy: bool,
    /// With uninstall: also remove what is no longer needed
    #[arg(long)]
    pub autoremove: bool,
    /// With uninstall: also clear obsolete downloads
    #[arg(long)]
    pub autoclean: bool,
}

/// A recipe, and what is to become of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    pub recipe: String,
    pub version: Requirement,
    /// The fleet file both holds it and names this version, so the hold is no obstacle.
    pub owns_its_hold: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Order {
    /// With none, it brings hosts to what the fleet file expects.
    pub wants: Vec<Want>,

    /// A finding or the operator's marks named the hosts, so management hosts are meant too.
    pub is_named: bool,
    pub options: Options,
    /// `--repo` and `--repo-key`.
    pub mirror: Mirror,
    /// `--from`.
    pub stock: Option<Arc<Stock>>,
}

pub fn recipes() -> impl Iterator<Item = &'static str> + Clone {
    assets::get().recipe.keys().map(String::as_str).chain([HPCX, NCCL_TESTS, SHARP_AM])
}

pub fn about(recipe: &str) -> &'static str {
    match recipe {
        HPCX => "HPC-X, with SHARP and MPI, from its tarball",
        NCCL_TESTS => "all_reduce_perf, built once for each kind of host",
        SHARP_AM => "sharp_am as a service, beside the master subnet manager",
        _ => assets::get().recipe.get(recipe).map_or("", |recipe| &recipe.about),
    }
}

/// By its own name, or that of its package.
fn recipe_named(name: &str) -> Result<&'static str, String> {
    let by_package = || {
        let mut table = assets::get().recipe.iter();
        let (recipe, _) = table.find(|(_, each)| each.apt[0] == name || each.rpm[0] == name)?;
        Some(recipe.as_str())
    };
    recipes()
        .find(|known| known.eq_ignore_ascii_case(name))
        .or_else(by_package)
        .ok_or_else(|| format!("the recipe {}", text::not_one_of(name, recipes())))
}

impl Want {
    pub fn new(recipe: &str, version: Requirement) -> Self {
        Self { recipe: recipe.into(), version, owns_its_hold: false }
    }

    pub fn latest(recipe: &str) -> Self {
        Self::new(recipe, Requirement::Latest)
    }

    pub fn is_removal(&self) -> bool {
        self.version == Requirement::Absent
    }

    /// Removals go first, and then drivers and libraries before what uses them.
    pub fn rank(&self) -> impl Ord + use<> {
        let recipe = &self.recipe;
        let layer = assets::get().recipe.get(recipe).map(|recipe| recipe.layer).unwrap_or_default();
        (!self.is_removal(), recipe == NCCL_TESTS, layer, recipe.contains("gib"), recipe.clone())
    }

    /// `RECIPE`, `RECIPE=VERSION`, or with a range, `RECIPE>=VERSION`.
    fn parse(text: &str) -> Result<Self, String> {
        let (recipe, version) = text.split_at(text.find(['=', '<', '>']).unwrap_or(text.len()));
        let recipe = recipe_named(recipe)?;
        let version = version.strip_prefix('=').unwrap_or(if version.is_empty() {
            "latest"
        } else {
            version
        });
        let is_well_formed = re!(r"^(latest|[0-9][A-Za-z0-9.+~:_-]*|[<>].*)$").is_match(version);
        if !is_well_formed {
            return Err(format!("`{version}` is not a version"));
        }
        Ok(Self::new(recipe, version.parse()?))
    }
}

fn check_sum(stock: &Stock, stated: &str) -> Result<(), String> {
    let is_alone = stock.files().count() == 1;
    let meant = stock.files().filter(|file| is_alone || is_tarball(&file.name));
    let sums: Vec<_> = match &stock.manifest {
        Some(manifest) => vec![(manifest::NAME, &manifest.sha256)],
        None => meant.map(|file| (file.name.as_str(), &file.sha256)).collect(),
    };
    if sums.is_empty() {
        return Err("--sha256 is for one file, and --from holds several packages".into());
    }
    match sums.into_iter().find(|(_, actual)| !stated.eq_ignore_ascii_case(actual)) {
        Some((name, actual)) => {
            Err(format!("--from: {name} has the SHA-256 {actual}, not {stated}"))
        }
        None => Ok(()),
    }
}

impl Order {
    /// Only where packages come from. It reads the files that the options name.
    pub fn supplied_by(options: Options) -> Result<Self, String> {
        let rules = [
            ("--sha256", &options.sha256, re!(r"^[0-9a-fA-F]{64}$"), "64 hexadecimal digits"),
            (
                "--prefix",
                &options.prefix,
                re!(r"^(/[\w.+-]+)+/?$"),
                "an absolute path of plain names",
            ),
            ("--doca", &options.doca, re!(r"^\w[\w.-]*$"), "a release such as 3.2.0"),
        ];
        if let Some((flag, .., kind)) = rules.iter().find(|(_, given, pattern, _)| {
            given.as_ref().is_some_and(|given| !pattern.is_match(given))
        }) {
            return Err(format!("{flag} must be {kind}"));
        }
        let url = options.repo.as_deref().map(Mirror::check_url).transpose();
        let key = options.repo_key.as_deref().map(Mirror::read_key).transpose();
        let mirror = Mirror {
            url: url.map_err(|why| format!("--repo {why}"))?,
            key: key.map_err(|why| format!("--repo-key: {why}"))?,
        };
        let stock = options.from.as_deref().map(Stock::open).transpose();
        let stock = stock.map_err(|why| format!("--from: {why}"))?.map(Arc::new);
        if let Some((stock, stated)) = stock.as_ref().zip(options.sha256.as_ref()) {
            check_sum(stock, stated)?;
        }
        Ok(Self { wants: Vec::new(), is_named: false, mirror, stock, options })
    }

    pub fn load(recipes: &[String], remove: bool, options: Options) -> Result<Self, String> {
        let mut wants = Vec::<Want>::new();
        for text in recipes {
            let want = Want::parse(text)?;
            if wants.iter().any(|other| other.recipe == want.recipe) {
                return Err(format!("{} is named twice", want.recipe));
            }
            wants.push(if remove { Want::new(&want.recipe, Requirement::Absent) } else { want });
        }
        Ok(Self { wants, ..Self::supplied_by(options)? })
    }

    pub fn is_of_the_fleet_file(&self) -> bool {
        self.wants.is_empty()
    }

    pub fn has_a_bundle(&self) -> bool {
        self.stock.as_ref().is_some_and(|stock| stock.manifest.is_some())
    }

    /// The command line's, or else the fleet file's.
    pub fn mirror(&self, fleet: &Fleet, manager: Manager) -> Mirror {
        let stated = match manager {
            _ if self.mirror.url.is_some() => return self.mirror.clone(),
            Manager::Apt => &fleet.mirrors.apt,
            Manager::Dnf => &fleet.mirrors.dnf,
        };
        Mirror { url: stated.url.clone(), key: self.mirror.key.clone().or(stated.key.clone()) }
    }

    /// Without a recipe, the fleet file must name one.
    pub fn check(&self, fleet: &Fleet) -> Result<(), String> {
        let is_recipe = |name: &String| name == GIB || recipes().any(|recipe| recipe == name);
        let names_one =
            |each: &Expected| each.versions.keys().any(is_recipe) || !each.held().is_empty();
        let has_recipe = !self.wants.is_empty() || fleet.expected.sections().any(names_one);
        let names = || recipes().collect::<Vec<_>>().join(", ");
        if has_recipe {
            Ok(())
        } else {
            Err(format!(
                "name a recipe ({}), or list recipes under [expect.versions] in the fleet file",
                names()
            ))
        }
    }

    pub fn title(&self) -> String {
        let named = self.wants.iter().map(|Want { recipe, version, .. }| match version {
            Requirement::Absent | Requirement::Latest => recipe.clone(),
            pin => format!("{recipe} {pin}"),
        });
        let named = named.collect::<Vec<_>>().join(", ");
        match self.wants.first() {
            Some(want) if want.is_removal() => format!("Uninstall {named}"),
            Some(_) => format!("Install {named}"),
            None => "Install what the fleet file expects".into(),
        }
    }
}
