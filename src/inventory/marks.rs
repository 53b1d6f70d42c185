//! The bandwidths that a site asks of its own hardware.

use serde::{Deserialize, Serialize};

/// With the Gb/s in one of each. Letter case tells bits from bytes.
const UNITS: [(&str, f64); 4] = [("Gb/s", 1.0), ("GB/s", 8.0), ("Mb/s", 0.001), ("MB/s", 0.008)];

crate::base::worded! {
    /// What a mark can be set for.
    pub enum Marked {
        Loopback = "loopback",
        Rail = "rail",
        Host = "host",
        Pair = "pair",
        Unit = "unit",
        Fleet = "fleet",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub struct Bandwidth {
    pub gigabits: f64,
}

impl Bandwidth {
    pub fn gigabytes(self) -> f64 {
        self.gigabits / 8.0
    }
}

impl TryFrom<toml::Value> for Bandwidth {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text =
            value.as_str().ok_or("a mark is a number with its unit, such as \"380 Gb/s\"")?;
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let number = number.trim().parse::<f64>().ok().filter(|number| *number > 0.0);
        let number =
            number.ok_or(format!("the mark `{text}` does not begin with a number above 0"))?;
        let (_, factor) = UNITS
            .iter()
            .find(|(known, _)| *known == unit.trim())
            .ok_or(format!("the mark `{text}` must end in Gb/s, GB/s, Mb/s or MB/s"))?;
        Ok(Self { gigabits: number * factor })
    }
}

impl From<Bandwidth> for String {
    fn from(bandwidth: Bandwidth) -> Self {
        format!("{} Gb/s", bandwidth.gigabits)
    }
}
