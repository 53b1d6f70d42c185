//! A job's output, and the tables of nccl-tests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::reading::{Reading, cause_of, lines_with};
use crate::base::{re, version};
use crate::checks::job_log::{self, Diagnosis};
use crate::facts::logs::nccl::NcclLog;
use crate::facts::logs::nccl_tests::{LARGE, NcclTests};
use crate::inventory::NodeSet;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Finding, Status, Verdict};

type Versions = BTreeMap<String, BTreeSet<String>>;

/// The job goes on after these, so they do not fail its hosts. But something that it asked for has
/// failed, and that is the question here.
const FALLBACKS: [&str; 3] = ["sharp_fallback", "tree_locked", "gdr_off"];

fn set<'a>(names: impl IntoIterator<Item = &'a String>) -> NodeSet {
    names.into_iter().map(String::as_str).collect()
}

fn in_order(versions: &Versions) -> Vec<&String> {
    let mut listed: Vec<_> = versions.keys().collect();
    listed.sort_by(|left, right| version::compare(left, right));
    listed
}

fn log(log: &NcclLog) -> Reading {
    let Diagnosis { mut verdict, hosts, peers, interface } = job_log::diagnose(log);
    if FALLBACKS.contains(&verdict.code) {
        verdict.status = Status::Fail;
    }
    let whom = if verdict.status == Status::Pass {
        log.hosts().into_iter().collect()
    } else {
        hosts.clone()
    };
    let finding = Finding::new("nccl.log", whom, verdict);
    let facts = json!({
        "networks": log.networks(),
        "nccl_versions": in_order(&log.nccl_versions),
        "gib_versions": in_order(&log.gib_versions),
        "sharp_used": log.sharp_used(),
        "cause": cause_of([&finding]),
        "cause_hosts": hosts.iter().collect::<BTreeSet<_>>(),
        "peers": peers,
        "interface": interface,
        "timed_out_ranks": log.timed_out_ranks(),
        "silent_ranks": log.silent_ranks(),
        "sharp_cause": log.sharp_cause(),
    });
    (facts, vec![finding])
}

fn table_verdict(tests: &NcclTests, text: &str) -> Verdict {
    if tests.wrong_values {
        return fail("wrong_values", "the test gave wrong values")
            .details(lines_with(re!(r"Out of bounds"), text));
    }
    if tests.failure.is_some() {
        return fail("other", "the test failed")
            .details(tests.failure.clone())
            .advise("Run it again with NCCL_DEBUG=INFO, and explain that.");
    }
    if tests.unconnected {
        return fail(
            "no_mpi",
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

/// The table's finding, unless it only repeats that the job failed.
fn of_table(tests: &NcclTests, text: &str, of_log: &Finding) -> Option<Finding> {
    let verdict = table_verdict(tests, text);
    let says_more = matches!(verdict.code, "wrong_values" | "no_mpi");
    (says_more || of_log.status != Status::Fail || tests.complete)
        .then(|| Finding::new("bench.fleet", set(&tests.hosts), verdict))
}

fn with_table((mut facts, findings): Reading, tests: &NcclTests) -> Reading {
    facts["cause"] = json!(cause_of(&findings));
    facts["complete"] = json!(tests.complete);
    facts["peak_busbw"] = json!(tests.peak(0));
    facts["runs"] = json!(tests.runs);
    (facts, findings)
}

/// A log with a warning in it may also hold a table, whose failure no warning may hide.
pub fn log_with_table(whole: &NcclLog, text: &str) -> Reading {
    let (facts, mut findings) = log(whole);
    if !text.contains("busbw") {
        return (facts, findings);
    }
    let tests = NcclTests::read(text);
    findings
        .extend(of_table(&tests, text, &findings[0]).filter(|table| table.status == Status::Fail));
    with_table((facts, findings), &tests)
}

pub fn tests(text: &str) -> Reading {
    let tests = NcclTests::read(text);
    let (facts, mut findings) = log(&NcclLog::read(text));
    findings.splice(..0, of_table(&tests, text, &findings[0]));
    let is_on_one_host = tests.hosts.len() == 1 && !tests.unconnected;
    findings.retain(|finding| {
        let is_silent_log = finding.check == "nccl.log" && finding.status == Status::Unknown;
        let needs_no_network = is_on_one_host && finding.code == "socket_fallback";
        !is_silent_log && !needs_no_network
    });
    with_table((facts, findings), &tests)
}
