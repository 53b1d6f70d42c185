//! Each port's signal, transceiver and cable, from `mlxlink` or `mstlink`. Only flags that read are
//! ever given: others clear counters or take the link down.

use std::collections::HashMap;

use compact_str::CompactString;
use litemap::LiteMap;
use serde_json::Value;

use super::ports::Ports;
use super::{Context, Fact, Known, Sections, probe, value};
use crate::base::{re, text};
use crate::remote::Request;

/// A port takes nearly a second, so all are asked at once, and each answer is written whole.
const SCRIPT: &str = r#"
    tool=; ! has mstlink || tool=mstlink; ! has mlxlink || tool=mlxlink
    [ -n "$tool" ] || { echo '@@ end'; exit; }
    [ "$(id -u)" = 0 ] || { echo '@@ needs root'; exit; }
    echo "tool=$tool"
    for d in /sys/class/infiniband/mlx*; do
      [ -d "$d" ] && [ ! -e "$d/device/physfn" ] || continue
      { said=$(t 40 $tool -d "${d##*/}" -m -c 2>&1); status=$?
        said=$(printf '%s\n' "$said" | grep -aE -e '-E-|(State|Speed|Width|Status Opcode|Recommendation|BER|\[C\]|\[mV\]|\[mA\]|\[dBm\]|Vendor (Part|Serial) Number) *:' | tr -s ' ')
        printf '@@ %s\n%s\nExit : %s\n' "${d##*/}" "$said" $status; } &
    done
    wait; echo '@@ end'"#;

/// The averages since the counters were last cleared above which a link is in doubt.
const BER_LIMITS: [(&str, f64); 3] =
    [("Symbol BER", 1e-14), ("Effective Physical BER", 1e-13), ("Raw Physical BER", 1e-5)];
const BAD_SIGNAL: [&str; 6] = ["15", "17", "42", "48", "49", "52"];
/// The tool's own complaint of a bad signal counts only above this.
const CLEAN_RAW_BER: f64 = 1e-7;
const HOTTEST_CELSIUS: f64 = 70.0;
const DIMMEST_LANE_DB: f64 = 3.0;
const HEAT: &str = "Temperature [C]";
const LIGHT: &str = "Rx Power Current [dBm]";
const READINGS: [&str; 5] =
    [HEAT, "Voltage [mV]", "Bias Current [mA]", LIGHT, "Tx Power Current [dBm]"];

/// What stands out among a port's readings, each with the field that shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Concern {
    OutsideLimits(&'static str),
    BitErrors(&'static str),
    Hot,
    DimLane,
    Complaint,
}

#[derive(Clone, Debug, Default)]
pub struct Link {
    pub state: Option<CompactString>,
    pub speed: Option<CompactString>,
    pub lanes: Option<usize>,
    pub raw_ber: Option<f64>,
    pub part: Option<CompactString>,
    pub serial: Option<CompactString>,
    pub recommendation: Option<String>,
    /// Each with its field's value.
    pub concerns: Vec<(Concern, String)>,
}

/// The readings drift all the time, which is no news.
impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        let concerns =
            |link: &Self| Vec::from_iter(link.concerns.iter().map(|(concern, _)| *concern));
        (&self.state, &self.serial, concerns(self))
            == (&other.state, &other.serial, concerns(other))
    }
}

struct Fields(HashMap<String, String>);

/// `3.5,3.2 [-9.9..7.0]`. Copper has equal limits, and no readings.
fn reading(value: &str) -> Option<(Vec<f64>, std::ops::RangeInclusive<f64>)> {
    let parts = re!(r"^(\S+) *\[(-?[\d.]+?)\.\.(-?[\d.]+)\]").captures(value)?;
    let lanes: Option<Vec<f64>> = parts[1].split(',').map(|lane| lane.parse().ok()).collect();
    let limits = parts[2].parse().ok()?..=parts[3].parse().ok()?;
    (limits.start() < limits.end()).then_some((lanes?, limits))
}

impl Fields {
    fn of(output: &str) -> Self {
        let Ok(json) = serde_json::from_str::<Value>(output) else {
            let plain = text::strip_escapes(output);
            let pairs = plain.lines().filter_map(|line| line.split_once(':'));
            return Self(
                pairs.map(|(key, value)| (key.trim().into(), value.trim().into())).collect(),
            );
        };
        let sections = json["result"]["output"].as_object().into_iter().flatten();
        let pairs = sections.filter_map(|(_, section)| section.as_object()).flatten();
        Self(pairs.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect())
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !["", "N/A"].contains(value))
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.text(key)?.trim_end_matches('x').parse().ok()
    }

    /// Of the lanes in use.
    fn reading(&self, key: &str) -> Option<(Vec<f64>, std::ops::RangeInclusive<f64>)> {
        let (mut lanes, limits) = reading(self.text(key)?)?;
        lanes.truncate(self.number("Width").map_or(usize::MAX, |lanes| lanes as usize));
        Some((lanes, limits))
    }

    fn has_complaint(&self) -> bool {
        let Some(opcode) = self.text("Status Opcode").filter(|opcode| *opcode != "0") else {
            return false;
        };
        let is_clean = self.number("Raw Physical BER").is_some_and(|ber| ber <= CLEAN_RAW_BER);
        !(BAD_SIGNAL.contains(&opcode) && is_clean)
    }

    fn concerns(&self) -> Vec<(Concern, &'static str)> {
        let mut found = Vec::new();
        for key in READINGS {
            let Some((lanes, limits)) = self.reading(key) else { continue };
            let highest = lanes.iter().copied().fold(f64::MIN, f64::max);
            if lanes.iter().any(|lane| !limits.contains(lane)) {
                found.push((Concern::OutsideLimits(key), key));
            } else if key == HEAT && highest > HOTTEST_CELSIUS {
                found.push((Concern::Hot, key));
            } else if key == LIGHT && lanes.iter().any(|lane| highest - lane > DIMMEST_LANE_DB) {
                found.push((Concern::DimLane, key));
            }
        }
        // No limits are published for XDR.
        if !self.text("Speed").is_some_and(|speed| speed.contains("XDR")) {
            let high = BER_LIMITS.iter().find(|(key, limit)| self.number(key) > Some(*limit));
            found.extend(high.map(|(key, _)| (Concern::BitErrors(key), *key)));
        }
        found.extend(self.has_complaint().then_some((Concern::Complaint, "Status Opcode")));
        found
    }
}

impl Link {
    /// From the tool's text or JSON.
    pub fn read(output: &str) -> Self {
        let fields = Fields::of(output);
        let owned = |key| fields.text(key).map(CompactString::from);
        let concerns = fields.concerns().into_iter();
        Self {
            state: owned("State"),
            speed: owned("Speed"),
            lanes: fields.number("Width").map(|lanes| lanes as usize),
            raw_ber: fields.number("Raw Physical BER"),
            part: owned("Vendor Part Number"),
            serial: owned("Vendor Serial Number"),
            recommendation: fields.text("Recommendation").map(str::to_owned),
            concerns: concerns
                .map(|(concern, key)| (concern, format!("{key}: {}", fields.0[key])))
                .collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Optics {
    pub has_tool: bool,
    /// By device. Virtual functions cannot be asked.
    pub links: LiteMap<CompactString, Result<Link, String>>,
}

impl Optics {
    pub fn request(_: Context, ports: &Known<Ports>) -> Option<Request> {
        value(ports)?.0.first().map(|_| probe(Self::ID, SCRIPT).within(60))
    }
}

fn answer(tool: &str, said: &str) -> Result<Link, String> {
    let link = Link::read(said);
    if link.state.is_some() && said.trim_end().ends_with("Exit : 0") {
        return Ok(link);
    }
    let error = said.lines().find(|line| line.contains("-E-")).unwrap_or("no whole answer");
    Err(format!("{tool} gave {}", text::shorten(text::strip_escapes(error).trim(), 160)))
}

impl Fact for Optics {
    const ID: &'static str = "optics";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let Some(tool) = sections.value("tool") else { return Ok(Self::default()) };
        let devices = sections.all().filter(|(name, _)| name.starts_with("mlx"));
        let links = devices.map(|(name, said)| (name.into(), answer(tool, said)));
        Ok(Self { has_tool: true, links: links.collect() })
    }
}
