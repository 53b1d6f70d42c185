//! What SHARP's own tools print, and its manager's settings.

use serde_json::json;

use super::reading::{Reading, cause_of, lines_with, on};
use crate::base::{group_by, re, text};
use crate::checks::sharp::jobs::hello_verdict;
use crate::facts::hello::{Grant, Hello, TreeType};
use crate::facts::logs::libsharp::Libsharp;
use crate::facts::logs::nccl_tests::coll_test_peak;
use crate::facts::{capture, keyfile};
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Finding, Verdict};

/// Quotas in published transcripts of idle fabrics are from 23 up. One far below that leaves a job
/// little to work with.
const FEW_OSTS: u64 = 8;
const TREES_SHOWN: usize = 4;

fn describe(tree: &Grant) -> String {
    let purpose = match tree.kind {
        TreeType::Llt => "low latency, for small messages",
        TreeType::Sat => "streaming, for large messages",
    };
    let quota = tree
        .osts
        .map(|osts| format!("; its quota is {} at once", text::count(osts as usize, "operation")));
    format!("{} tree {}: {purpose}{}", tree.kind, tree.id, quota.unwrap_or_default())
}

/// Each part of a transcript, in words.
fn fields(hello: &Hello, text: &str) -> Vec<String> {
    let job =
        hello.job_id.iter().map(|id| format!("job {id}: sharp_am was reached, and granted it"));
    let trees = group_by(hello.trees.iter().map(|tree| (describe(tree), ())));
    let payload = capture(re!(r"user_data_per_ost:([1-9]\d*)"), text)
        .map(|bytes| format!("user_data_per_ost {bytes}: the bytes that one operation carries"));
    let caps = hello.trees.iter().filter_map(|tree| tree.caps).max();
    let caps =
        caps.map(|caps| format!("caps {caps:#x}: the bits for what the tree's switches can do"));
    let rail = hello
        .rail_idx
        .map(|rail| format!("rail_idx {rail}: which of the job's ports it used, from 0"));
    let multicast = hello.mlid.iter().filter(|mlid| *mlid != "0");
    let multicast = multicast
        .map(|mlid| format!("mlid {mlid}: the multicast address that results come back on"));
    let trees = trees.into_iter().take(TREES_SHOWN).map(|(words, _)| words);
    job.chain(trees).chain(payload).chain(caps).chain(rail).chain(multicast).collect()
}

/// Only `sharp_hello` prints a verdict. Any other program shows by its groups that SHARP started.
fn verdict_of(hello: &Hello, said: &Libsharp, text: &str) -> Verdict {
    if hello.passed {
        let caveat = "No data moved: only sharp_coll_test or a job shows that it is aggregated.";
        return hello_verdict(hello)
            .details(fields(hello, text).into_iter().chain([caveat.into()]));
    }
    match (said.problems.verdict(), said.largest_group) {
        (Some(failure), _) => failure,
        (None, members @ 2..) => pass(format!("SHARP made groups of up to {members} members"))
            .details(fields(hello, text)),
        (None, _) => hello_verdict(hello).details(lines_with(re!(r"ERROR|[Ff]ailed"), text)),
    }
}

pub fn hello(text: &str) -> Reading {
    let hello = Hello::parse(text);
    let said = Libsharp::read(text);
    let witnesses =
        said.problems.root().filter(|_| !hello.passed).map(|(_, sighting)| &sighting.hosts);
    let hosts = witnesses.unwrap_or(&said.hosts).iter().map(String::as_str).collect();
    let mut findings = vec![Finding::new("sharp.hello", hosts, verdict_of(&hello, &said, text))];
    let cause = cause_of(&findings).map(str::to_owned);
    let has_streaming = hello.trees.iter().any(|tree| tree.kind == TreeType::Sat);
    if hello.passed && text.contains("SHARP_COLL_ENABLE_SAT=1") && !has_streaming {
        findings.push(on(
            "sharp.hello_sat",
            warn("no_streaming", "streaming was asked for, but no streaming tree was granted"),
        ));
    }
    if let Some(osts) = hello.osts().filter(|osts| hello.passed && *osts < FEW_OSTS) {
        let verdict = warn("low", format!("a quota of only {}", text::count(osts as usize, "OST")));
        findings.push(on("sharp.quota", verdict.advise("Other jobs may share these switches.")));
    }
    let trees = Some(&hello.trees).filter(|trees| !trees.is_empty());
    let facts = json!({
        "job_id": hello.job_id,
        "trees": trees,
        "cause": cause,
        "hosts": said.hosts,
        "cause_hosts": witnesses.cloned().unwrap_or_default(),
    });
    (facts, findings)
}

pub fn coll_test(text: &str) -> Reading {
    let peak = coll_test_peak(text);
    let errors = lines_with(re!(r"ERROR|sharp_coll_\w+ failed"), text);
    let verdict = match peak {
        Some(_) | None if !errors.is_empty() => {
            fail("failed", "SHARP reported an error").details(errors)
        }
        Some(peak) => pass(format!("SHARP aggregated data, at up to {peak} Gb/s")),
        None => unknown("the table has no row"),
    };
    (json!({ "peak_gbps": peak }), vec![on("bench.coll_test", verdict)])
}

pub fn am_conf(text: &str) -> Reading {
    let setting = |key| keyfile::get(text, None, key);
    let is_dynamic = keyfile::flag(text, None, "dynamic_tree_allocation").unwrap_or(true);
    let transport = match setting("smx_protocol") {
        Some("1") => "clients reach it over UCX",
        Some("2") => "clients reach it over TCP",
        _ => "its transport is the release's default: TCP up to 3.12, and UCX from 3.13",
    };
    let serves_managers = keyfile::flag(text, None, "ignore_sm_guids") == Some(false);
    let managers =
        format!("management hosts {} be clients", if serves_managers { "may" } else { "may not" });
    let most = setting("max_trees_to_build").map(|most| format!("it builds at most {most} trees"));
    let verdict = if is_dynamic {
        pass("trees are dynamic")
    } else {
        warn("static", "trees are static; dynamic ones are recommended, except on a hypercube")
    };
    let details = [transport.to_owned(), managers].into_iter().chain(most);
    let facts = json!({ "dynamic_trees": is_dynamic, "smx_protocol": setting("smx_protocol") });
    (facts, vec![on("sharp.tree_mode", verdict.details(details))])
}
