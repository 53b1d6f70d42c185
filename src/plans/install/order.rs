//! What the operator asked to install or remove, checked before any host is contacted.

use std::path::{Path, PathBuf};

use crate::assets;
use crate::base::{Requirement, hash, re, text};
use crate::checks::shortfall::GIB;
use crate::facts::system::Manager;
use crate::inventory::{Expected, Fleet, Mirror};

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
    /// Upload a local package, a folder of packages, or an HPC-X tarball
    #[arg(long, value_name = "PATH", conflicts_with = "repo")]
    pub from: Option<PathBuf>,
    /// The checksum that a tarball must have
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

#[derive(Clone, Debug)]
pub struct LocalFile {
    pub path: PathBuf,
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(Clone, Debug, Default)]
pub struct Order {
    /// None brings hosts to what the fleet file expects.
    pub want: Option<Want>,

    /// A finding or the operator's marks named the hosts, so management hosts are meant too.
    pub is_named: bool,
    pub options: Options,
    /// `--repo` and `--repo-key`.
    pub mirror: Mirror,
    pub files: Vec<LocalFile>,
}

pub fn recipes() -> impl Iterator<Item = &'static str> + Clone {
    assets::get().recipe.keys().map(String::as_str).chain([HPCX, SHARP_AM])
}

pub fn about(recipe: &str) -> &'static str {
    match recipe {
        HPCX => "HPC-X, with SHARP and MPI, from its tarball",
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
        (!self.is_removal(), !recipe.starts_with("doca"), recipe.contains("gib"), recipe.clone())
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

pub fn is_tarball(name: &str) -> bool {
    re!(r"\.(tbz|tgz|tar|tar\.\w+)$").is_match(name)
}

fn local_files(path: &Path) -> Result<Vec<LocalFile>, String> {
    let fail = |error: std::io::Error| {
        format!("--from: cannot read {}: {}", path.display(), text::io_reason(&error))
    };
    let mut paths = if path.is_dir() {
        path.read_dir().map_err(fail)?.flatten().map(|entry| entry.path()).collect()
    } else {
        vec![path.canonicalize().map_err(fail)?]
    };
    paths.sort();
    let mut files = Vec::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if re!(r"^\w[\w.+~%:-]*\.(deb|rpm|tbz|tgz|tar|tar\.\w+)$").is_match(&name) {
            let size = path.metadata().map_err(fail)?.len();
            let sha256 = hash::sha256_file(&path).map_err(fail)?;
            files.push(LocalFile { path: path.canonicalize().map_err(fail)?, name, size, sha256 });
        }
    }
    if files.is_empty() {
        Err(format!("--from: {} holds no .deb, .rpm or tarball", path.display()))
    } else {
        Ok(files)
    }
}

impl Order {
    /// Reads the files that the options name.
    pub fn load(recipe: Option<&str>, remove: bool, options: Options) -> Result<Self, String> {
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
        let files = options.from.as_deref().map(local_files).transpose()?.unwrap_or_default();
        if let Some(stated) = &options.sha256 {
            let tarballs = files.iter().filter(|file| files.len() == 1 || is_tarball(&file.name));
            if let Some(file) =
                tarballs.clone().find(|file| !stated.eq_ignore_ascii_case(&file.sha256))
            {
                return Err(format!(
                    "--from: {} has the SHA-256 {}, not {stated}",
                    file.name, file.sha256
                ));
            }
            if !files.is_empty() && tarballs.count() == 0 {
                return Err("--sha256 is for one file, and --from holds several packages".into());
            }
        }
        let want = recipe.map(Want::parse).transpose()?;
        let removal = |want: Want| Want::new(&want.recipe, Requirement::Absent);
        Ok(Self {
            want: if remove { want.map(removal) } else { want },
            is_named: false,
            mirror,
            files,
            options,
        })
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
        let has_recipe = self.want.is_some() || fleet.expected.sections().any(names_one);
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
        match &self.want {
            Some(Want { recipe, version, .. }) => match version {
                Requirement::Absent => format!("Uninstall {recipe}"),
                Requirement::Latest => format!("Install {recipe}"),
                pin => format!("Install {recipe} {pin}"),
            },
            None => "Install what the fleet file expects".into(),
        }
    }
}
