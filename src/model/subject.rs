//! The thing that a verdict is about.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::inventory::NodeSet;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Guid(pub u64);

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

impl From<Guid> for String {
    fn from(guid: Guid) -> Self {
        guid.to_string()
    }
}

impl TryFrom<String> for Guid {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(text.trim_start_matches("0x"), 16).map(Self)
    }
}

/// One end of a cable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct End {
    pub node: Arc<str>,
    pub guid: Guid,
    pub port: u16,
    pub is_switch: bool,
}

/// `leaf03 port 17`, or `gpu081 mlx5_4`.
impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_switch || self.port > 1 {
            write!(f, "{} port {}", self.node, self.port)
        } else {
            f.write_str(&self.node)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cable {
    /// The lower switch's end first.
    pub ends: [End; 2],
    /// The target at its far end.
    pub host: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Host(Arc<str>),
    Gpu {
        host: Arc<str>,
        index: u32,
    },
    /// The port is named as `mlx5_4`, or `mlx5_4:2` if it is not the first.
    Rail {
        host: Arc<str>,
        port: Arc<str>,
    },
    Cable(Arc<Cable>),
    Switch {
        name: Arc<str>,
        guid: Guid,
    },
    /// Known by the host that manages it, or else sweeps it; and among several, by that host's
    /// port.
    Subnet {
        host: Arc<str>,
        port: Option<Arc<str>>,
    },
    Fleet,
}

impl Subject {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Host(_) => "host",
            Self::Gpu { .. } => "gpu",
            Self::Rail { .. } => "rail",
            Self::Cable(_) => "cable",
            Self::Switch { .. } => "switch",
            Self::Subnet { .. } => "subnet",
            Self::Fleet => "fleet",
        }
    }

    pub fn host(&self) -> Option<&Arc<str>> {
        match self {
            Self::Host(host)
            | Self::Gpu { host, .. }
            | Self::Rail { host, .. }
            | Self::Subnet { host, .. } => Some(host),
            Self::Cable(cable) => cable.host.as_ref(),
            Self::Switch { .. } | Self::Fleet => None,
        }
    }

    /// Whether someone could be sent to it with a spare.
    pub fn is_hardware(&self) -> bool {
        matches!(self, Self::Gpu { .. } | Self::Rail { .. } | Self::Cable(_) | Self::Switch { .. })
    }

    /// The subjects of a finding or a culprit: its parts, or else its hosts, or else the fleet.
    pub fn listed(hosts: &NodeSet, parts: &[Self]) -> Vec<Self> {
        match (parts, hosts.names()) {
            ([], []) => vec![Self::Fleet],
            ([], hosts) => hosts.iter().cloned().map(Self::Host).collect(),
            (parts, _) => parts.to_vec(),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(name) | Self::Switch { name, .. } => f.write_str(name),
            Self::Gpu { host, index } => write!(f, "{host} GPU {index}"),
            Self::Rail { host, port } | Self::Subnet { host, port: Some(port) } => {
                write!(f, "{host} {port}")
            }
            Self::Cable(cable) => write!(f, "{} ↔ {}", cable.ends[0], cable.ends[1]),
            Self::Subnet { host, port: None } => f.write_str(host),
            Self::Fleet => f.write_str("fleet"),
        }
    }
}
