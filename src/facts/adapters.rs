//! Each adapter's PCIe link and its ports' error counters, from sysfs. Nothing is cleared.

use compact_str::CompactString;
use litemap::LiteMap;

use super::ports::Ports;
use super::{Context, Fact, Known, Sections, capture, probe, value};
use crate::base::re;
use crate::remote::Request;

/// Those that point at the port's own cable. Waits and discards come from congestion.
pub const CABLE_COUNTERS: [&str; 6] = [
    "symbol_error",
    "link_downed",
    "link_error_recovery",
    "port_rcv_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PcieLink {
    pub gigatransfers: f64,
    pub lanes: u32,
}

impl PcieLink {
    /// As in `32.0 GT/s PCIe` and `16`.
    pub fn read(speed: &str, lanes: &str) -> Option<Self> {
        let gigatransfers = capture(re!(r"^([\d.]+) ?GT/s"), speed)?.parse().ok()?;
        Some(Self {
            gigatransfers,
            lanes: lanes.parse().ok().filter(|lanes| (1..=32).contains(lanes))?,
        })
    }

    /// The Gb/s that it can carry, after its coding and about a tenth for headers.
    pub fn ceiling(self) -> f64 {
        self.gigatransfers * f64::from(self.lanes) * 0.985 * 0.9
    }
}

impl std::fmt::Display for PcieLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} GT/s x{}", self.gigatransfers, self.lanes)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adapter {
    /// Firmware is made for one board.
    pub board: CompactString,
    /// As it runs, and at its best. A virtual function has none.
    pub pcie: Option<[PcieLink; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adapters {
    pub by_device: LiteMap<CompactString, Adapter>,
    /// By device and port, as `mlx5_0:1`, in the order of [`CABLE_COUNTERS`].
    pub counters: LiteMap<CompactString, [u64; 6]>,
}

impl Adapters {
    pub fn request(_: Context, ports: &Known<Ports>) -> Option<Request> {
        let script = r#"
            for d in /sys/class/infiniband/*; do
              line=${d##*/}
              for f in board_id device/current_link_speed device/current_link_width device/max_link_speed device/max_link_width; do get "$d/$f"; line="$line|$x"; done
              echo "adapter=$line"
              for p in "$d"/ports/*; do
                line=${d##*/}:${p##*/}; for f in $counters; do get "$p/counters/$f"; line="$line|$x"; done
                echo "counters=$line"
              done
            done
            echo '@@ end'"#;
        let script = format!("counters='{}'{script}", CABLE_COUNTERS.join(" "));
        value(ports)?.0.first().map(|_| probe(Self::ID, &script))
    }
}

fn adapter(line: &str) -> Option<(CompactString, Adapter)> {
    let [device, board, speed, lanes, best_speed, most_lanes] =
        line.split('|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let pcie = PcieLink::read(speed, lanes).zip(PcieLink::read(best_speed, most_lanes));
    Some((device.into(), Adapter { board: board.into(), pcie: pcie.map(Into::into) }))
}

fn counters(line: &str) -> Option<(CompactString, [u64; 6])> {
    let (port, cells) = line.split_once('|')?;
    let counts: Option<Vec<_>> = cells.split('|').map(|cell| cell.parse().ok()).collect();
    Some((port.into(), counts?.try_into().ok()?))
}

impl Fact for Adapters {
    const ID: &'static str = "adapters";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        Ok(Self {
            by_device: sections.values("adapter").filter_map(adapter).collect(),
            counters: sections.values("counters").filter_map(counters).collect(),
        })
    }
}
