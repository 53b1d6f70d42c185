//! What changes with vendor releases: the tables in `assets/`, embedded at build time, which a site
//! can extend.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::base::{text, toml_file, worded};

/// A later file's entries go before an earlier one's.
const SHIPPED: &[&str] = &[
    include_str!("../assets/devices.toml"),
    include_str!("../assets/versions.toml"),
    include_str!("../assets/containers.toml"),
    include_str!("../assets/recipes.toml"),
    include_str!("../assets/signatures/crash.toml"),
    include_str!("../assets/signatures/drivers.toml"),
    include_str!("../assets/signatures/nccl.toml"),
    include_str!("../assets/signatures/opensm.toml"),
    include_str!("../assets/signatures/package.toml"),
    include_str!("../assets/signatures/perftest.toml"),
    include_str!("../assets/signatures/sharp.toml"),
    include_str!("../assets/xids.toml"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assets {
    device: Vec<Device>,
    pub platform: Vec<Platform>,
    pub gib: Vec<GibRelease>,
    pub cuda_driver: BTreeMap<String, String>,
    pub cuda_floor: BTreeMap<String, String>,
    pub hpcx_sharp: BTreeMap<String, String>,
    pub nccl_floor: BTreeMap<String, String>,
    pub busbw: BTreeMap<String, f64>,
    pub image: Vec<Image>,
    pub repository: BTreeMap<String, Repository>,
    pub tarball: BTreeMap<String, Tarball>,
    pub recipe: BTreeMap<String, Recipe>,
    signature: Vec<Signature>,
    pub xid: Vec<XidAction>,
    /// A site's own checks.
    pub check: Vec<SiteCheck>,
}

worded! {
    pub enum Ability { None = "none", LowLatency = "llt", Both = "both" }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeLimit {
    pub total: u32,
    pub llt: u32,
    pub sat: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub id: u32,
    pub name: String,
    pub sharp: Option<Ability>,
    pub firmware: Option<String>,
    pub trees: Option<TreeLimit>,
    pub streaming: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Platform {
    pub name: String,
    pub gpu: String,
    pub gpus: usize,
    pub nics: Option<usize>,
    pub needs_doca_userspace: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GibRelease {
    pub version: String,
    pub platforms: Vec<String>,
    pub nccl: String,
    pub nccl_max: Option<String>,
    pub driver: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    pub name: String,
    pub cuda: Option<String>,
    pub nccl: Option<String>,
    pub hpcx: Option<String>,
    pub min_compute: Option<String>,
    pub forward_drivers: Vec<String>,
    pub known_issues: Vec<String>,
    pub contents: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repository {
    pub apt: String,
    pub suite: Option<String>,
    pub rpm: String,
    pub arm: Option<String>,
    pub apt_keys: Vec<String>,
    pub apt_fingerprint: Option<String>,
    pub rpm_keys: Vec<String>,
    /// By major release of Enterprise Linux, where it has other keys.
    pub rpm_keys_for: BTreeMap<String, Vec<String>>,
    /// It holds much else, such as drivers, which an upgrade must not take from it.
    pub limited: bool,
    pub rpm_fingerprint: Option<String>,
    pub recognise: String,
    pub unsupported: Vec<String>,
    pub distribution: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tarball {
    pub version: String,
    pub url: String,
    pub prefix: String,
    pub sha256: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub about: String,
    pub repository: String,
    pub apt: Vec<String>,
    pub rpm: Vec<String>,
    pub with: Vec<String>,
    /// Those of its packages that only serve the others.
    pub automatic: Vec<String>,
    pub note: Option<String>,
    /// What must pass once it is installed.
    pub checks: Vec<String>,
    pub driver: bool,
    pub management_only: bool,
    pub vendor_only: bool,
    pub layer: Layer,
    pub fit: Fit,
    /// Other hosts have no use for it.
    pub only_on: Option<Board>,
    /// It takes effect at the next boot.
    pub reboot: bool,
    /// It is always held, as an upgrade of it alone would break what must match it.
    pub held: bool,
    /// It needs more of a limited repository than its own packages.
    pub unlimited: bool,
    /// Patterns of the packages that apt must take at the same version.
    pub family: Vec<String>,
    /// They are enabled when it is first installed, and not started.
    pub units: Vec<String>,
}

pub const NVIDIA_DRIVER: &str = "nvidia-driver";
pub const NCCL_TESTS: &str = "nccl-tests";

crate::base::worded! {
    /// In the order of installation.
    #[derive(Default)]
    pub enum Layer {
        Rdma = "rdma",
        Driver = "driver",
        BesideTheDriver = "beside the driver",
        #[default]
        Library = "library",
    }
}

crate::base::worded! {
    /// Which of a recipe's versions suit a host's GPU driver.
    #[derive(Default)]
    pub enum Fit {
        /// Any, unless it names a CUDA that the driver does not run.
        #[default]
        Any = "any",
        SameVersion = "the driver's version",
        RunnableCuda = "a CUDA that the driver runs",
    }
}

crate::base::worded! {
    pub enum Board { NvSwitch = "nvswitch", Rack = "rack" }
}

impl Recipe {
    /// Under the names of both package managers.
    pub fn packages(&self) -> impl Iterator<Item = &String> {
        self.apt.iter().chain(&self.rpm).chain(&self.with)
    }
}

/// A regular expression that is checked when its file is read and compiled when it is first used.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String, OnceLock<Option<regex::Regex>>);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        regex_syntax::parse(&source)
            .map_err(|error| format!("bad pattern: {}", text::last_line(&error.to_string())))?;
        Ok(Self(source, OnceLock::new()))
    }
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        let compiled =
            self.1.get_or_init(|| regex::RegexBuilder::new(&self.0).multi_line(true).build().ok());
        compiled.as_ref().is_some_and(|compiled| compiled.is_match(text))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    kind: String,
    pub cause: String,
    pub pattern: Pattern,
    pub summary: String,
    #[serde(default)]
    pub fix: String,
    /// The tools and versions, for those who keep the table.
    #[serde(default, rename = "printed_by")]
    _printed_by: String,
    /// The job goes on.
    #[serde(default)]
    pub warning: bool,
    /// It shows no fault at all.
    #[serde(default)]
    pub harmless: bool,
}

worded! {
    pub enum Gravity { Pass = "pass", Warn = "warn", Fail = "fail" }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct XidAction {
    pub numbers: Vec<u32>,
    pub cause: Option<String>,
    pub status: Gravity,
    pub summary: String,
    pub action: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SiteCheck {
    /// Its findings are `site.ID`.
    pub id: String,
    pub summary: String,
    pub command: String,
    #[serde(default)]
    pub root: bool,
    #[serde(default)]
    pub exit: i32,
    /// What the output must match.
    pub expect: Option<Pattern>,
    #[serde(default)]
    pub role: crate::inventory::Role,
    pub fix: Option<String>,
    pub undo: Option<String>,
}

impl Assets {
    pub fn device(&self, id: u32) -> Option<&Device> {
        self.device.iter().find(|device| device.id == id)
    }

    /// A Google machine family, by its name in any letter case, with spaces or dashes.
    pub fn family(&self, name: &str) -> Option<&Platform> {
        let name = name.replace(['-', '_'], " ");
        self.platform.iter().find(|family| family.name.eq_ignore_ascii_case(&name))
    }

    pub fn is_in_a_recipe(&self, package: &String) -> bool {
        self.recipe
            .values()
            .any(|recipe| recipe.apt.contains(package) || recipe.rpm.contains(package))
    }

    pub fn signatures<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Signature> {
        self.signature.iter().filter(move |signature| signature.kind == kind)
    }

    /// The first signature of these kinds that matches, and its rank: a cause's is below its
    /// symptoms'.
    pub fn recognise(&self, kinds: &[&str], line: &str) -> Option<(usize, &Signature)> {
        let mut all = self.signature.iter().enumerate();
        all.find(|(_, each)| kinds.contains(&each.kind.as_str()) && each.pattern.is_match(line))
    }

    pub fn ranked(&self, rank: usize) -> &Signature {
        &self.signature[rank]
    }

    /// The root cause in `text`, and the line that shows it.
    pub fn diagnose<'a, 't>(
        &'a self,
        kind: &'a str,
        text: &'t str,
    ) -> Option<(&'a Signature, &'t str)> {
        let signature = self.signatures(kind).find(|signature| signature.pattern.is_match(text))?;
        Some((
            signature,
            text.lines().find(|line| signature.pattern.is_match(line)).unwrap_or_default(),
        ))
    }

    pub fn cause<'a>(&'a self, kind: &'a str, cause: &str) -> Option<&'a Signature> {
        self.signatures(kind).find(|signature| signature.cause == cause)
    }

    /// An NGC name with or without its registry and its `-py3`.
    pub fn known_image(&self, name: &str) -> Option<&Image> {
        let short = name.trim().to_lowercase().replace(' ', ":");
        let short = short
            .trim_start_matches("nvcr.io/")
            .trim_start_matches("nvidia/")
            .trim_end_matches("-py3");
        self.image.iter().find(|image| image.name == short)
    }
}

static ASSETS: OnceLock<Assets> = OnceLock::new();

fn read(files: &[PathBuf]) -> Result<Assets, String> {
    let mut table = toml::Table::new();
    for shipped in SHIPPED {
        toml_file::merge(&mut table, toml_file::parse("assets", shipped)?);
    }
    for path in files {
        let name = path.display().to_string();
        let source = text::read_file(path)?;
        toml_file::parse::<Assets>(&name, &source)?;
        toml_file::merge(&mut table, toml_file::parse(&name, &source)?);
    }
    let assets: Assets = table.try_into().map_err(|error: toml::de::Error| error.to_string())?;
    match assets.recipe.iter().find(|(_, recipe)| {
        !assets.repository.contains_key(&recipe.repository)
            || recipe.apt.is_empty()
            || recipe.rpm.is_empty()
    }) {
        Some((name, _)) => Err(format!(
            "the recipe `{name}` needs a known repository, and packages for apt and rpm"
        )),
        None => Ok(assets),
    }
}

/// Lays a site's files over the shipped tables. Call it before the first [`get`].
pub fn extend(files: &[PathBuf]) -> Result<(), String> {
    if !files.is_empty() {
        let _ = ASSETS.set(read(files)?);
    }
    Ok(())
}

pub fn get() -> &'static Assets {
    ASSETS.get_or_init(|| read(&[]).expect("the shipped assets are valid"))
}
