//! What a version should be, as a fleet file or the command line says it.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{re, version, worded};

const ABSENT: &str = "absent";
const LATEST: &str = "latest";

worded! {
    pub enum Comparison { AtLeast = ">=", AtMost = "<=", Over = ">", Under = "<" }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    comparison: Comparison,
    version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Requirement {
    Absent,
    /// Any version will do, and an install takes the newest.
    Latest,
    /// This one, or a refinement of it.
    Exactly(String),
    Within(Vec<Bound>),
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        let parts = re!(r"^\s*([<>]=?)\s*(\d+(?:\.\d+)*)\s*$").captures(text)?;
        Some(Self { comparison: parts[1].parse().ok()?, version: parts[2].into() })
    }

    /// Only as many parts count as the bound has, so 2.27.5 is not over 2.27.
    fn admits(&self, found: &str) -> bool {
        let precision = version::parts(&self.version).len();
        let order = version::compare(&version::truncate(found, precision), &self.version);
        match self.comparison {
            Comparison::AtLeast => order != Ordering::Less,
            Comparison::AtMost => order != Ordering::Greater,
            Comparison::Over => order == Ordering::Greater,
            Comparison::Under => order == Ordering::Less,
        }
    }
}

impl Requirement {
    pub fn is_met_by(&self, found: &str) -> bool {
        match self {
            Self::Absent => false,
            Self::Latest => true,
            Self::Exactly(wanted) => {
                version::meets(found, wanted) || version::meets(version::upstream(found), wanted)
            }
            Self::Within(bounds) => {
                let is_a_number = !version::parts(found).is_empty();
                is_a_number && bounds.iter().all(|bound| bound.admits(found))
            }
        }
    }

    /// For a version that is read from a library, which has no package revision.
    pub fn upstream(&self) -> Self {
        match self {
            Self::Exactly(wanted) => Self::Exactly(version::upstream(wanted).into()),
            other => other.clone(),
        }
    }

    /// Whether it rules some versions out.
    pub fn is_a_pin(&self) -> bool {
        matches!(self, Self::Exactly(_) | Self::Within(_))
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case(ABSENT) {
            return Ok(Self::Absent);
        }
        if text.eq_ignore_ascii_case(LATEST) {
            return Ok(Self::Latest);
        }
        if text.starts_with(|first: char| first.is_alphanumeric()) {
            return Ok(Self::Exactly(text.into()));
        }
        let bounds: Option<_> = text.split(',').map(Bound::parse).collect();
        bounds.map(Self::Within).ok_or(format!(
            "`{text}` is not a version, a range such as `>=570,<590`, `{LATEST}` or `{ABSENT}`"
        ))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str(ABSENT),
            Self::Latest => f.write_str(LATEST),
            Self::Exactly(version) => f.write_str(version),
            Self::Within(bounds) => {
                let words =
                    bounds.iter().map(|each| format!("{}{}", each.comparison, each.version));
                f.write_str(&words.collect::<Vec<_>>().join(","))
            }
        }
    }
}

impl TryFrom<String> for Requirement {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Requirement> for String {
    fn from(requirement: Requirement) -> Self {
        requirement.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_compares_as_many_parts_as_its_bound_has() {
        for (wanted, found, is_met) in [
            (">=570", "580.95.05", true),
            (">=570", "550.90.07", false),
            (">= 570, <580", "580.1", false),
            ("<=2.27", "2.27.5-1+cuda12.9", true),
            (">2.27", "2.27.5", false),
            ("<3", "unreadable", false),
            ("2.27", "1:2.27.5-1", true),
            ("2.27", "2.270", false),
            ("Absent", "1.0", false),
        ] {
            let requirement: Requirement = wanted.parse().unwrap();
            assert_eq!(requirement.is_met_by(found), is_met, "{wanted} by {found}");
        }
    }

    #[test]
    fn what_only_looks_like_a_range_is_refused() {
        for text in ["", "=>570", ">=", ">=570 <590", "~2.27", ">=abc"] {
            assert!(text.parse::<Requirement>().is_err(), "{text}");
        }
    }
}
