//! Where a host or a switch stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::re;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub rack: String,
    pub unit: Option<u32>,
}

impl Place {
    /// The unit may be written `12`, `U12`, or as a range, of which the first counts.
    pub fn new(rack: &str, unit: &str) -> Self {
        let unit =
            re!(r"(?i)^(?:r?u ?)?(\d+)").captures(unit).and_then(|parts| parts[1].parse().ok());
        Self { rack: rack.into(), unit }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.rack)?;
        self.unit.map_or(Ok(()), |unit| write!(f, " U{unit}"))
    }
}

/// By the name of a host or a switch, whatever its letter case and domain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Places(BTreeMap<String, Place>);

/// Of `GPU01.example.org` or `gpu01 mlx5_0`, `gpu01`; of a director's chip, its chassis.
pub fn short_name(name: &str) -> String {
    let first = name.split([' ', '/']).next().unwrap_or(name);
    let is_address = first.parse::<std::net::IpAddr>().is_ok();
    first.split(|c| c == '.' && !is_address).next().unwrap_or(first).to_lowercase()
}

impl Places {
    /// What was said first stands, unless it lacked the unit.
    pub fn put(&mut self, name: &str, place: Place) {
        if place.rack.is_empty() {
            return;
        }
        let known = self.0.entry(short_name(name)).or_insert_with(|| place.clone());
        if known.rack == place.rack {
            known.unit = known.unit.or(place.unit);
        }
    }

    pub fn put_all(&mut self, more: &Self) {
        more.0.iter().for_each(|(name, place)| self.put(name, place.clone()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.0.iter().map(|(name, place)| (name.as_str(), place))
    }

    pub fn of(&self, name: &str) -> Option<&Place> {
        self.0.get(&short_name(name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
