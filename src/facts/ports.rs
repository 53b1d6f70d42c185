//! RDMA ports, from sysfs on a live host or from saved `ibstat` output.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::{Context, Fact, Pace, Sections, capture, number, probe};
use crate::assets;
use crate::assets::{Ability, Device};
use crate::base::re;
use crate::inventory::natural;
use crate::remote::Request;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Port {
    pub device: String,
    pub number: u8,
    pub model: u32,
    pub firmware: String,
    /// `ACTIVE`, `INIT`, `ARMED` or `DOWN`.
    pub state: CompactString,
    pub has_link: bool,
    /// Gb/s.
    pub rate: u32,
    pub is_infiniband: bool,
    pub guid: u64,
    /// The address of the GID table's RoCE v2 entry for IPv4.
    pub ipv4_gid: Option<std::net::Ipv4Addr>,
    /// Its own first, then the partitions and bonds above it.
    pub interfaces: Vec<Interface>,
    /// The device's folder under `/sys/devices`.
    pub folder: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub name: String,
    /// Set up by the administrator, whatever its carrier.
    pub is_up: bool,
    pub address: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ports(pub Vec<Port>);

/// A rate in whole Gb/s, for people. The one rate with a fraction is a single lane of SDR.
pub fn rate_text(rate: u32) -> String {
    if rate == 2 { "2.5".into() } else { rate.to_string() }
}

/// Each interface's address, from `ip -o address`: IPv4 if it has both, and never a link-local one.
pub fn addresses(listing: &str) -> BTreeMap<String, String> {
    let mut addresses = BTreeMap::new();
    for family in ["inet", "inet6"] {
        for line in re!(r"(?m)^\d+: ([^\s@]+)\S*\s+(inet6?) ([0-9a-f.:]+)").captures_iter(listing) {
            if &line[2] == family && !line[3].starts_with("fe80:") {
                addresses.entry(line[1].into()).or_insert(line[3].into());
            }
        }
    }
    addresses
}

impl Port {
    /// The functions of one card differ only in the last digit of their PCI address.
    pub fn shares_card_with(&self, other: &Self) -> bool {
        let card =
            |port: &Self| capture(re!(r"([0-9a-f]+:..:..)\..$"), &port.folder).map(str::to_owned);
        self.device == other.device || card(self).is_some_and(|own| Some(own) == card(other))
    }

    /// `mlx5_0:1`, as the SHARP tools take it.
    pub fn spec(&self) -> String {
        format!("{}:{}", self.device, self.number)
    }

    /// The port number is left out when it is 1.
    pub fn name(&self) -> String {
        if self.number == 1 { self.device.clone() } else { self.spec() }
    }

    pub fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }

    pub fn can_stream(&self) -> bool {
        self.hardware().is_none_or(|device| device.sharp != Some(Ability::LowLatency))
    }

    pub fn hardware(&self) -> Option<&'static Device> {
        assets::get().device(self.model)
    }
}

impl Ports {
    pub fn request(context: Context) -> Option<Request> {
        let script = r#"
            netdev() { get "$1/flags"; line="$line|${1##*/}|$x"; }
            for p in /sys/class/infiniband/*/ports/*; do
              [ -d "$p" ] || continue; d=${p%/ports/*}; line="${d##*/}|${p##*/}"
              for f in "$d/hca_type" "$d/fw_ver" "$p/state" "$p/phys_state" "$p/rate" "$p/link_layer" "$p/gids/0"; do get "$f"; line="$line|$x"; done
              gid=; get "$p/link_layer"
              [ "$x" != Ethernet ] || for g in "$p"/gids/*; do
                get "$g"; case $x in 0000:0000:0000:0000:0000:ffff:*) gid=$x;; *) continue;; esac
                get "$p/gid_attrs/types/${g##*/}"; [ "$x" = 'IB/RoCE v1' ] || break; gid=
              done
              line="$line|$gid"; cd -P "$d/device" 2>/dev/null && echo "folder=${d##*/}|$PWD"
              for n in "$d"/device/net/*; do
                get "$n/dev_port"; [ -d "$n" ] && [ "$((${x:-0} + 1))" = "${p##*/}" ] || continue
                netdev "$n"; ! cd -P "$n/master" 2>/dev/null || netdev "$PWD"
              done
              echo "port=$line"
            done
            echo '@@ addresses'; [ -z "$line" ] || must ip -o address
            echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, script))
    }
}

impl Fact for Ports {
    const ID: &'static str = "ports";
    const PACE: Pace = Pace::Quick;

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let addresses = addresses(sections.section("addresses").unwrap_or_default());
        let folders: BTreeMap<_, _> =
            sections.values("folder").filter_map(|line| line.split_once('|')).collect();
        let interface = |cells: &[&str]| {
            let is_up = number(cells[1])? & 1 == 1;
            Some(Interface {
                name: cells[0].into(),
                is_up,
                address: addresses.get(cells[0]).cloned(),
            })
        };
        let port = |line: &str| {
            let cells: Vec<_> = line.split('|').collect();
            let [
                device,
                port,
                model,
                firmware,
                state,
                physical,
                rate,
                layer,
                gid,
                ipv4_gid,
                ref netdevs @ ..,
            ] = cells[..]
            else {
                return None;
            };
            Some(Port {
                device: device.into(),
                number: port.parse().ok()?,
                model: model.trim_start_matches("MT").parse().unwrap_or(0),
                firmware: firmware.into(),
                state: state.split_once(": ")?.1.into(),
                has_link: physical.ends_with("LinkUp"),
                rate: rate.split([' ', '.']).next()?.parse().unwrap_or(0),
                is_infiniband: layer == "InfiniBand",
                guid: u64::from_str_radix(&gid.split(':').skip(4).collect::<String>(), 16)
                    .unwrap_or(0),
                ipv4_gid: ipv4_gid
                    .parse::<std::net::Ipv6Addr>()
                    .ok()
                    .and_then(|gid| gid.to_ipv4_mapped()),
                interfaces: netdevs.chunks_exact(2).map(interface).collect::<Option<_>>()?,
                folder: folders.get(device).copied().unwrap_or_default().into(),
            })
        };
        let ports = sections
            .values("port")
            .map(|line| port(line).ok_or(format!("a port's state could not be read: {line}")));
        Ok(Self::new(ports.collect::<Result<_, _>>()?))
    }
}

impl Ports {
    /// ConnectX-8's `smi` devices carry management traffic only.
    fn new(mut ports: Vec<Port>) -> Self {
        ports.iter_mut().for_each(|port| port.interfaces.shrink_to_fit());
        ports.retain(|port| !port.device.starts_with("smi"));
        ports.sort_by(|left, right| {
            natural(&left.device, &right.device).then(left.number.cmp(&right.number))
        });
        Self(ports)
    }

    pub fn from_ibstatus(text: &str) -> Self {
        let heading = re!(r"Infiniband device '([^']+)' port (\d+) status:");
        let blocks = heading.captures_iter(text).zip(heading.split(text).skip(1));
        let ports = blocks.filter_map(|(title, body)| {
            Some(Port {
                device: title[1].into(),
                number: title[2].parse().ok()?,
                state: capture(re!(r"(?m)^\s*state:\s*\d+: (\w+)"), body)?.into(),
                has_link: body.contains("LinkUp"),
                rate: capture(re!(r"rate:\s*(\d+)"), body)?.parse().ok()?,
                is_infiniband: capture(re!(r"link_layer:\s*(\w+)"), body)? != "Ethernet",
                ..Port::default()
            })
        });
        Self::new(ports.collect())
    }

    pub fn from_ibstat(text: &str) -> Self {
        let mut ports = Vec::new();
        for block in re!(r"(?m)^\s*CA '").split(text).skip(1) {
            let numbers = re!(r"(?m)^\s*Port (\d+):").captures_iter(block);
            for (port, body) in numbers.zip(re!(r"(?m)^\s*Port \d+:").split(block).skip(1)) {
                let state = capture(re!(r"State: (\w+)"), body)
                    .unwrap_or_default()
                    .to_uppercase()
                    .replace("IALIZING", "");
                let Some(layer) = capture(re!(r"Link layer: (\w+)"), body) else { continue };
                ports.push(Port {
                    device: block.split('\'').next().unwrap_or_default().into(),
                    number: port[1].parse().unwrap_or(1),
                    model: capture(re!(r"CA type: MT(\d+)"), block)
                        .and_then(|model| model.parse().ok())
                        .unwrap_or(0),
                    state: state.into(),
                    has_link: body.contains("LinkUp"),
                    rate: capture(re!(r"Rate: (\d+)"), body)
                        .and_then(|rate| rate.parse().ok())
                        .unwrap_or(0),
                    is_infiniband: ["InfiniBand", "IB"].contains(&layer),
                    ..Port::default()
                });
            }
        }
        Self::new(ports)
    }
}
