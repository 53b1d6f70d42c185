//! Events in words, for the Log pane and `audit show`.

use std::sync::Arc;

use super::entry::{Entry, Kind, NO_LONGER};
use super::{Change, State};
use crate::base::text;
use crate::events::Event;
use crate::facts::hello::HELLO;
use crate::facts::slurm::Node;
use crate::facts::trial::Trial;
use crate::inventory::NodeSet;
use crate::model::{Finding, Status, Waiver};
use crate::plans::Outcome;

/// The hosts that have left each finding, and those that have joined one.
fn news(
    state: &State,
    changed: &[Arc<Finding>],
    order: &[String],
) -> Vec<(Option<Status>, NodeSet, String)> {
    let mut lines = Vec::new();
    for old in state.findings.iter().filter(|old| old.is_open()) {
        let is_touched = !order.contains(&old.id) || changed.iter().any(|new| new.id == old.id);
        if is_touched && let Some(hosts) = mended(old, changed) {
            lines.push((None, hosts, format!("{NO_LONGER}{}", old.summary)));
        }
    }
    for new in changed.iter().filter(|new| new.is_open()) {
        let old = state.finding(&new.id).filter(|old| old.is_open());
        let hosts = old.map_or(new.hosts.clone(), |old| new.hosts.minus(&old.hosts));
        if old.is_none() || !hosts.is_empty() {
            lines.push((Some(new.status), hosts, new.summary.clone()));
        }
    }
    lines
}

/// The hosts that Slurm has taken out of service, and those that it has put back.
fn service_news(state: &State, nodes: &[(NodeSet, Option<Node>)]) -> Vec<(NodeSet, String)> {
    let was_out = |name: &str| {
        let node = state.position(name).and_then(|index| state.slurm.node(index));
        node.is_some_and(Node::is_out_of_service)
    };
    let known = nodes.iter().filter_map(|(hosts, node)| Some((hosts, node.as_ref()?)));
    let lines = known.map(|(hosts, node)| {
        if node.is_out_of_service() {
            (hosts.clone(), format!("Slurm: {node}"))
        } else {
            (hosts.filter(was_out), "Slurm: back in service".into())
        }
    });
    lines.filter(|(hosts, _)| !hosts.is_empty()).collect()
}

/// The hosts that have left a finding, or none if it had none and has gone. One that was waived, or
/// only reworded, has not gone.
fn mended(old: &Finding, changed: &[Arc<Finding>]) -> Option<NodeSet> {
    let mut heirs = changed
        .iter()
        .filter(|new| new.check == old.check && (new.waived.is_some() || new.status >= old.status));
    if old.hosts.is_empty() {
        return heirs.all(|new| new.parts != old.parts).then(NodeSet::default);
    }
    Some(heirs.fold(old.hosts.clone(), |hosts, new| hosts.minus(&new.hosts)))
        .filter(|hosts| !hosts.is_empty())
}

/// How a change ended, and whether its checks pass.
fn summed_up(change: &Change, unmended: &NodeSet) -> Vec<(Status, NodeSet, String)> {
    let title = &change.plan.title;
    let is_fix = !change.plan.findings.is_empty();
    let endings = change.endings();
    // Of a fix that changed a host, what counts is whether its check passes.
    let told = endings.iter().filter(|(_, ending)| !is_fix || ending.outcome != Outcome::Changed);
    let mut lines: Vec<_> = told
        .map(|(hosts, ending)| {
            (ending.outcome.status(), hosts.clone(), format!("{title}: {ending}"))
        })
        .collect();
    if endings.len() > 1 {
        let (status, words) = change.tally();
        lines.push((status, NodeSet::default(), format!("{title}: {words}")));
    }
    let mended = change.hosts_that(Outcome::Changed).minus(unmended);
    if is_fix && !mended.is_empty() {
        lines.push((Status::Pass, mended, format!("{title}: fixed, its check passes")));
    }
    if !unmended.is_empty() {
        let lead = if is_fix { "NOT fixed," } else { "done, but" };
        lines.push((
            Status::Fail,
            unmended.clone(),
            format!("{title}: {lead} its check does not pass"),
        ));
    }
    lines
}

/// What an event means, given the state before it. Only those that can be notable; see [`routine`]
/// for the rest.
pub fn entries(state: &State, at: u64, event: &Event) -> Vec<Entry> {
    let entry = |kind, status: Option<Status>, hosts: &NodeSet, text: String| Entry {
        at,
        kind,
        status,
        hosts: hosts.clone(),
        text,
        details: Vec::new(),
        change: match event {
            Event::Approved { change, .. } | Event::Rechecked { change, .. } => {
                Some(change.clone())
            }
            _ => None,
        },
        is_notable: true,
        is_announced: matches!(event, Event::Notice { .. } | Event::Recovered { .. }),
    };
    let nobody = NodeSet::default;
    let one = NodeSet::one;
    let was_linked = |host: &str| state.host(host).is_some_and(|host| host.link.is_some());
    vec![match event {
        Event::Opened(header) => {
            let through = header
                .sudo_user
                .as_ref()
                .map_or(String::new(), |user| format!(" (sudo by {user})"));
            let ticket =
                header.ticket.as_ref().map_or(String::new(), |ticket| format!(", ticket {ticket}"));
            let demo = if header.demo.is_some() { "DEMO " } else { "" };
            entry(
                Kind::Session,
                None,
                &header.hosts,
                format!(
                    "{demo}session opened by {}@{}{through}{ticket}",
                    header.user, header.machine
                ),
            )
        }
        Event::Connected { host, .. } if was_linked(host) => {
            entry(Kind::Connection, Some(Status::Pass), &one(host), "reached again".into())
        }
        Event::Findings { changed, order, .. } => {
            let news = news(state, changed, order).into_iter();
            return news
                .map(|(status, hosts, text)| entry(Kind::Finding, status, &hosts, text))
                .collect();
        }
        Event::Fabric { changes, repairs, .. } => {
            let status =
                |change| if repairs.contains(change) { Status::Pass } else { Status::Warn };
            return changes
                .iter()
                .map(|change| entry(Kind::Fabric, Some(status(change)), &nobody(), change.clone()))
                .collect();
        }
        Event::Stale { hosts, why } => {
            entry(Kind::Test, None, hosts, format!("earlier test results no longer count: {why}"))
        }
        Event::Acceptance(acceptance) => {
            let decision = acceptance.conclusion.as_ref().map(|conclusion| conclusion.decision);
            let words = decision.map_or(acceptance.progress(at), |decision| decision.to_string());
            let status = decision.map(|decision| decision.status());
            entry(Kind::Test, status, &acceptance.hosts, format!("acceptance: {words}"))
        }
        Event::LoadStarted { load, hosts } => {
            entry(Kind::Test, None, hosts, format!("{load} started"))
        }
        Event::Approved { plan, change, how, .. } => {
            let Some(plan) = state.plans.get(plan) else { return Vec::new() };
            let header = &state.header;
            let ticket = header.ticket.iter().map(|ticket| format!(" under {ticket}"));
            let who: String = [header.operator_at(at).name].into_iter().chain(ticket).collect();
            let mut details = vec![format!("Change {change}, approved by {how}.")];
            details.extend(plan.describe());
            let text = format!("approved by {who}: {}", plan.title);
            Entry { details, ..entry(Kind::Change, None, &plan.hosts(), text) }
        }
        Event::Slurm { gap: Some(why), .. } => {
            entry(Kind::Slurm, Some(Status::Unknown), &nobody(), format!("Slurm: {why}"))
        }
        Event::Slurm { nodes, .. } => {
            let news = service_news(state, nodes).into_iter();
            return news.map(|(hosts, text)| entry(Kind::Slurm, None, &hosts, text)).collect();
        }
        Event::Declined { plan } => {
            let Some(plan) = state.plans.get(plan) else { return Vec::new() };
            entry(Kind::Plan, None, &plan.hosts(), format!("declined: {}", plan.title))
        }
        Event::Refused { what, why } => {
            entry(Kind::Notice, Some(Status::Warn), &nobody(), format!("refused to {what}: {why}"))
        }
        Event::Rechecked { change, unmended } => {
            let lines =
                state.change(change).map(|change| summed_up(change, unmended)).unwrap_or_default();
            return lines
                .into_iter()
                .map(|(status, hosts, text)| entry(Kind::Change, Some(status), &hosts, text))
                .collect();
        }
        Event::Recovered { change, host, ending, .. } => entry(
            Kind::Change,
            Some(ending.outcome.status()),
            &one(host),
            format!("change {change} of an earlier session: {ending}"),
        ),
        Event::Command { hosts, text, sudo, .. } => {
            entry(Kind::Command, None, hosts, format!("{} {text}", if *sudo { '#' } else { '$' }))
        }
        Event::ShellOpened { host } => entry(
            Kind::Command,
            None,
            &one(host),
            "a shell was opened; what was typed there is not recorded".into(),
        ),
        Event::Trusted { host, fingerprint, replaces } => {
            let old: String = replaces.iter().map(|old| format!(", in place of {old}")).collect();
            entry(
                Kind::Connection,
                None,
                &one(host),
                format!("host key {fingerprint} trusted{old}"),
            )
        }
        Event::Note { hosts, text, given } => {
            let origin: String = given.iter().map(|given| format!(" (by {given})")).collect();
            entry(Kind::Note, None, hosts, format!("note: {text}{origin}"))
        }
        Event::Resumed { session } => Entry {
            is_announced: true,
            ..entry(Kind::Session, None, &nobody(), format!("resumed from session {session}"))
        },
        Event::Unwaived(waiver) if waiver.has_ended(state.header.seconds(at)) => {
            let text = format!("the waiver of {} has ended: {}", waiver.check, waiver.reason);
            entry(Kind::Notice, Some(Status::Warn), &waiver.hosts, text)
        }
        Event::Unwaived(waiver) => entry(
            Kind::Note,
            None,
            &waiver.hosts,
            format!("the waiver of {} was lifted", waiver.check),
        ),
        Event::Assigned { hosts, owner } => entry(
            Kind::Note,
            None,
            hosts,
            format!("owner: {}", if owner.is_empty() { "nobody" } else { owner }),
        ),
        Event::Waived(waiver) => entry(Kind::Note, None, &waiver.hosts, waived(waiver)),
        Event::Notice { text } => entry(Kind::Notice, None, &nobody(), text.clone()),
        Event::TakenOver { by, .. } => {
            let text = format!("taken over by {by} from {}", state.header.operator_at(at));
            Entry { is_announced: true, ..entry(Kind::Session, None, &nobody(), text) }
        }
        Event::Closed { .. } => entry(Kind::Session, None, &nobody(), "session closed".into()),
        _ => return Vec::new(),
    }]
}

/// The host-by-host events that would drown the Log pane, but that an audit wants.
pub fn routine(state: &State, at: u64, event: &Event) -> Option<Entry> {
    let lines = |text: &str| text.lines().map(str::to_owned).collect();
    let (kind, status, hosts, text, details) = match event {
        Event::Connected { host, peer } => {
            let text = format!(
                "connected to {}@{}, host key {}",
                peer.user,
                peer.address,
                peer.host_key.as_deref().unwrap_or("not known")
            );
            (Kind::Connection, None, NodeSet::one(host), text, Vec::new())
        }
        Event::Unreached { host, failure } => (
            Kind::Connection,
            Some(Status::Unknown),
            NodeSet::one(host),
            failure.summary(),
            vec![failure.detail.clone()],
        ),
        Event::Fact { host, fact, output, kept, .. } => (
            Kind::Fact,
            None,
            NodeSet::one(host),
            format!(
                "read {fact}: {}{}",
                output.verdict(),
                if kept.is_empty() { "" } else { "; its new lines" }
            ),
            lines(&output.text()),
        ),
        Event::Trial { trial } => (Kind::Test, None, trial.hosts.clone(), tried(trial), Vec::new()),
        Event::Planned { plan } => (
            Kind::Plan,
            None,
            plan.hosts(),
            format!("plan {}: {}", plan.id, plan.title),
            plan.describe(),
        ),
        Event::Intent { change, hosts } => {
            (Kind::Change, None, hosts.clone(), format!("sending change {change}"), Vec::new())
        }
        Event::Result { change, host, ending, log } => (
            Kind::Change,
            Some(ending.outcome.status()),
            NodeSet::one(host),
            format!("change {change}: {ending}"),
            lines(log),
        ),
        Event::Output { run, host, output } => {
            let command = state
                .runs
                .iter()
                .rfind(|each| each.id == *run)
                .map_or(String::new(), |run| text::shorten(&run.text, 60));
            (
                Kind::Command,
                None,
                NodeSet::one(host),
                format!("{command}: {}", output.verdict()),
                lines(&output.text()),
            )
        }
        _ => return None,
    };
    Some(Entry {
        at,
        kind,
        status,
        hosts,
        text,
        details,
        change: None,
        is_notable: false,
        is_announced: false,
    })
}

fn waived(waiver: &Waiver) -> String {
    let scope =
        if waiver.parts.is_empty() { String::new() } else { format!(" for {}", waiver.scope()) };
    let term: String = waiver.until.iter().map(|_| format!(" {}", waiver.term())).collect();
    let origin: String = waiver.given.iter().map(|given| format!(" (by {given})")).collect();
    format!("{} waived{scope}{term}: {}{origin}", waiver.check, waiver.reason)
}

fn tried(trial: &Trial) -> String {
    let name = if trial.load == HELLO { "sharp_hello" } else { &trial.kind };
    let place = trial.rail.as_ref().map(|rail| format!(" on {rail}")).unwrap_or_default();
    let refusal = trial.hello.as_ref().filter(|hello| !hello.passed).map(|hello| hello.reason());
    let words = refusal.or(trial.failure.as_deref()).or(trial.gap.as_deref());
    format!(
        "{name}{place}: {}",
        words.unwrap_or(if trial.hello.is_some() { "passed" } else { "it ran" })
    )
}
