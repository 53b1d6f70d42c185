//! What is made of one kind of text.

use serde_json::Value;

use crate::base::text;
use crate::inventory::NodeSet;
use crate::model::{Finding, Verdict};
use crate::plans::fixes;

/// Its facts, and the findings on it.
pub type Reading = (Value, Vec<Finding>);

/// No fix can be applied to a saved file, so one becomes advice.
pub fn on(check: &str, verdict: Verdict) -> Finding {
    let instead = verdict
        .fix
        .as_ref()
        .map(|fix| format!("{}: `sharpdeck triage --fix` does it.", fixes::title(fix)));
    Finding::new(
        check,
        NodeSet::default(),
        Verdict { fix: None, advice: verdict.advice.or(instead), ..verdict },
    )
}

pub fn lines_with(pattern: &regex::Regex, text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| pattern.is_match(line))
        .take(3)
        .map(|line| text::shorten(line.trim(), 400))
        .collect()
}
