//! The handover: one HTML file with no outside resources and no script.

use std::sync::Arc;

use maud::{Markup, html};

use super::acceptance::Standing;
use super::markup::{anchor, badge, document, pair, pre, table};
use super::{acceptance, blame, host_parts};
use crate::base::{group_by, text};
use crate::events::Header;
use crate::inventory::{NodeSet, Role};
use crate::journal::{Verdict, Verification};
use crate::model::{Finding, Status};
use crate::state::{Change, Run, State};

const MAP_COLUMNS: usize = 32;
const STILL_OPEN: &str =
    "not checked, as this page was written from the console. It has only the latest commands.";

pub(super) fn session(state: &State, verification: Option<&Verification>) -> Markup {
    let header = &state.header;
    let through =
        header.sudo_user.as_ref().map_or(String::new(), |user| format!(", by sudo from {user}"));
    let rows = [
        ("Session", Some(format!("{}, sharpdeck {}", header.session, header.version))),
        (
            "Time",
            Some(format!("{} to {} UTC", header.time(0, "%F %T"), header.time(state.now, "%F %T"))),
        ),
        ("Operator", Some(format!("{}@{}{through}", header.user, header.machine))),
        ("Ticket", header.ticket.clone()),
        (
            "Record",
            Some(
                verification.map_or(STILL_OPEN.into(), |found| {
                    format!("{} {}", found.verdict, found.detail)
                }),
            ),
        ),
        ("Last hash", verification.and_then(|found| found.last_hash.clone())),
        ("Signed by", verification.and_then(|found| found.signer.clone())),
    ];
    table(rows.into_iter().filter_map(|(title, value)| Some(pair(title, value?))))
}

fn banners(state: &State, verification: Option<&Verification>) -> Markup {
    html! {
        @if state.header.demo.is_some() { p.banner { "DEMO: this fleet was simulated." } }
        @if verification.is_some_and(|found| found.verdict == Verdict::Broken) {
            p.banner { "This record has been altered. Do not rely on it." }
        }
    }
}

fn finding(finding: &Finding, hosts: &NodeSet) -> Markup {
    html! { td { (badge(finding.status)) } td { (finding.check) } td { (finding.summary) } td { (hosts) } }
}

pub(super) fn culprits(state: &State) -> Markup {
    let blames = blame::among(&state.culprits, state.findings.iter().map(|finding| &**finding));
    html! {
        @if blames.is_empty() { p { "None." } }
        @for blame in &blames {
            h3 { (blame.culprit.title()) }
            p { (blame::action(blame.culprit)) }
            (table(blame.symptoms.iter().map(|symptom| finding(symptom, &blame.hosts_of(symptom)))))
        }
    }
}

/// A host that is not verified is never drawn as a pass.
fn map(state: &State, unverified: &NodeSet) -> Markup {
    let statuses = state.names().iter().zip(state.statuses.iter()).map(|(name, status)| {
        (name, status.filter(|_| !unverified.contains(name)).unwrap_or(Status::Unknown))
    });
    html! {
        div.map {
            @for (index, (name, status)) in statuses.enumerate() {
                @if index % MAP_COLUMNS == 0 { "\n" b { (name) } }
                a class=(status) title=(name) href={ "#" (anchor(name)) } { (status.glyph()) }
            }
        }
    }
}

fn out_of_service(state: &State) -> Markup {
    let slurm = &state.slurm;
    let rows = slurm.out_of_service.iter().map(|(hosts, node)| pair(node, hosts));
    html! {
        @if let Some(gap) = &slurm.gap { p { "Slurm could not be asked " (gap) } }
        @else if slurm.has_answered() { (table(rows)) }
        @else { p { "Slurm was not asked." } }
    }
}

pub(super) fn waivers(state: &State) -> Markup {
    table(state.waivers.iter().map(|waiver| {
        html! {
            td { (waiver.check) } td { (waiver.scope()) } td { (waiver.reason) }
            td { @if let Some(given) = &waiver.given { (given) ", " } (waiver.term()) }
        }
    }))
}

fn notes(state: &State) -> Markup {
    table(state.notes.iter().map(|note| {
        html! { td { (text::shorten(note.hosts.folded(), 40)) } td { (note.text) } td { (note.given) } }
    }))
}

fn hosts(state: &State, standings: &[(Standing, NodeSet)]) -> Markup {
    let unverified = &standings[Standing::NotVerified as usize].1;
    let profiles = state.names().iter().zip(state.hosts.iter().map(|host| &host.profile));
    let compute = profiles.filter(|(_, profile)| profile.role == Role::Compute);
    let rungs = group_by(compute.map(|(name, profile)| (profile.proof().unwrap_or("none"), name)));
    html! {
        (map(state, unverified))
        (table(standings.iter().map(|(standing, hosts)| pair(format!("{standing} ({})", hosts.len()), hosts))))
        p { "The highest proof that each compute host reached:" }
        (table(rungs.into_iter().map(|(rung, hosts)| pair(rung, NodeSet::from_iter(hosts)))))
    }
}

fn omissions(state: &State) -> Markup {
    table(acceptance::omissions(state).iter().map(|omission| {
        html! {
            td { (omission.why) } td { (omission.checks.join(", ")) } td { (omission.hosts) }
        }
    }))
}

fn steps(state: &State) -> Markup {
    table(state.steps.iter().map(|step| {
        html! {
            td { (badge(step.status.unwrap_or(Status::Unknown))) }
            td { (step.step) " " (step.title) }
            td { (step.summary) }
        }
    }))
}

fn findings(state: &State) -> Markup {
    let standing =
        state.findings.iter().filter(|each| each.needs_attention() || each.waived.is_some());
    table(standing.map(|each| finding(each, &each.hosts)))
}

fn recheck(change: &Change) -> String {
    let Some(unmended) = &change.unmended else {
        return "The session ended before this change did.".into();
    };
    if change.plan.checks.is_empty() {
        return String::new();
    }
    if unmended.is_empty() {
        format!("Re-checked: {}.", change.plan.checks.join(", "))
    } else {
        format!("The check still did not pass on {unmended}.")
    }
}

fn change(header: &Header, change: &Change) -> Markup {
    let approval = format!(
        "Plan {}, approved by {} at {} ({}).",
        change.plan.id,
        header.operator_at(change.at).name,
        header.time(change.at, "%T"),
        change.how
    );
    let results = change.endings().into_iter().map(|(hosts, ending)| {
        html! {
            td { span class=(ending.outcome.status()) { (ending.outcome) } }
            td { (hosts) }
            td { (ending.detail) }
        }
    });
    html! {
        h3 { (change.plan.title) }
        p { (approval) " " (recheck(change)) }
        (pre(&change.plan.describe()))
        (table(results))
    }
}

fn changes(state: &State) -> Markup {
    html! {
        @if state.changes.is_empty() { p { "None." } }
        @for each in &state.changes { (change(&state.header, each)) }
    }
}

fn commands(header: &Header, runs: &[Arc<Run>]) -> Markup {
    html! {
        @if runs.is_empty() { p { "None." } }
        @for run in runs {
            h3 { (header.time(run.at, "%T")) " " (run.text) }
            (pre(&super::text::run(run)))
        }
    }
}

/// `runs` are all of the session's free-form commands, of which the state keeps only the last few.
/// A session that is still open has no verification.
pub fn handover(state: &State, verification: Option<&Verification>, runs: &[Arc<Run>]) -> String {
    let fleet =
        state.header.fleet.clone().unwrap_or_else(|| text::shorten(state.names().folded(), 60));
    let standings = acceptance::hosts(state);
    let sections = [
        ("To mend", culprits(state)),
        ("Out of service", out_of_service(state)),
        ("Waivers", waivers(state)),
        ("Notes", notes(state)),
        ("Owners", table(state.owners().iter().map(|(owner, hosts)| pair(owner, hosts)))),
        ("Hosts", hosts(state, &standings)),
        ("Checks that were not run", omissions(state)),
        ("Session", session(state, verification)),
        ("Triage", steps(state)),
        ("Findings that stand", findings(state)),
        ("Fabric", pre(&super::fabric::lines(state))),
        ("Changes", changes(state)),
        ("Commands", commands(&state.header, runs)),
        ("Host by host", host_parts::all(state, &standings)),
    ];
    let id = |title: &str| title.to_lowercase().replace(' ', "-");
    let heading = format!("Handover: {fleet}");
    let body = html! {
        h1 { (heading) }
        (banners(state, verification))
        nav { @for (title, _) in &sections { a href={ "#" (id(title)) } { (title) } " " } }
        @for (title, body) in sections { "\n" h2 id=(id(title)) { (title) } "\n" (body) }
    };
    document(&heading, &[include_str!("handover.css")], body)
}
