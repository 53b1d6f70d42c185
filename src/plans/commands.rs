//! Each operation's shell commands. They are rebuilt from its values, with every argument quoted,
//! so nothing in a record is ever run as text.

use super::ops::{Key, Move, Op, Service, Source, Transaction, UfmControl, site_command};
use crate::base::text::quote;
use crate::facts::firewall::Firewall;
use crate::facts::packages::INSTALLING_TIMERS;
use crate::facts::services::UFM_UNIT;
use crate::facts::system::{AWAITS_REBOOT, Manager};
use crate::facts::{Endpoint, switch};

fn words<'a>(all: impl IntoIterator<Item = &'a String>) -> String {
    all.into_iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

impl Service {
    pub fn daemon(&self) -> &'static str {
        match self {
            Self::Systemd { unit } if unit == "sharp_am" => "sharp_am",
            Self::SharpAm | Self::UfmSharp(_) => "sharp_am",
            _ => "opensm",
        }
    }

    fn command(&self, verb: &str) -> String {
        match self {
            // A unit that has hit its start limit refuses to start until that is reset.
            Self::Systemd { unit } if verb == "start" => {
                format!("systemctl reset-failed {0} 2>/dev/null; systemctl start {0}", quote(unit))
            }
            Self::Systemd { unit } => format!("systemctl {verb} {}", quote(unit)),
            Self::Opensm { unit } => format!("service {} {verb}", quote(unit)),
            Self::SharpAm => format!("service sharp_am {verb}"),
            Self::Ufm(UfmControl::BareMetal) => format!("outside_login /etc/init.d/ufmd {verb}"),
            Self::Ufm(UfmControl::Docker) => format!("service {UFM_UNIT} {verb}"),
            Self::Ufm(UfmControl::Ha) => format!("ufm_ha_cluster {verb}"),
            Self::UfmSharp(UfmControl::Docker) => {
                format!("docker exec ufm /etc/init.d/ufmd sharp_{verb}")
            }
            Self::UfmSharp(_) => format!("outside_login /etc/init.d/ufmd sharp_{verb}"),
        }
    }

    /// What shows that it could be started again.
    fn guard(&self) -> String {
        match self {
            Self::Systemd { unit } | Self::Opensm { unit } => {
                format!("expect_startable {}", quote(unit))
            }
            Self::SharpAm => "expect_startable sharp_am".into(),
            Self::Ufm(UfmControl::BareMetal) => "expect_able test -x /etc/init.d/ufmd".into(),
            Self::Ufm(UfmControl::Docker) => format!("expect_startable {UFM_UNIT}"),
            Self::Ufm(UfmControl::Ha) => "expect_able has ufm_ha_cluster".into(),
            Self::UfmSharp(UfmControl::Docker) => {
                "expect_able docker exec ufm grep -q sharp_start /etc/init.d/ufmd".into()
            }
            Self::UfmSharp(_) => "expect_able grep -q sharp_start /etc/init.d/ufmd".into(),
        }
    }

    /// Seconds. Pacemaker and Docker return before the daemons are up.
    fn patience(&self) -> u32 {
        match self {
            Self::Ufm(UfmControl::Ha | UfmControl::Docker) => 180,
            Self::Systemd { unit } if unit == UFM_UNIT => 180,
            _ => 10,
        }
    }
}

impl Source {
    pub fn commands(&self) -> Vec<String> {
        let key = match &self.key {
            Key::Given(key) => Some(format!("key_given {}", quote(key))),
            Key::Fetched { urls, fingerprint } => Some(format!(
                "key_from {} {}",
                quote(fingerprint.as_deref().unwrap_or("-")),
                words(urls)
            )),
            Key::Unsigned => None,
        };
        let source = match self.manager {
            Manager::Apt => format!(
                "apt_source {}",
                words([&self.name, &self.url].into_iter().chain(&self.suite))
            ),
            Manager::Dnf => {
                format!(
                    "dnf_source {} {} {}",
                    words([&self.name, &self.url]),
                    u8::from(key.is_some()),
                    quote(&self.only.join(","))
                )
            }
        };
        let needs_pin = self.manager == Manager::Apt && !self.only.is_empty();
        let pin = needs_pin.then(|| format!("apt_pin {}", words([&self.name, &self.url])));
        key.into_iter().chain([source]).chain(pin).collect()
    }
}

impl Transaction {
    pub fn downgrades(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|each| {
            let both = each.from.as_ref().zip(each.to.as_ref());
            both.is_some_and(|(from, to)| super::install::task::by_release(to, from).is_lt())
        })
    }
    /// The package manager's arguments: one list to remove and one to install, where there is
    /// something to do.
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
        // An empty value clears dnf's list, and the next one adds to it.
        let mut holds =
            flag(self.lifts_holds, " --allow-change-held-packages", " --setopt=excludepkgs=")
                .to_owned();
        if !self.kept_holds.is_empty() {
            holds += &format!(
                " {}",
                quote(&format!("--setopt=excludepkgs={}", self.kept_holds.join(",")))
            );
        }
        let gone = words(self.moves.iter().filter(|each| each.to.is_none()).map(|each| &each.name));
        let spec = |each: &Move| match (&each.file, &each.to) {
            (Some(file), _) => Some(format!("\"$D\"/{}", quote(file))),
            (_, to) => Some(quote(&format!(
                "{}{}{}",
                each.name,
                if is_apt { '=' } else { '-' },
                to.as_ref()?
            ))),
        };
        let wanted = self.moves.iter().filter_map(spec).collect::<Vec<_>>().join(" ");
        let spares: String = self
            .spares
            .iter()
            .map(|file| match self.manager {
                Manager::Apt => format!(" --with-source \"$D\"/{}", quote(file)),
                Manager::Dnf => format!(" \"$D\"/{}", quote(file)),
            })
            .collect();
        let offline = flag(self.is_offline, " $APT_OFFLINE", " '--disablerepo=*'");
        let is_downgrade = self.downgrades().next().is_some();
        let remove = format!(
            "remove{offline}{holds}{}{} {gone}",
            flag(self.autoremove, " --autoremove", ""),
            flag(!self.autoremove, "", " --noautoremove")
        );
        let install = format!(
            "install{offline}{holds}{}{}{spares} {wanted}",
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

fn port(
    firewall: &Firewall,
    Endpoint { interface, address, port }: &Endpoint,
    open: bool,
) -> Vec<String> {
    let interface = quote(interface);
    let unless_the_sites = if open { "open_port" } else { "close_port" };
    match firewall {
        Firewall::None => Vec::new(),
        // A zone can hold other interfaces too, so the rule is for the IPoIB address alone.
        Firewall::Firewalld => {
            let zone = format!(
                "\"$(firewall-cmd --get-zone-of-interface={interface} 2>/dev/null || \
                 firewall-cmd --get-default-zone)\""
            );
            let verb = if open { "add" } else { "remove" };
            let family = if address.contains(':') { "ipv6" } else { "ipv4" };
            let rule = quote(&format!(
                "rule family={family} destination address={address} port port={port} \
                 protocol=tcp accept"
            ));
            ["", " --permanent"]
                .map(|when| {
    let test = quote(&format!("firewall-cmd{when} --zone={zone} --query-rich-rule={rule}"));
    format!("{unless_the_sites} {test} firewall-cmd{when} --zone={zone} --{verb}-rich-rule={rule}")
})
                .into()
        }
        Firewall::Ufw => {
            let rule = format!("allow in on {interface} to any port {port} proto tcp");
            let test = quote(&format!("ufw --dry-run {rule} | grep -q ^Skipping"));
            vec![format!(
                "{unless_the_sites} {test} ufw_safely {}{rule}",
                if open { "" } else { "delete " }
            )]
        }
        Firewall::Nftables(chains) if open => chains
            .iter()
            .map(|chain| {
                format!(
                    "nft insert rule {} iifname {interface} tcp dport {port} accept comment \
                     sharpdeck",
                    words(chain)
                )
            })
            .collect(),
        Firewall::Nftables(chains) => {
            chains.iter().map(|chain| format!("nft_close {}", words(chain))).collect()
        }
    }
}

impl Op {
    /// What must hold before any operation of the plan runs.
    pub fn guards(&self) -> Vec<String> {
        let or_none = |version: &Option<String>| quote(version.as_deref().unwrap_or("none"));
        match self {
            Self::ExpectFile { path, sha256 } => {
                vec![format!(
                    "expect_file {} {}",
                    quote(path),
                    quote(sha256.as_deref().unwrap_or("absent"))
                )]
            }
            Self::Stop { service } => vec![service.guard()],
            Self::Revive { service } => {
                vec![format!("expect_stopped {}", service.daemon()), service.guard()]
            }
            Self::ExpectChange { change } => vec![format!("expect_change {}", quote(change))],
            Self::RemoveUnpacked { folder } => vec![format!("expect_untouched {}", quote(folder))],
            Self::RemoveUnneeded { manager, names } => {
                let guard =
                    |name: &String| format!("MANAGER={manager} expect_unedited {}", quote(name));
                names.iter().map(guard).collect()
            }
            Self::RegisterAm { on: false, .. } => vec!["expect_units_kept".into()],
            Self::ExpectKept { change, path } => {
                vec![format!("expect_kept {}", words([change, path]))]
            }
            Self::Packages(Transaction { manager, moves, may_remove, .. }) => {
                let manager = format!("MANAGER={manager}");
                let versions = moves.iter().map(|each| {
                    format!(
                        "{manager} expect_package {} {} {}",
                        quote(&each.name),
                        or_none(&each.from),
                        or_none(&each.to)
                    )
                });
                let gone = words(
                    moves
                        .iter()
                        .filter(|each| each.to.is_none() && !may_remove)
                        .map(|each| &each.name),
                );
                versions
                    .chain((!gone.is_empty()).then(|| format!("{manager} expect_unneeded {gone}")))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn commands(&self) -> Vec<String> {
        let command = match self {
            Self::ExpectFile { .. } | Self::ExpectKept { .. } | Self::ExpectChange { .. } => {
                return Vec::new();
            }
            Self::ExpectFolder { path } => format!("expect_folder {}", quote(path)),
            Self::SetKey { path, section, key, value } => {
                format!(
                    "set_key {}",
                    words([path, &section.clone().unwrap_or_default(), key, value])
                )
            }
            Self::Write { path, text } => {
                format!(
                    "write_file {} {}",
                    quote(path),
                    text.lines().map(quote).collect::<Vec<_>>().join(" ")
                )
            }
            Self::Delete { path } => format!("delete_file {}", quote(path)),
            Self::Restore { change, path } => format!("restore {}", words([change, path])),
            Self::Link { interface, up } => {
                format!("ip link set dev {} {}", quote(interface), if *up { "up" } else { "down" })
            }
            Self::Stop { service } => {
                format!(
                    "{}; await_stopped {} {}",
                    service.command("stop"),
                    service.daemon(),
                    service.patience() * 3
                )
            }
            Self::Start { service } => {
                format!(
                    "{} && await_running {} {}",
                    service.command("start"),
                    service.daemon(),
                    service.patience()
                )
            }
            Self::Revive { service } => {
                return [
                    Self::Stop { service: service.clone() },
                    Self::Start { service: service.clone() },
                ]
                .iter()
                .flat_map(Self::commands)
                .collect();
            }
            Self::Resume { service } => format!("{} || true", service.command("start")),
            Self::Port { firewall, endpoint, open } => return port(firewall, endpoint, *open),
            Self::Peermem { load } => {
                format!("modprobe {}nvidia-peermem", if *load { "" } else { "-r " })
            }
            Self::Ldconfig => "ldconfig".into(),
            Self::ReloadUnits => "systemctl daemon-reload".into(),
            Self::Memlock { unit, is_lifted: true } => format!("lift_memlock {}", quote(unit)),
            Self::Memlock { unit, is_lifted: false } => format!("lower_memlock {}", quote(unit)),
            Self::Unknown => "echo 'this version does not know the operation'; false".into(),
            Self::DnfTimers { on: false } => {
                format!(
                    "{INSTALLING_TIMERS} >\"$D/../timers\"; xargs systemctl disable --now \
                     <\"$D/../timers\""
                )
            }
            Self::DnfTimers { on: true } => "xargs systemctl enable --now <\"$D/../timers\"".into(),
            Self::Enable { unit, on } => {
                format!("systemctl {} {}", if *on { "enable" } else { "disable" }, quote(unit))
            }
            Self::Source(source) => return source.commands(),
            Self::Refresh { mark } => format!("apt_update {}", quote(mark)),
            Self::Packages(transaction) => {
                let program = match transaction.manager {
                    Manager::Apt => "apt_get",
                    Manager::Dnf => "dnf_do",
                };
                return transaction
                    .arguments()
                    .iter()
                    .map(|arguments| format!("{program} {arguments}"))
                    .collect();
            }
            Self::RemoveUnneeded { manager, names } => {
                format!("MANAGER={manager} remove_unneeded {}", words(names))
            }
            Self::Hold { names, on } => {
                format!("apt-mark {} -- {}", if *on { "hold" } else { "unhold" }, words(names))
            }
            Self::MarkAutomatic { manager: Manager::Apt, names } => {
                format!("apt-mark auto -- {}", words(names))
            }
            Self::MarkAutomatic { manager: Manager::Dnf, names } => {
                format!(
                    "dnf -q '--disablerepo=*' --setopt=excludepkgs= mark remove {}",
                    words(names)
                )
            }
            Self::FinishDpkg => "finish_dpkg".into(),
            Self::Autoclean { manager: Manager::Apt } => "apt_get autoclean".into(),
            Self::Autoclean { manager: Manager::Dnf } => "dnf_do clean packages".into(),
            Self::Upload { name, sha256, .. } => format!("receive {}", words([name, sha256])),
            Self::Download { url, name, sha256 } => {
                format!("download {}", words([url, name, sha256]))
            }
            Self::Unpack { name, folder } => format!("unpack {}", words([name, folder])),
            Self::RemoveUnpacked { folder } => format!("remove_unpacked {}", quote(folder)),
            Self::BuildTests { sources, version, name } => {
                format!("build_tests {}", words([sources, version, name]))
            }
            Self::Copy { from, folder, .. } => {
                format!("copy_unpacked {} {}", quote(from), quote(folder))
            }
            Self::AwaitReboot { recipe, on: true } => {
                format!("await_reboot {}", quote(&format!("{AWAITS_REBOOT}{recipe}")))
            }
            Self::AwaitReboot { recipe, on: false } => {
                format!("rm -f {}", quote(&format!("{AWAITS_REBOOT}{recipe}")))
            }
            Self::Reboot => "reboot_soon".into(),
            Self::RegisterAm { folder, on } => {
                let program = quote(&format!("{folder}/sbin/sharp_daemons_setup.sh"));
                format!(
                    "(trusted {program}) && register_am {program} {}",
                    if *on { "-s" } else { "-r" }
                )
            }
            Self::SwitchSm { on } => switch::cli(&[
                "configure terminal",
                if *on { "ib sm" } else { "no ib sm" },
                "configuration write",
            ]),
            Self::Drain { nodes, reason } => {
                let nodes = quote(&nodes.iter().collect::<Vec<_>>().join(","));
                reason
                    .as_ref()
                    .map_or(format!("scontrol update nodename={nodes} state=undrain"), |reason| {
                        format!("drain {nodes} {}", quote(reason))
                    })
            }
            Self::UndoDrain { change } => format!("undo_drain {}", quote(change)),
            Self::Site { id, undo } => {
                format!(
                    "sh -c {}",
                    quote(
                        site_command(id, *undo).unwrap_or("echo 'the site check is gone'; exit 1")
                    )
                )
            }
        };
        vec![command]
    }
}
