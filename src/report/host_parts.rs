//! The handover's part for each host.

use maud::{Markup, html};

use super::acceptance::Standing;
use super::history;
use super::markup::{anchor, badge, pair, table};
use crate::inventory::NodeSet;
use crate::state::State;

/// For each host, the rows that only some hosts have.
fn stories(state: &State) -> Vec<Vec<Markup>> {
    let mut stories = vec![Vec::new(); state.hosts.len()];
    let mut tell = |hosts: &NodeSet, row: Markup| {
        let indexes = hosts.iter().filter_map(|name| state.position(name));
        indexes.for_each(|index| stories[index].push(row.clone()));
    };
    for finding in
        state.findings.iter().filter(|each| each.marks_its_hosts() || each.waived.is_some())
    {
        tell(
            &finding.hosts,
            html! { td { (badge(finding.status)) } td { (finding.check) ": " (finding.summary) } },
        );
    }
    for (hosts, node) in state.slurm.out_of_service.iter() {
        tell(hosts, pair("Slurm", node));
    }
    for deed in history::of_changes(state, state.names()) {
        tell(
            &deed.hosts,
            pair(deed.when(), format!("{}, by {}: {}", deed.what(), deed.user, deed.result)),
        );
    }
    for note in state.notes.iter() {
        tell(&note.hosts, pair("Note", format!("{} ({})", note.text, note.given)));
    }
    for (owner, hosts) in state.owners() {
        tell(&hosts, pair("Owner", owner));
    }
    stories
}

fn description(state: &State, index: usize, name: &str) -> String {
    let profile = &state.hosts[index].profile;
    let place = state.places.of(name).map(|place| format!("rack {place}"));
    let proof = profile.proof().map(|proof| format!("proven up to \"{proof}\""));
    let versions = profile.attributes.iter().map(|(name, value)| format!("{name} {value}"));
    place.into_iter().chain(proof).chain(versions).collect::<Vec<_>>().join(", ")
}

/// A host with nothing to tell is left out of a print.
pub fn all(state: &State, standings: &[(Standing, NodeSet)]) -> Markup {
    let standing = |name| {
        standings.iter().find(|(_, hosts)| hosts.contains(name)).map(|(standing, _)| standing)
    };
    html! {
        @for (index, (name, story)) in state.names().iter().zip(stories(state)).enumerate() {
            section.quiet[story.is_empty()] id=(anchor(name)) {
                h3 { (name) @if let Some(standing) = standing(name) { ": " (standing) } }
                p { (description(state, index, name)) }
                @if !story.is_empty() { (table(story)) }
            }
            "\n"
        }
    }
}
