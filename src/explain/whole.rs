//! One text, which may hold several hosts and several tools.

use super::explanation::Explanation;
use super::kinds::Kind;
use super::prefixes;
use super::reading::on;
use crate::base::{group_by, hash, re, text};
use crate::facts::logs::sightings::Sightings;
use crate::inventory::{self, NodeSet};
use crate::model::verdict::unknown;
use crate::model::{Finding, Status};

/// Equal findings of different hosts become one.
fn of_hosts(kind: Kind, parts: Vec<(NodeSet, String)>) -> Explanation {
    let read = |(hosts, part): (NodeSet, String)| (hosts, Explanation::new(kind, kind.read(&part)));
    let parts: Vec<_> = parts.into_iter().map(read).collect();
    let worst = parts.iter().map(|(_, part)| part).max_by_key(|part| part.status);
    let findings = group_by(parts.iter().flat_map(|(hosts, part)| {
        part.findings.iter().map(move |finding| ((&finding.id, &finding.details), (hosts, finding)))
    }));
    let merged = findings.into_iter().map(|(likeness, each)| Finding {
        id: hash::short(format!("{likeness:?}")),
        hosts: each
            .iter()
            .flat_map(|(hosts, finding)| hosts.iter().chain(finding.hosts.iter()))
            .collect(),
        ..each[0].1.clone()
    });
    Explanation::new(
        kind,
        (worst.map(|part| part.facts.clone()).unwrap_or_default(), merged.collect()),
    )
}

fn of_kind(kind: Kind, text: &str, parts: &[(NodeSet, String)]) -> Explanation {
    let is_labelled_by_host = parts.iter().any(|(_, part)| kind.fits(part));
    if !is_labelled_by_host || kind == Kind::NcclLog {
        return Explanation::new(kind, kind.read(text));
    }
    let is_by_rank = parts.iter().all(|(hosts, _)| hosts.is_empty());
    if kind == Kind::NcclTests || (kind == Kind::SharpHello && is_by_rank) {
        let joined: String = parts.iter().map(|(_, part)| part.as_str()).collect();
        return Explanation::new(kind, kind.read(&joined));
    }
    of_hosts(kind, parts.to_vec())
}

/// Adds what the other tools in a text say. Each reader is given the whole text, so only what it is
/// sure of counts.
pub fn with_others(first: Explanation, text: &str, parts: &[(NodeSet, String)]) -> Explanation {
    let lead = first.kind;
    let is_there = |kind: &Kind| kind.fits(text) || parts.iter().any(|(_, part)| kind.fits(part));
    let kinds = Kind::ALL.iter().copied().filter(|kind| kind.stands_beside(lead, text));
    let others = kinds.filter(is_there).filter_map(|kind| {
        let Explanation { facts, mut findings, .. } = of_kind(kind, text, parts);
        findings.retain(|finding| !matches!(finding.status, Status::Skip | Status::Unknown));
        (!findings.is_empty()).then(|| Explanation::new(kind, (facts, findings)))
    });
    Explanation::together([first].into_iter().chain(others).collect())
}

fn of_tools(raw: &str) -> Explanation {
    let text = prefixes::bare(raw);
    let parts = prefixes::by_host(&text);
    let views = [raw, &text].into_iter().chain(parts.iter().map(|(_, part)| part.as_str()));
    let kind = views.map(Kind::of).min().unwrap_or(Kind::Unknown);
    // The prefixes of a job's lines say which rank printed them.
    let first = match kind {
        Kind::Unknown => return Explanation::unrecognised(),
        Kind::NcclLog => of_kind(kind, raw, &parts),
        _ => of_kind(kind, &text, &parts),
    };
    let mut whole = with_others(first, &text, &parts);
    if whole.status < Status::Fail
        && kind != Kind::KernelLog
        && let Some(crash) = Sightings::of(&["crash"], &text).verdict()
    {
        whole.facts.get_mut("cause").into_iter().for_each(|cause| *cause = crash.code.into());
        whole.add(on("host.text", crash));
    }
    whole
}

/// A host that `pdsh` or `clush` could not run the command on has no text to judge, and does not
/// pass.
pub fn text(raw: &str) -> Explanation {
    let text = text::strip_escapes(raw);
    let complaint = re!(r"(?m)^(?:pdsh@\S+|clush): ([^\s:]+)(?: \(\d+\))?: (.*)\n?");
    let mut explanation = of_tools(&complaint.replace_all(&text, ""));
    for parts in complaint.captures_iter(&text) {
        let hosts = inventory::parse(&parts[1]).unwrap_or_default();
        explanation.add(Finding::new("ssh.reach", hosts, unknown(text::shorten(&parts[2], 200))));
    }
    explanation
}
