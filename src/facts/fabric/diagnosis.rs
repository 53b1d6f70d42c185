//! NVIDIA's `ibdiagnet --sharp`: the Fabric Summary, the stages, and the files that it writes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::topology::Counts;
use super::trees::{self, Tree};
use crate::base::{re, text, worded};
use crate::facts::{Sections, capture, number};
use crate::settings::Settings;

pub const ID: &str = "ibdiagnet";

worded! {
    pub enum SmPlace { Host = "host", Switch = "switch", None = "none" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub warnings: u64,
    pub errors: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    pub counts: Counts,
    pub master: Option<SmPlace>,
    /// Port GUIDs, and whether each is a switch.
    pub standbys: Vec<(u64, bool)>,
    pub stages: Vec<Stage>,
    pub fatal: Option<String>,
    pub output_dir: Option<String>,
    /// None if the file was not written.
    pub trees: Option<Vec<Tree>>,
    /// By node GUID.
    pub firmware: HashMap<u64, String>,
    /// The smallest tree table among the aggregation nodes.
    pub tree_table: Option<u32>,
}

/// The distribution's `ibutils` has another program of this name, and builds differ, so each flag
/// is looked up in the tool's own help. Port counters are skipped: `ibqueryerrors` reads them
/// without clearing.
pub fn script(settings: &Settings) -> String {
    let script = r#"
        help=; ! has ibdiagnet || help=$(t 10 ibdiagnet -h 2>&1) || [ $? -lt 124 ] || broken "ibdiagnet cannot run: ${help:-it crashes or hangs}"
        ! has ibdiagnet || case $help in *ibdiagnet* | *--sharp*) ;; *) broken "ibdiagnet's help was not understood";; esac
        knows() { case $help in *"$1"*) ;; *) return 1;; esac; }
        knows '--sharp ' || knows '--sharp]' || { echo absent=yes; echo '@@ end'; exit; }
        out=$(mktemp -d) || exit; trap 'rm -rf "$out"' EXIT; trap exit TERM HUP
        set -- --sharp -i "$ca" -p "$port" -o "$out"
        knows --skip && set -- "$@" --skip lids,pkey,aguid,pm,temp_sensing,virt
        knows --fabric_summary && set -- "$@" --fabric_summary
        [ "$control" != 0 ] && knows --sharp_control_version && set -- "$@" --sharp_control_version "$control"
        [ -n "$options" ] && knows --sharp_opt && set -- "$@" --sharp_opt "$options"
        for keys in /opt/ufm/files/conf/opensm /var/cache/opensm; do
          knows --security_keys && grep -qsE ' 0x0*[1-9a-f]' "$keys/guid2mkey" && { set -- "$@" --security_keys "$keys"; break; }
        done
        report=$(t 300 ibdiagnet "$@" 2>&1); echo '@@ report'; echo "$report"
        named() { f=$(echo "$report" | sed -n "s|^-I- .* \(/.*\.$1\)\$|\1|p" | tail -n 1); f=${f:-$out/ibdiagnet2.$1}; [ -f "$f" ]; }
        named sharp && { echo '@@ trees'; cat "$f"; echo; }
        named db_csv && { echo '@@ database'; sed -n '/^START_NODES_INFO$/,/^END_NODES_INFO$/p; /^START_SHARP_AN_INFO$/,/^END_SHARP_AN_INFO$/p' "$f"; }
        echo '@@ end'"#;
    format!(
        "control={} options={}{script}",
        settings.sharp_control_version,
        text::quote(&settings.sharp_opt)
    )
}

/// The rows of one section of `ibdiagnet2.db_csv` or `opensm-smdb.dump`, cut down to some columns,
/// which are found by name.
pub fn table<'a, const N: usize>(
    database: &'a str,
    name: &str,
    columns: [&str; N],
) -> Vec<[&'a str; N]> {
    let start = format!("START_{name}");
    let end = format!("END_{name}");
    let mut lines = database
        .lines()
        .map(str::trim)
        .skip_while(|line| *line != start)
        .skip(1)
        .take_while(|line| *line != end);
    let titles: Vec<_> = lines.next().unwrap_or_default().split(',').collect();
    let positions = columns
        .map(|column| titles.iter().position(|title| title.trim().eq_ignore_ascii_case(column)));
    let row = |line: &'a str| {
        let cells: Vec<_> = line.split(',').collect();
        positions.map(|position| {
            position.and_then(|position| cells.get(position).copied()).unwrap_or_default()
        })
    };
    lines.map(row).collect()
}

impl Diagnosis {
    pub fn from_sweep(output: &str) -> Result<Option<Self>, String> {
        let sections = Sections::complete(output)?;
        let Some(report) = sections.section("report") else { return Ok(None) };
        let diagnosis = Self {
            output_dir: None,
            ..Self::read(report, sections.section("trees"), sections.section("database"))
        };
        match (&diagnosis.fatal, diagnosis.counts.nodes) {
            (None, Some(_)) => Ok(Some(diagnosis)),
            (fatal, _) => Err(format!(
                "ibdiagnet failed: {}",
                fatal.clone().unwrap_or_else(|| text::last_line(report))
            )),
        }
    }

    pub fn read(report: &str, trees: Option<&str>, database: Option<&str>) -> Self {
        let failed = re!(r"A fatal error occurred|Fabric Discover failed|Failed to initialize")
            .is_match(report);
        // A failed sweep still prints its counts, as zeros.
        let count = |pattern: &regex::Regex| {
            capture(pattern, report).and_then(|count| count.parse().ok()).filter(|_| !failed)
        };
        let master = capture(re!(r"Master SM\s*:(.*)"), report).map(SmPlace::of);
        let standbys = re!(r"Standby SM\s*:.*GUID=(0x\w+).*Node_Type=(\w+)").captures_iter(report);
        let stages = re!(r"(?m)-I- (\S.*?) {2,}(\d+) +(\d+)")
            .captures_iter(report.split_once("-I- Stage").map_or("", |(_, table)| table));
        let database = database.unwrap_or_default();
        let firmware = table(
            database,
            "NODES_INFO",
            [
                "NodeGUID",
                "FWInfo_Extended_Major",
                "FWInfo_Extended_Minor",
                "FWInfo_Extended_SubMinor",
            ],
        );
        let firmware = firmware.into_iter().filter_map(|[guid, major, minor, patch]| {
            Some((
                number(guid)?,
                format!("{}.{}.{}", number(major)?, number(minor)?, number(patch)?),
            ))
        });
        Self {
            counts: Counts {
                nodes: count(re!(r"Total Nodes\s*:\s*(\d+)")),
                switches: count(re!(r"IB Switches\s*:\s*(\d+)")),
                channel_adapters: count(re!(r"IB Channel Adapters\s*:\s*(\d+)")),
                aggregation_nodes: count(re!(r"IB Aggregation Nodes\s*:\s*(\d+)")),
                routers: count(re!(r"IB Routers\s*:\s*(\d+)")),
            },
            master: master
                .or(report.contains("Not found master subnet manager").then_some(SmPlace::None)),
            standbys: standbys
                .filter_map(|standby| Some((number(&standby[1])?, &standby[2] == "SW")))
                .collect(),
            stages: stages
                .filter_map(|stage| {
                    Some(Stage {
                        name: stage[1].into(),
                        warnings: number(&stage[2])?,
                        errors: number(&stage[3])?,
                    })
                })
                .collect(),
            fatal: failed.then(|| {
                capture(re!(r"-E- (.*)"), report).unwrap_or("a fatal error").trim().into()
            }),
            output_dir: capture(re!(r"-I- .*: (/\S*)/ibdiagnet2\.\w+"), report).map(str::to_owned),
            trees: trees.map(trees::read),
            firmware: firmware.collect(),
            tree_table: table(database, "SHARP_AN_INFO", ["tree_table_size"])
                .iter()
                .filter_map(|[size]| size.parse().ok())
                .min(),
        }
    }
}

impl SmPlace {
    fn of(line: &str) -> Self {
        if line.contains("No Master") {
            return Self::None;
        }
        if line.contains("Node_Type=SW") || line.contains("Port=0 ") {
            Self::Switch
        } else {
            Self::Host
        }
    }
}
