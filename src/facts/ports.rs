//! RDMA ports, from sysfs on a live host or from saved `ibstat` output.

use super::{Context, Fact, Facts, Pace, Sections, capture, number, probe};
use crate::assets::{self, Device};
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
    pub state: String,
    pub has_link: bool,
    /// Gb/s.
    pub rate: u32,
    pub is_infiniband: bool,
    pub guid: u64,
    /// Whether the GID table has its IPv4 entry, which RoCE v2 needs.
    pub has_ipv4_gid: bool,
    pub interface: Option<Interface>,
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

impl Port {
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

    pub fn hardware(&self) -> Option<&'static Device> {
        assets::get().device(self.model)
    }
}

impl Fact for Ports {
    const ID: &'static str = "ports";
    const PACE: Pace = Pace::Quick;

    fn request(_: &Facts, context: Context) -> Option<Request> {
        let script = r#"
            for p in /sys/class/infiniband/*/ports/*; do
              [ -d "$p" ] || continue; d=${p%/ports/*}; line="${d##*/}|${p##*/}"
              for f in "$d/hca_type" "$d/fw_ver" "$p/state" "$p/phys_state" "$p/rate" "$p/link_layer" "$p/gids/0" "$p/gids/3"; do get "$f"; line="$line|$x"; done
              for n in "$d"/device/net/*; do
                get "$n/dev_port"; [ -d "$n" ] && [ "$((${x:-0} + 1))" = "${p##*/}" ] && [ ! -e "$n/parent" ] || continue
                get "$n/flags"; line="$line|${n##*/}|$x"; break
              done
              echo "port=$line"
            done
            echo '@@ addresses'; [ -z "$line" ] || ip -o -4 address
            echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, script))
    }

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let address = |name: &str| {
            let lines = sections.section("addresses")?.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
            lines
                .filter(|words| words.len() > 3 && words[1] == name)
                .find_map(|words| Some(words[3].split('/').next()?.to_owned()))
        };
        let port = |line: &str| {
            let cells: Vec<_> = line.split('|').collect();
            let [device, port, model, firmware, state, physical, rate, layer, gid, gid3, ref interface @ ..] =
                cells[..]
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
                guid: u64::from_str_radix(&gid.split(':').skip(4).collect::<String>(), 16).unwrap_or(0),
                has_ipv4_gid: gid3.contains("0000:ffff:"),
                interface: match *interface {
                    [name, flags] => {
                        Some(Interface { name: name.into(), is_up: number(flags)? & 1 == 1, address: address(name) })
                    }
                    _ => None,
                },
            })
        };
        let ports =
            sections.values("port").map(|line| port(line).ok_or(format!("a port's state could not be read: {line}")));
        Ok(Self::new(ports.collect::<Result<_, _>>()?))
    }
}

impl Ports {
    /// ConnectX-8's `smi` devices carry management traffic only.
    fn new(mut ports: Vec<Port>) -> Self {
        ports.retain(|port| !port.device.starts_with("smi"));
        ports.sort_by(|left, right| natural(&left.device, &right.device).then(left.number.cmp(&right.number)));
        Self(ports)
    }

    pub fn from_ibstat(text: &str) -> Self {
        let mut ports = Vec::new();
        for block in re!(r"(?m)^\s*CA '").split(text).skip(1) {
            let numbers = re!(r"(?m)^\s*Port (\d+):").captures_iter(block);
            for (port, body) in numbers.zip(re!(r"(?m)^\s*Port \d+:").split(block).skip(1)) {
                let state =
                    capture(re!(r"State: (\w+)"), body).unwrap_or_default().to_uppercase().replace("IALIZING", "");
                let Some(layer) = capture(re!(r"Link layer: (\w+)"), body) else { continue };
                ports.push(Port {
                    device: block.split('\'').next().unwrap_or_default().into(),
                    number: port[1].parse().unwrap_or(1),
                    model: capture(re!(r"CA type: MT(\d+)"), block).and_then(|model| model.parse().ok()).unwrap_or(0),
                    state,
                    has_link: body.contains("LinkUp"),
                    rate: capture(re!(r"Rate: (\d+)"), body).and_then(|rate| rate.parse().ok()).unwrap_or(0),
                    is_infiniband: ["InfiniBand", "IB"].contains(&layer),
                    ..Port::default()
                });
            }
        }
        Self::new(ports)
    }

    /// The ports that carry collectives: those named, else the InfiniBand ones, else all.
    pub fn rails<'a>(&'a self, named: &'a [String]) -> impl Iterator<Item = &'a Port> + Clone {
        let infiniband = self.0.iter().any(|port| port.is_infiniband);
        self.0.iter().filter(move |port| match named {
            [] => port.is_infiniband == infiniband,
            _ => named.iter().any(|name| *name == port.device || *name == port.spec()),
        })
    }
}
