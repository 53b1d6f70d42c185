//! How a check came out.

use crate::base::worded;

worded! {
    /// In rising order of concern.
    pub enum Status { Skip = "skip", Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" }
}

impl Status {
    pub fn glyph(self) -> &'static str {
        match self {
            Self::Pass => "✓",
            Self::Warn => "▲",
            Self::Fail => "✗",
            Self::Unknown => "?",
            Self::Skip => "–",
        }
    }
}
