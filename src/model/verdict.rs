//! What a check says about one subject.

use super::{Basis, Fix, Measure, Metric, Status};
use crate::base::worded;

/// The code of a fault that is only that something could not be told.
const UNREAD: &str = "unread";

worded! {
    /// Where the search for a fault's culprit leads from its subject.
    #[derive(Default)]
    pub enum Suspect {
        #[default] Itself = "itself",
        /// The cable of the rail.
        Cable = "cable",
        /// The switch that the rail is cabled to.
        Leaf = "leaf",
        /// A cable of the rail or the host, if a check has faulted one.
        Path = "path",
        /// An uplink of the switch, if a check has faulted one.
Uplink = "uplink",
Subnet = "subnet",
        /// Many hosts ran it together, and none can be singled out.
        Fleet = "fleet",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    /// With the check and the subject, it names a fault. The words do not.
    pub code: &'static str,
    /// Equal summaries make one finding, so it names no host.
    pub summary: String,
    pub details: Vec<String>,
    pub advice: Option<String>,
    pub fix: Option<Fix>,
    pub measure: Option<Measure>,
    pub against: Option<Basis>,
    pub suspect: Suspect,
}

impl Verdict {
    pub fn new(status: Status, code: &'static str, summary: impl Into<String>) -> Self {
        let code = if status > Status::Pass { code } else { "" };
        Self {
            status,
            code,
            summary: summary.into(),
            details: Vec::new(),
            advice: None,
            fix: None,
            measure: None,
            against: None,
            suspect: Suspect::Itself,
        }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()).filter(|advice| !advice.is_empty()), ..self }
    }

    pub fn fix(self, fix: impl Into<Option<Fix>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn details(self, details: impl IntoIterator<Item = String>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }

    pub fn measured(self, metric: Metric, value: f64, against: impl Into<Option<Basis>>) -> Self {
        let against = against.into().filter(|basis| !basis.is_the_part_itself());
        Self { measure: Some(Measure { metric, value }), against, ..self }
    }

    pub fn suspecting(self, suspect: Suspect) -> Self {
        Self { suspect, ..self }
    }
}

pub fn pass(summary: impl Into<String>) -> Verdict {
    Verdict::new(Status::Pass, "", summary)
}

pub fn skip(summary: impl Into<String>) -> Verdict {
    Verdict::new(Status::Skip, "", summary)
}

pub fn unknown(summary: impl Into<String>) -> Verdict {
    Verdict::new(Status::Unknown, UNREAD, summary)
}

pub fn warn(code: &'static str, summary: impl Into<String>) -> Verdict {
    Verdict::new(Status::Warn, code, summary)
}

pub fn fail(code: &'static str, summary: impl Into<String>) -> Verdict {
    Verdict::new(Status::Fail, code, summary)
}
