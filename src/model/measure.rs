//! Measured values, and what they were held against.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Subject;
use crate::base::worded;

worded! {
    pub enum Metric {
        BusBandwidth = "bus bandwidth",
        SharpBandwidth = "SHARP bandwidth",
        RailBandwidth = "rail bandwidth",
        LinkRate = "link rate",
        Gpus = "GPUs",
        PcieWidth = "PCIe width",
        UncorrectedErrors = "uncorrected errors",
        Uplinks = "uplinks",
        Quota = "quota",
    }
}

impl Metric {
    /// Empty for a plain count.
    pub fn unit(self) -> &'static str {
        match self {
            Self::BusBandwidth => "GB/s",
            Self::SharpBandwidth | Self::RailBandwidth | Self::LinkRate => "Gb/s",
            Self::PcieWidth => "lanes",
            Self::Quota => "OSTs",
            Self::Gpus | Self::UncorrectedErrors | Self::Uplinks => "",
        }
    }

    /// The share by which two runs on the same hardware may differ.
    fn noise(self) -> f64 {
        match self {
            Self::BusBandwidth | Self::SharpBandwidth | Self::RailBandwidth => 0.05,
            _ => 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub metric: Metric,
    pub value: f64,
}

impl Measure {
    pub fn differs_from(self, earlier: Self) -> bool {
        (self.value - earlier.value).abs() > earlier.value * self.metric.noise()
    }
}

/// A whole number, unless it is so small that its fraction matters.
pub fn figure(value: f64) -> String {
    if value.abs() < 10.0 && value.fract() != 0.0 {
        format!("{value:.2}")
    } else {
        format!("{value:.0}")
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", figure(self.value), self.metric.unit()).trim_end())
    }
}

/// In the unit of the values that are held against it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Basis {
    /// A published mark, the fleet file's figure, or what the part can do.
    Limit {
        value: f64,
    },
    Peers {
        count: usize,
        value: f64,
    },
}

impl Basis {
    /// A part is counted among its own peers.
    pub fn is_the_part_itself(self) -> bool {
        matches!(self, Self::Peers { count: 1, .. })
    }
}

/// Values are recorded apart from findings, so that a new value does not write its finding again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub subject: Subject,
    /// None withdraws the last.
    pub measure: Option<Measure>,
}
