//! The operations that plans are made of: each one's shell command, and its inverse.
//!
//! Commands are rebuilt from these values, with every argument quoted, so nothing in a record is ever run as text.

use serde::{Deserialize, Serialize};

use crate::assets;
use crate::base::text::quote;
use crate::facts::firewall::Firewall;
use crate::facts::services::Ufm;
use crate::facts::system::Manager;
use crate::facts::{reach::Endpoint, switch};
use crate::inventory::NodeSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Opensm {
        unit: String,
    },
    SharpAm,
    Ufm(Ufm),
    /// UFM's `sharp_am` alone; the subnet manager stays up.
    UfmSharp(Ufm),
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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Transaction {
    pub manager: Manager,
    pub moves: Vec<Move>,
    pub lifts_holds: bool,
    /// The preview showed removals. Otherwise apt is forbidden any.
    pub may_remove: bool,
    pub autoremove: bool,
    /// A version that it replaces is no longer on offer, so it could not be put back.
    #[serde(default)]
    pub is_final: bool,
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
    /// Starts `sharp_am` again after a restart of something else. It may have its own reasons to die, which are the next
    /// step's business and no cause to put the files back.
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
    DnfTimers {
        on: bool,
    },
    Source(Source),
    Refresh {
        mark: String,
    },
    Packages(Transaction),
    Hold {
        names: Vec<String>,
        on: bool,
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
}

fn words<'a>(all: impl IntoIterator<Item = &'a String>) -> String {
    all.into_iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

impl Service {
    pub fn daemon(&self) -> &'static str {
        if matches!(self, Self::SharpAm | Self::UfmSharp(_)) { "sharp_am" } else { "opensm" }
    }

    fn command(&self, verb: &str) -> String {
        match self {
            Self::Opensm { unit } => format!("service {} {verb}", quote(unit)),
            Self::SharpAm => format!("service sharp_am {verb}"),
            Self::Ufm(Ufm::BareMetal) => format!("/etc/init.d/ufmd {verb}"),
            Self::Ufm(Ufm::Docker) => format!("service ufm-enterprise {verb}"),
            Self::Ufm(Ufm::Ha) => format!("ufm_ha_cluster {verb}"),
            Self::UfmSharp(Ufm::Docker) => format!("docker exec ufm /etc/init.d/ufmd sharp_{verb}"),
            Self::UfmSharp(_) => format!("/etc/init.d/ufmd sharp_{verb}"),
        }
    }

    /// Pacemaker and Docker return before the daemons are up.
    fn patience(&self) -> u32 {
        if matches!(self, Self::Ufm(Ufm::Ha | Ufm::Docker)) { 180 } else { 10 }
    }
}

impl Source {
    pub fn commands(&self) -> Vec<String> {
        let key = match &self.key {
            Key::Given(key) => Some(format!("key_given {}", quote(key))),
            Key::Fetched { urls, fingerprint } => {
                Some(format!("key_from {} {}", quote(fingerprint.as_deref().unwrap_or("-")), words(urls)))
            }
            Key::Unsigned => None,
        };
        let source = match self.manager {
            Manager::Apt => format!("apt_source {}", words([&self.name, &self.url].into_iter().chain(&self.suite))),
            Manager::Dnf => format!("dnf_source {} {}", words([&self.name, &self.url]), u8::from(key.is_some())),
        };
        key.into_iter().chain([source]).collect()
    }

    fn files(&self) -> Vec<String> {
        let name = &self.name;
        match self.manager {
            Manager::Apt => vec![
                format!("/etc/apt/keyrings/sharpdeck-{name}.gpg"),
                format!("/etc/apt/sources.list.d/sharpdeck-{name}.list"),
            ],
            Manager::Dnf => {
                vec![format!("/etc/pki/rpm-gpg/sharpdeck-{name}"), format!("/etc/yum.repos.d/sharpdeck-{name}.repo")]
            }
        }
    }
}

impl Transaction {
    /// The package manager's arguments: one list to remove and one to install, where there is something to do.
    pub fn arguments(&self) -> Vec<String> {
        let is_apt = self.manager == Manager::Apt;
        let flag = |on: bool, apt: &'static str, dnf: &'static str| {
            if !on {
                ""
            } else if is_apt {
                apt
            } else {
                dnf
            }
        };
        let holds = flag(self.lifts_holds, " --allow-change-held-packages", " --disableexcludes=main");
        let gone = words(self.moves.iter().filter(|each| each.to.is_none()).map(|each| &each.name));
        let spec = |each: &Move| match (&each.file, &each.to) {
            (Some(file), _) => Some(format!("\"$D\"/{}", quote(file))),
            (_, to) => Some(quote(&format!("{}{}{}", each.name, if is_apt { '=' } else { '-' }, to.as_ref()?))),
        };
        let wanted = self.moves.iter().filter_map(spec).collect::<Vec<_>>().join(" ");
        let is_downgrade = self.moves.iter().any(|each| {
            each.from.as_ref().zip(each.to.as_ref()).is_some_and(|(from, to)| super::install::order(to, from).is_lt())
        });
        let remove = format!(
            "remove{holds}{}{} {gone}",
            flag(self.autoremove, " --autoremove", ""),
            flag(!self.autoremove, "", " --noautoremove")
        );
        let install = format!(
            "install{holds}{}{} {wanted}",
            flag(!self.may_remove, " --no-remove", ""),
            flag(is_downgrade, " --allow-downgrades", "")
        );
        [(gone, remove), (wanted, install)]
            .into_iter()
            .filter(|(names, _)| !names.is_empty())
            .map(|(_, arguments)| arguments)
            .collect()
    }
}

fn port(firewall: &Firewall, Endpoint { interface, address, port }: &Endpoint, open: bool) -> Vec<String> {
    let interface = quote(interface);
    match firewall {
        Firewall::None => Vec::new(),
        // A zone can hold other interfaces too, so the rule is for the IPoIB address alone.
        Firewall::Firewalld => {
            let zone = format!(
                "\"$(firewall-cmd --get-zone-of-interface={interface} 2>/dev/null || firewall-cmd --get-default-zone)\""
            );
            let (verb, rule) = (
                if open { "add" } else { "remove" },
                quote(&format!("rule family=ipv4 destination address={address} port port={port} protocol=tcp accept")),
            );
            ["", " --permanent"]
                .map(|when| format!("firewall-cmd{when} --zone={zone} --{verb}-rich-rule={rule}"))
                .into()
        }
        Firewall::Ufw => vec![format!(
            "ufw {}allow in on {interface} to any port {port} proto tcp",
            if open { "" } else { "delete " }
        )],
        Firewall::Nftables(chains) if open => chains
            .iter()
            .map(|chain| {
                format!(
                    "nft insert rule {} iifname {interface} tcp dport {port} accept comment sharpdeck",
                    words(chain)
                )
            })
            .collect(),
        Firewall::Nftables(chains) => chains.iter().map(|chain| format!("nft_close {}", words(chain))).collect(),
    }
}

impl Op {
    /// What must hold before any operation of the plan runs.
    pub fn guards(&self) -> Vec<String> {
        let or_none = |version: &Option<String>| quote(version.as_deref().unwrap_or("none"));
        match self {
            Self::ExpectFile { path, sha256 } => {
                vec![format!("expect_file {} {}", quote(path), quote(sha256.as_deref().unwrap_or("absent")))]
            }
            Self::ExpectKept { change, path } => vec![format!("expect_kept {}", words([change, path]))],
            Self::Packages(Transaction { manager, moves, may_remove, .. }) => {
                let manager = if *manager == Manager::Apt { "MANAGER=apt" } else { "MANAGER=dnf" };
                let versions = moves.iter().map(|each| {
                    format!(
                        "{manager} expect_package {} {} {}",
                        quote(&each.name),
                        or_none(&each.from),
                        or_none(&each.to)
                    )
                });
                let gone = words(moves.iter().filter(|each| each.to.is_none() && !may_remove).map(|each| &each.name));
                versions.chain((!gone.is_empty()).then(|| format!("{manager} expect_unneeded {gone}"))).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn commands(&self) -> Vec<String> {
        let command = match self {
            Self::ExpectFile { .. } | Self::ExpectKept { .. } => return Vec::new(),
            Self::ExpectFolder { path } => format!("expect_folder {}", quote(path)),
            Self::SetKey { path, section, key, value } => format!("set_key {}", words([path, &section.clone().unwrap_or_default(), key, value])),
            Self::Write { path, text } => format!("write_file {} {}", quote(path), text.lines().map(quote).collect::<Vec<_>>().join(" ")),
            Self::Delete { path } => format!("delete_file {}", quote(path)),
            Self::Restore { change, path } => format!("restore {}", words([change, path])),
            Self::Link { interface, up } => format!("ip link set dev {} {}", quote(interface), if *up { "up" } else { "down" }),
            Self::Stop { service } => format!("{}; await_stopped {} {}", service.command("stop"), service.daemon(), service.patience() * 3),
            Self::Start { service } => format!("{} && await_running {} {}", service.command("start"), service.daemon(), service.patience()),
            Self::Revive { service } => return [Self::Stop { service: service.clone() }, Self::Start { service: service.clone() }].iter().flat_map(Self::commands).collect(),
            Self::Resume { service } => format!("{} || true", service.command("start")),
            Self::Port { firewall, endpoint, open } => return port(firewall, endpoint, *open),
            Self::Peermem { load } => format!("modprobe {}nvidia-peermem", if *load { "" } else { "-r " }),
            Self::Ldconfig => "ldconfig".into(),
            Self::DnfTimers { on: false } => "cd /etc/systemd/system/timers.target.wants && ls -d dnf-automatic*.timer >\"$D/../timers\" && xargs systemctl disable --now <\"$D/../timers\"".into(),
            Self::DnfTimers { on: true } => "xargs systemctl enable --now <\"$D/../timers\"".into(),
            Self::Source(source) => return source.commands(),
            Self::Refresh { mark } => format!("apt_update {}", quote(mark)),
            Self::Packages(transaction) => {
                let program = if transaction.manager == Manager::Apt { "apt_get" } else { "dnf_do" };
                return transaction.arguments().iter().map(|arguments| format!("{program} {arguments}")).collect();
            }
            Self::Hold { names, on } => format!("apt-mark {} -- {}", if *on { "hold" } else { "unhold" }, words(names)),
            Self::FinishDpkg => "dpkg --force-confold --configure -a".into(),
            Self::Autoclean { manager: Manager::Apt } => "apt_get autoclean".into(),
            Self::Autoclean { manager: Manager::Dnf } => "dnf_do clean packages".into(),
            Self::Upload { name, sha256, .. } => format!("receive {}", words([name, sha256])),
            Self::Download { url, name, sha256 } => format!("download {}", words([url, name, sha256])),
            Self::Unpack { name, folder } => format!("unpack {}", words([name, folder])),
            Self::RemoveUnpacked { folder } => format!("remove_unpacked {}", quote(folder)),
            Self::RegisterAm { folder, on } => {
                let program = quote(&format!("{folder}/sbin/sharp_daemons_setup.sh"));
                format!("(trusted {program}) && {program} {} -d sharp_am", if *on { "-s" } else { "-r" })
            }
            Self::SwitchSm { on } => switch::cli(&["configure terminal", if *on { "ib sm" } else { "no ib sm" }, "configuration write"]),
            Self::Drain { nodes, reason } => {
                let nodes = quote(&nodes.iter().collect::<Vec<_>>().join(","));
                reason.as_ref().map_or(format!("scontrol update nodename={nodes} state=resume"), |reason| format!("drain {nodes} {}", quote(reason)))
            }
            Self::UndoDrain { change } => format!("undo_drain {}", quote(change)),
            Self::Site { id, undo } => format!("sh -c {}", quote(site_command(id, *undo).unwrap_or("echo 'the site check is gone'; exit 1"))),
        };
        vec![command]
    }

    /// The files that it replaces, of which the host keeps a backup.
    pub fn files(&self) -> Vec<String> {
        match self {
            Self::SetKey { path, .. } | Self::Write { path, .. } | Self::Delete { path } => vec![path.clone()],
            Self::Source(source) => source.files(),
            _ => Vec::new(),
        }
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
            Self::Start { service } | Self::Resume { service } | Self::Revive { service } => Self::Stop { service },
            Self::Port { firewall, endpoint, open } => Self::Port { firewall, endpoint, open: !open },
            Self::Peermem { load } => Self::Peermem { load: !load },
            Self::DnfTimers { on } => Self::DnfTimers { on: !on },
            Self::Packages(Transaction { is_final: true, .. }) => return None,
            Self::Packages(transaction) => {
                let moves = transaction.moves.into_iter().map(|Move { name, from, to, .. }| Move {
                    name,
                    from: to,
                    to: from,
                    file: None,
                });
                Self::Packages(Transaction {
                    moves: moves.collect(),
                    may_remove: false,
                    autoremove: false,
                    ..transaction
                })
            }
            Self::Hold { names, on } => Self::Hold { names, on: !on },
            Self::Unpack { folder, .. } => Self::RemoveUnpacked { folder },
            Self::RegisterAm { folder, on } => Self::RegisterAm { folder, on: !on },
            Self::SwitchSm { on } => Self::SwitchSm { on: !on },
            Self::Drain { reason: Some(_), .. } => Self::UndoDrain { change: change.into() },
            Self::Site { id, undo: false } if site_command(&id, true).is_some() => Self::Site { id, undo: true },
            Self::Drain { .. }
            | Self::UndoDrain { .. }
            | Self::Site { .. }
            | Self::Restore { .. }
            | Self::FinishDpkg
            | Self::RemoveUnpacked { .. } => return None,
            Self::ExpectFile { .. }
            | Self::ExpectKept { .. }
            | Self::ExpectFolder { .. }
            | Self::Ldconfig
            | Self::Refresh { .. }
            | Self::Autoclean { .. }
            | Self::Upload { .. }
            | Self::Download { .. } => return Some(Vec::new()),
        };
        Some(vec![inverse])
    }
}

fn site_command(id: &str, undo: bool) -> Option<&'static str> {
    let check = assets::get().check.iter().find(|check| check.id == id)?;
    if undo { check.undo.as_deref() } else { check.fix.as_deref() }
}
