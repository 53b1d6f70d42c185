//! The operations that plans are made of, and the inverse of each.

use serde::{Deserialize, Serialize};

use crate::assets;
use crate::base::worded;
use crate::facts::Endpoint;
use crate::facts::firewall::Firewall;
use crate::facts::system::Manager;
use crate::inventory::NodeSet;

worded! {
    /// What UFM is stopped and started through.
    pub enum UfmControl { BareMetal = "bare_metal", Docker = "docker", Ha = "ha" }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    /// OpenSM, `sharp_am` or all of UFM, where systemd runs it.
    Systemd {
        unit: String,
    },
    Opensm {
        unit: String,
    },
    SharpAm,
    Ufm(UfmControl),
    /// UFM's `sharp_am` alone; the subnet manager stays up.
    UfmSharp(UfmControl),
}

/// A package going from one version to another. None is not installed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Move {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    /// The uploaded file that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// The vendor does not sign this repository.
    Unsigned,
    /// In base64.
    Given(String),
    Fetched {
        urls: Vec<String>,
        fingerprint: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub manager: Manager,
    pub name: String,
    pub url: String,
    pub suite: Option<String>,
    pub key: Key,
    /// The packages that it is added for, if it must not upgrade any other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Transaction {
    pub manager: Manager,
    pub moves: Vec<Move>,
    pub lifts_holds: bool,
    /// On dnf, the site's excludes that stay in force while the others are lifted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_holds: Vec<String>,
    /// The preview showed removals. Otherwise apt is forbidden any.
    pub may_remove: bool,
    pub autoremove: bool,
    /// A version that it replaces is no longer on offer, so it could not be put back.
    pub is_final: bool,
    /// The host's own repositories are left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_offline: bool,
    /// Uploaded files that the moves depend on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spares: Vec<String>,
    /// The other packages that it may add, and that an undo takes away again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    ExpectFile {
        path: String,
        sha256: Option<String>,
    },
    ExpectKept {
        change: String,
        path: String,
    },
    ExpectFolder {
        path: String,
    },
    /// The host still has its folder of a change that is known to have run.
    ExpectChange {
        change: String,
    },
    SetKey {
        path: String,
        section: Option<String>,
        key: String,
        value: String,
    },
    /// A small file that is wholly ours.
    Write {
        path: String,
        text: String,
    },
    Delete {
        path: String,
    },
    Restore {
        change: String,
        path: String,
    },
    Link {
        interface: String,
        up: bool,
    },
    Stop {
        service: Service,
    },
    Start {
        service: Service,
    },
    /// Starts `sharp_am` again after a restart of something else. It may have its own reasons to
    /// die, which are the next step's business and no cause to put the files back.
    Resume {
        service: Service,
    },
    /// Starts a service whose daemon is dead, though its unit may think otherwise.
    Revive {
        service: Service,
    },
    Port {
        firewall: Firewall,
        endpoint: Endpoint,
        open: bool,
    },
    Peermem {
        load: bool,
    },
    Ldconfig,
    ReloadUnits,
    /// The limit on locked memory of a unit's running daemon, which is not restarted.
    Memlock {
        unit: String,
        is_lifted: bool,
    },
    /// Whether a unit starts at boot. Nothing is started or stopped.
    Enable {
        unit: String,
        on: bool,
    },
    DnfTimers {
        on: bool,
    },
    Source(Source),
    Refresh {
        mark: String,
    },
    Packages(Transaction),
    /// Those of these packages that the undone change added, and that nothing needs now.
    RemoveUnneeded {
        manager: Manager,
        names: Vec<String>,
    },
    Hold {
        names: Vec<String>,
        on: bool,
    },
    /// They came only as dependencies, so they may go with what needs them.
    MarkAutomatic {
        manager: Manager,
        names: Vec<String>,
    },
    FinishDpkg,
    Autoclean {
        manager: Manager,
    },
    Upload {
        local: std::path::PathBuf,
        name: String,
        size: u64,
        sha256: String,
    },
    Download {
        url: String,
        name: String,
        sha256: String,
    },
    Unpack {
        name: String,
        folder: String,
    },
    RemoveUnpacked {
        folder: String,
    },
    /// Makes the archive `name` from the sources of nccl-tests.
    BuildTests {
        sources: String,
        version: String,
        name: String,
    },
    /// Makes the archive `name` from what was unpacked on another host.
    Copy {
        from: std::sync::Arc<str>,
        folder: String,
        name: String,
    },
    /// Notes on the host that a recipe takes effect only at the next boot.
    AwaitReboot {
        recipe: String,
        on: bool,
    },
    Reboot,
    RegisterAm {
        folder: String,
        on: bool,
    },
    SwitchSm {
        on: bool,
    },
    Drain {
        nodes: NodeSet,
        reason: Option<String>,
    },
    UndoDrain {
        change: String,
    },
    /// A site check's fix or its undo. The command comes from the site's own file.
    Site {
        id: String,
        undo: bool,
    },
    /// One that a later version wrote. It is shown, and never run or reversed.
    #[serde(other)]
    Unknown,
}

impl Transaction {
    /// As it is previewed: nothing is yet known of what else it does.
    pub fn of(manager: Manager, moves: Vec<Move>) -> Self {
        Self {
            manager,
            moves,
            lifts_holds: false,
            kept_holds: Vec::new(),
            may_remove: true,
            autoremove: false,
            is_final: false,
            is_offline: false,
            spares: Vec::new(),
            brings: Vec::new(),
        }
    }

    pub fn moves_package(&self, name: &str) -> bool {
        self.moves.iter().any(|each| each.name == name)
    }
}

impl Source {
    fn files(&self) -> Vec<String> {
        let name = &self.name;
        match self.manager {
            Manager::Apt => vec![
                format!("/etc/apt/keyrings/sharpdeck-{name}.gpg"),
                format!("/etc/apt/sources.list.d/sharpdeck-{name}.list"),
                format!("/etc/apt/preferences.d/sharpdeck-{name}.pref"),
            ],
            Manager::Dnf => {
                vec![
                    format!("/etc/pki/rpm-gpg/sharpdeck-{name}"),
                    format!("/etc/yum.repos.d/sharpdeck-{name}.repo"),
                ]
            }
        }
    }
}

impl Op {
    /// The files that it replaces, of which the host keeps a backup.
    pub fn files(&self) -> Vec<String> {
        match self {
            Self::SetKey { path, .. } | Self::Write { path, .. } | Self::Delete { path } => {
                vec![path.clone()]
            }
            Self::Source(source) => source.files(),
            _ => Vec::new(),
        }
    }

    /// The values that it sets, for an auditor.
    pub fn moves(&self) -> Vec<String> {
        let or_none = |version: &Option<String>| version.clone().unwrap_or("none".into());
        match self {
            Self::Packages(transaction) => {
                let moves = transaction.moves.iter();
                moves
                    .map(|each| {
                        format!("{} {} → {}", each.name, or_none(&each.from), or_none(&each.to))
                    })
                    .collect()
            }
            Self::SetKey { path, key, value, .. } => vec![format!("{key} → {value} in {path}")],
            Self::Link { interface, up: true } => vec![format!("{interface} down → up")],
            Self::Link { interface, up: false } => vec![format!("{interface} up → down")],
            Self::Write { path, .. } => vec![format!("wrote {path}")],
            Self::Delete { path } => vec![format!("deleted {path}")],
            Self::Restore { path, .. } => vec![format!("restored {path}")],
            Self::Unpack { folder, .. } => vec![format!("unpacked {folder}")],
            Self::Reboot => vec!["rebooted".into()],
            Self::Drain { reason: Some(reason), .. } => {
                vec![format!("in service → drained ({reason})")]
            }
            _ => Vec::new(),
        }
    }

    /// Whether its work stays when a later operation fails, so that an undo has something to do.
    pub fn outlasts_a_failure(&self) -> bool {
        let is_put_back = !self.files().is_empty()
            || matches!(self, Self::Stop { .. } | Self::Start { .. } | Self::Resume { .. });
        !is_put_back && self.inverse("").is_none_or(|inverse| !inverse.is_empty())
    }

    /// What reverses it, given the change that it ran in. None if nothing can.
    pub fn inverse(&self, change: &str) -> Option<Vec<Self>> {
        let inverse = match self.clone() {
            Self::SetKey { .. } | Self::Write { .. } | Self::Delete { .. } | Self::Source(_) => {
                let undo = |path: String| {
                    [
                        Self::ExpectKept { change: change.into(), path: path.clone() },
                        Self::Restore { change: change.into(), path },
                    ]
                };
                return Some(self.files().into_iter().flat_map(undo).collect());
            }
            Self::Link { interface, up } => Self::Link { interface, up: !up },
            Self::Stop { service } if service.daemon() == "sharp_am" => Self::Resume { service },
            Self::Stop { service } => Self::Start { service },
            Self::Start { service } | Self::Resume { service } | Self::Revive { service } => {
                Self::Stop { service }
            }
            Self::Port { firewall, endpoint, open } => {
                Self::Port { firewall, endpoint, open: !open }
            }
            Self::Peermem { load } => Self::Peermem { load: !load },
            Self::Memlock { unit, is_lifted } => Self::Memlock { unit, is_lifted: !is_lifted },
            Self::DnfTimers { on } => Self::DnfTimers { on: !on },
            Self::Enable { unit, on } => Self::Enable { unit, on: !on },
            Self::Packages(Transaction { is_final: true, .. }) => return None,
            Self::Packages(transaction) => {
                let moves = transaction.moves.into_iter().map(|Move { name, from, to, .. }| Move {
                    name,
                    from: to,
                    to: from,
                    file: None,
                });
                let back = Self::Packages(Transaction {
                    moves: moves.collect(),
                    may_remove: false,
                    autoremove: false,
                    spares: Vec::new(),
                    brings: Vec::new(),
                    ..transaction
                });
                let Transaction { manager, brings: names, .. } = transaction;
                let tidying =
                    (!names.is_empty()).then_some(Self::RemoveUnneeded { manager, names });
                return Some([back].into_iter().chain(tidying).collect());
            }
            Self::Hold { names, on } => Self::Hold { names, on: !on },
            Self::Unpack { folder, .. } => Self::RemoveUnpacked { folder },
            Self::AwaitReboot { recipe, on } => Self::AwaitReboot { recipe, on: !on },
            Self::RegisterAm { folder, on } => Self::RegisterAm { folder, on: !on },
            Self::SwitchSm { on } => Self::SwitchSm { on: !on },
            Self::Drain { reason: Some(_), .. } => Self::UndoDrain { change: change.into() },
            Self::Site { id, undo: false } if site_command(&id, true).is_some() => {
                Self::Site { id, undo: true }
            }
            Self::Drain { .. }
            | Self::UndoDrain { .. }
            | Self::Site { .. }
            | Self::Restore { .. }
            | Self::FinishDpkg
            | Self::Reboot
            | Self::Unknown
            | Self::RemoveUnneeded { .. }
            | Self::RemoveUnpacked { .. } => return None,
            Self::ExpectFile { .. }
            | Self::ExpectKept { .. }
            | Self::ExpectFolder { .. }
            | Self::ExpectChange { .. }
            | Self::Ldconfig
            | Self::ReloadUnits
            | Self::Refresh { .. }
            | Self::Autoclean { .. }
            | Self::MarkAutomatic { .. }
            | Self::Upload { .. }
            | Self::BuildTests { .. }
            | Self::Copy { .. }
            | Self::Download { .. } => return Some(Vec::new()),
        };
        Some(vec![inverse])
    }
}

pub(super) fn site_command(id: &str, undo: bool) -> Option<&'static str> {
    let check = assets::get().check.iter().find(|check| check.id == id)?;
    if undo { check.undo.as_deref() } else { check.fix.as_deref() }
}
