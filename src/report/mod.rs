//! A session's state without a screen: as text, JSON, CSV and HTML.

pub mod csv;
pub mod diff;
pub mod fleet_file;
pub mod html;
pub mod json;
pub mod text;

use crate::checks::{Finding, Status};
use crate::inventory::NodeSet;
use crate::plans::Ending;
use crate::state::State;

/// Each host's ending, in the order of their names.
pub fn by_host(endings: &[(NodeSet, Ending)]) -> Vec<(&str, &Ending)> {
    let mut hosts: Vec<_> = endings
        .iter()
        .flat_map(|(hosts, ending)| hosts.iter().map(move |host| (host, ending)))
        .collect();
    hosts.sort_by(|left, right| crate::inventory::natural(left.0, right.0));
    hosts
}

/// The hosts with a status, for a handover. A host with a waiver is listed apart, unless it fails for another reason.
pub fn acceptance(state: &State) -> [(&'static str, NodeSet); 5] {
    let with = |statuses: &[Option<Status>]| -> NodeSet {
        state
            .names()
            .names()
            .iter()
            .zip(state.hosts.iter())
            .filter(|(_, host)| statuses.contains(&host.profile.status))
            .map(|(name, _)| name.clone())
            .collect()
    };
    let good = with(&[Some(Status::Pass), Some(Status::Warn), Some(Status::Skip)]);
    let waived = state
        .findings
        .iter()
        .filter(|finding| finding.waived.is_some())
        .flat_map(|finding| finding.hosts.names())
        .cloned()
        .collect::<NodeSet>()
        .intersection(&good);
    [
        ("Accepted", with(&[Some(Status::Pass)]).minus(&waived)),
        ("With warnings", with(&[Some(Status::Warn)]).minus(&waived)),
        ("Waived", waived),
        ("Failed", with(&[Some(Status::Fail)])),
        ("Not verified", with(&[Some(Status::Unknown), None])),
    ]
}

pub fn worst<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Status {
    findings.into_iter().map(|finding| finding.status).max().unwrap_or(Status::Unknown)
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
