//! Settings, and the folders that they and the records live in.

use std::path::PathBuf;

use etcetera::base_strategy::{BaseStrategy, Xdg};
use serde::Deserialize;

use crate::base::{text, toml_file};

pub const DEFAULTS: &str = include_str!("../assets/config.toml");

/// See `assets/config.toml` for what each means.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub theme: String,
    pub keymap: String,
    pub mouse: bool,
    pub ascii: bool,
    pub bell: bool,
    pub fanout: usize,
    pub command_seconds: u64,
    pub refresh_seconds: u64,
    pub reread_seconds: u64,
    pub sweep_seconds: u64,
    pub slurm_seconds: u64,
    pub hello_seconds: u64,
    pub hello_limit: usize,
    pub am_stable_seconds: u64,
    pub sharp_control_version: u8,
    pub sharp_opt: String,
    pub wave: usize,
    pub failure_budget: usize,
    pub lock_seconds: u64,
    pub on_change: String,
    pub on_change_seconds: u64,
    pub nccl_log: String,
    pub ufm_secret_file: String,
    pub ufm_url: String,
    pub ufm_pin: String,
    pub ufm_ca: String,
    pub records: String,
    pub sign: String,
}

fn xdg() -> Option<Xdg> {
    Xdg::new().ok()
}

pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

/// The site's folder and then the user's, which wins.
pub fn config_folders() -> impl Iterator<Item = PathBuf> {
    let own = xdg().map(|folders| folders.config_dir());
    [PathBuf::from("/etc")].into_iter().chain(own).map(|folder| folder.join("sharpdeck"))
}

pub fn state_folder() -> Result<PathBuf, String> {
    let folder = xdg().and_then(|folders| folders.state_dir());
    Ok(folder.ok_or("this user has no home folder to keep records in; set HOME")?.join("sharpdeck"))
}

/// The TOML files that extend the embedded tables or add checks.
pub fn site_files() -> Vec<PathBuf> {
    let folders =
        config_folders().flat_map(|folder| [folder.join("assets"), folder.join("checks")]);
    let files = |folder: PathBuf| {
        let mut files: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        files.sort();
        files
    };
    folders.flat_map(files).collect()
}

impl Settings {
    pub fn load() -> Result<Self, String> {
        let paths = config_folders().map(|folder| folder.join("config.toml"));
        Self::from_files(paths.filter(|path| path.exists()))
    }

    pub fn shipped() -> Self {
        Self::from_files(std::iter::empty()).expect("the shipped settings are valid")
    }

    fn from_files(paths: impl Iterator<Item = PathBuf>) -> Result<Self, String> {
        let mut table: toml::Table = toml_file::parse("defaults", DEFAULTS)?;
        for path in paths {
            let name = path.display().to_string();
            let source = text::read_file(&path)?;
            toml_file::parse::<Self>(&name, &source)?;
            let patch: toml::Table = toml_file::parse(&name, &source)?;
            let positive =
                ["fanout", "command_seconds", "hello_limit", "wave", "on_change_seconds"];
            if let Some(key) = positive
                .iter()
                .find(|key| patch.get(**key).and_then(toml::Value::as_integer) == Some(0))
            {
                return Err(toml_file::at(
                    &name,
                    &source,
                    source.rfind(key).unwrap_or(0),
                    &format!("`{key}` must be at least 1"),
                ));
            }
            toml_file::merge(&mut table, patch);
        }
        table.try_into().map_err(|error: toml::de::Error| error.to_string())
    }

    pub fn records_folder(&self) -> Result<PathBuf, String> {
        if self.records.is_empty() {
            Ok(state_folder()?.join("records"))
        } else {
            Ok(expand_home(&self.records))
        }
    }
}
