//! What is made of one kind of text.

use serde_json::Value;

use crate::base::text;
use crate::inventory::NodeSet;
use crate::model::{Finding, Status, Verdict};
use crate::plans::fixes;

/// Its facts, and the findings on it.
pub type Reading = (Value, Vec<Finding>);

/// No fix can be applied to a saved file, so the reader is told what to edit.
fn by_hand(check: &str) -> Option<&'static str> {
    Some(match check {
        "sm.ufm_sharp" => "In gv.cfg, set `sharp_enabled = true` under [Sharp], and restart UFM.",
        "sm.sharp_enabled" => "In opensm.conf, set `sharp_enabled 2`, and restart OpenSM.",
        "sm.routing" => {
            "In opensm.conf, set `routing_engine ar_updn,updn`, and `root_guid_file` to a file of \
             the top switches' GUIDs. Then restart OpenSM."
        }
        _ => return None,
    })
}

/// The `cause` among a kind's facts: that of the worst fault.
pub fn cause_of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Option<&'a str> {
    let faults =
        findings.into_iter().filter(|each| matches!(each.status, Status::Warn | Status::Fail));
    let first = faults.min_by_key(|fault| (std::cmp::Reverse(fault.status), fault.code == "other"));
    first.map(|fault| fault.code.as_str())
}

pub fn on(check: &str, verdict: Verdict) -> Finding {
    let instead = verdict
        .fix
        .as_ref()
        .map(|fix| by_hand(check).map_or_else(|| format!("{}.", fixes::title(fix)), str::to_owned));
    Finding::new(
        check,
        NodeSet::default(),
        Verdict { fix: None, advice: instead.or(verdict.advice), ..verdict },
    )
}

pub fn lines_with(pattern: &regex::Regex, text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| pattern.is_match(line))
        .take(3)
        .map(|line| text::shorten(line.trim(), 400))
        .collect()
}
