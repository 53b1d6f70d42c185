//! NCCL's log, and the tables of nccl-tests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::reading::{Reading, lines_with};
use crate::base::{re, version};
use crate::checks::nccl::log::log_verdict;
use crate::facts::logs::nccl::NcclLog;
use crate::facts::logs::nccl_tests::{LARGE, NcclTests};
use crate::inventory::NodeSet;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Finding, Status, Verdict};

type Versions = BTreeMap<String, BTreeSet<String>>;

fn set<'a>(names: impl IntoIterator<Item = &'a String>) -> NodeSet {
    names.into_iter().map(String::as_str).collect()
}

/// The hosts that differ from most, and who has which.
fn skewed(versions: &Versions) -> (NodeSet, Vec<String>) {
    let usual = versions.iter().max_by_key(|(_, hosts)| hosts.len()).map(|(version, _)| version);
    let others = versions.iter().filter(|(version, _)| Some(*version) != usual);
    let details = versions.iter().map(|(version, hosts)| format!("{version}: {}", set(hosts)));
    (set(others.flat_map(|(_, hosts)| hosts)), details.collect())
}

/// The hosts that show a cause, and the lines that do.
fn witnesses(log: &NcclLog, cause: Option<&str>) -> (NodeSet, Vec<String>) {
    let versions = if log.nccl_versions.len() > 1 { &log.nccl_versions } else { &log.gib_versions };
    if cause == Some("version_skew") && versions.len() > 1 {
        return skewed(versions);
    }
    if cause == Some("socket_fallback") {
        let on_sockets = log.networks().into_iter().filter(|(_, network)| *network == "Socket");
        return (
            on_sockets.map(|(host, _)| host).collect(),
            vec!["NCCL INFO Using network Socket".into()],
        );
    }
    let sighted = log.problems().find(|(signature, _)| {
        Some(signature.map_or("other", |signature| &signature.cause)) == cause
    });
    match sighted {
        Some((_, sighting)) => (set(&sighting.hosts), sighting.lines.clone()),
        None => (set(log.ranks.keys().map(|(host, _)| host)), Vec::new()),
    }
}

fn in_order(versions: &Versions) -> Vec<&String> {
    let mut listed: Vec<_> = versions.keys().collect();
    listed.sort_by(|left, right| version::compare(left, right));
    listed
}

fn log(log: &NcclLog) -> Reading {
    let verdict = log_verdict(log);
    let cause = matches!(verdict.status, Status::Warn | Status::Fail).then_some(verdict.code);
    let (hosts, details) = witnesses(log, cause);
    let facts = json!({
        "networks": log.networks(),
        "nccl_versions": in_order(&log.nccl_versions),
        "gib_versions": in_order(&log.gib_versions),
        "sharp_used": log.sharp_used(),
        "cause": cause,
    });
    (facts, vec![Finding::new("nccl.log", hosts, verdict.details(details))])
}

fn table_verdict(tests: &NcclTests, text: &str) -> Verdict {
    if tests.wrong_values {
        return fail("wrong_values", "the test gave wrong values")
            .details(lines_with(re!(r"Out of bounds"), text));
    }
    if tests.failure.is_some() {
        return fail("failed", "the test failed")
            .details(tests.failure.clone())
            .advise("Run it again with NCCL_DEBUG=INFO, and explain that.");
    }
    if tests.unconnected {
        return fail(
            "unconnected",
            "each process ran alone: it was built without MPI, and tested no network",
        );
    }
    if !tests.complete {
        return unknown("the table is cut off");
    }
    match (tests.peak(LARGE), tests.peak(0)) {
        (_, None) => unknown("no row of the table could be read"),
        (_, Some(0.0)) => warn("one_rank", "one rank alone measures nothing"),
        (Some(peak), _) => pass(format!("{peak} GB/s of bus bandwidth at large sizes")),
        (None, Some(peak)) => pass(format!("{peak} GB/s of bus bandwidth, at sizes under 1 GiB")),
    }
}

/// A log with a warning in it may also hold a table, whose failure no warning may hide.
pub fn log_with_table(whole: &NcclLog, text: &str) -> Reading {
    let (facts, mut findings) = log(whole);
    let tests = NcclTests::read(text);
    let verdict = table_verdict(&tests, text);
    let is_explained = findings[0].status == Status::Fail && !tests.wrong_values;
    if verdict.status == Status::Fail && !is_explained {
        findings.push(Finding::new("bench.fleet", set(&tests.hosts), verdict));
    }
    (facts, findings)
}

pub fn tests(text: &str) -> Reading {
    let tests = NcclTests::read(text);
    let within = NcclLog::read(text);
    let mut findings =
        vec![Finding::new("bench.fleet", set(&tests.hosts), table_verdict(&tests, text))];
    findings.extend(log(&within).1.into_iter().filter(|finding| finding.status != Status::Unknown));
    let facts = json!({
        "complete": tests.complete,
        "peak_busbw": tests.peak(0),
        "networks": within.networks(),
        "sharp_used": within.sharp_used(),
    });
    (facts, findings)
}
