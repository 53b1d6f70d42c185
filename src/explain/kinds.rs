//! Each kind of saved output: how it is recognised, its facts, and the findings on it.

use serde_json::{Value, json};

use super::sharp;
use crate::assets;
use crate::base::{re, text, worded};
use crate::checks::finding::*;
use crate::checks::{fabric, nccl, routing, sm};
use crate::facts::fabric::diagnosis::{Diagnosis, SmPlace};
use crate::facts::fabric::{discovery, trees};
use crate::facts::logs::nccl::NcclLog;
use crate::facts::logs::nccl_tests::{LARGE, NcclTests};
use crate::facts::logs::opensm::SmLog;
use crate::facts::logs::sharp_am::AmLog;
use crate::facts::ports::Ports;
use crate::facts::{capture, container, keyfile};
use crate::inventory::NodeSet;

worded! {
    /// In the order in which they are tried.
    pub enum Kind {
        NcclTests = "nccl_tests", NcclLog = "nccl_log", SharpAmLog = "sharp_am_log", SharpCollTest = "sharp_coll_test", SharpHello = "sharp_hello", SharpTrees = "sharp_trees",
        Ibdiagnet = "ibdiagnet", Ibnetdiscover = "ibnetdiscover", Ibstat = "ibstat", OpensmLog = "opensm_log", UfmConf = "ufm_conf",
        OpensmConf = "opensm_conf", SharpAmConf = "sharp_am_conf", Container = "container", PackageLog = "package_log", Unknown = "unknown",
    }
}

pub type Reading = (Value, Vec<Finding>);

pub fn on(check: &str, verdict: Verdict) -> Finding {
    Finding::new(check, NodeSet::default(), Verdict { fix: None, ..verdict })
}

/// The advice of a verdict whose fix cannot be applied to a saved file.
fn saved(check: &str, verdict: Verdict) -> Finding {
    let advice = verdict
        .fix
        .as_ref()
        .map(|fix| format!("{}: `sharpdeck triage --fix` does it.", fix.title()));
    on(check, Verdict { advice: verdict.advice.clone().or(advice), ..verdict })
}

pub fn lines_with(pattern: &regex::Regex, text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| pattern.is_match(line))
        .take(3)
        .map(|line| text::shorten(line.trim(), 400))
        .collect()
}

impl Kind {
    pub fn of(text: &str) -> Self {
        let is = |kind: &&Self| {
            match kind {
            Self::NcclTests => re!(r"algbw\s+busbw|# nThread \d|# nccl-tests version|Avg bus bandwidth").is_match(text) && !text.contains("NCCL WARN"),
            Self::NcclLog => re!(r"NCCL (INFO|WARN)|NCCL version \d|ncclUnhandled|nccl\w+Error").is_match(text) && !text.contains("NCCL_VERSION="),
            Self::SharpAmLog => re!(r"job_id_sharp:|FabricProvider|topology type according to routing engine|sharp_am\[\d+\]").is_match(text),
            Self::SharpHello => re!(r"Test Passed\.|sharp_coll_init|sharp_hello|tree_type:|tree_info:|SHA[Rr]PD|no AM service record|unable to connect to AM|SHA[Rr]P [Jj]ob|port is used by SM|INFO job \(ID").is_match(text),
            Self::Ibdiagnet => re!(r"Fabric Summary|IB Aggregation Nodes|-I- Stage|ibdiagnet2|IBDIAGNET|Total Nodes\s*:|Fabric Discover|Master SM\s*:").is_match(text),
            Self::SharpTrees => re!(r"TreeID:\s*\w+, Max Radix").is_match(text),
            Self::Ibnetdiscover => re!(r#"(?m)^\s*(Switch|Ca)\s+\d+ "[SH]-"#).is_match(text),
            Self::Ibstat => re!(r"(?m)^\s*CA '").is_match(text),
            Self::OpensmLog => re!(r"-> OpenSM \d|tables configured on all|Entering (MASTER|STANDBY|DISCOVERING) state|SUBNET UP").is_match(text),
            Self::UfmConf => re!(r"(?mi)^\s*\[sharp\]").is_match(text),
            Self::OpensmConf => re!(r"(?mi)^\s*(routing_engine|sharp_enabled|sm_priority|sweep_interval)\s+[^=\s]").is_match(text),
            Self::SharpCollTest => text.contains("Avg BW(Gb/s)"),
            Self::SharpAmConf => re!(r"(?m)^\s*(smx_\w+|dynamic_tree_\w+|max_trees_to_build|ignore_sm_guids|ib_port_guid)[\s=]+\S").is_match(text),
            Self::Container => container::parse("", text).is_some(),
            Self::PackageLog => re!(r"(?m)Reading package lists|^(Err|Hit|Get):\d|^[EW]: |^dpkg: |Dependencies resolved|metadata expiration check|metadata for repo|^No match for argument|^Error: |Setting up \S+ \(").is_match(text),
            Self::Unknown => true,
        }
        };
        *Self::ALL.iter().find(is).unwrap_or(&Self::Unknown)
    }

    pub fn read(self, text: &str) -> Reading {
        match self {
            Self::NcclTests => nccl_tests(text),
            Self::NcclLog => nccl_log(&NcclLog::read(text)),
            Self::SharpAmLog => am_log(text),
            Self::SharpHello => sharp::hello(text),
            Self::SharpCollTest => sharp::coll_test(text),
            Self::SharpAmConf => sharp::am_conf(text),
            Self::Ibdiagnet => ibdiagnet(text, None, None),
            Self::SharpTrees => {
                let count = trees::read(text).len();
                (
                    json!({ "tree_count": count }),
                    vec![on(
                        "sharp.trees",
                        skip(format!(
                            "{} listed; the limit depends on the switches",
                            text::count(count, "tree")
                        )),
                    )],
                )
            }
            Self::Ibnetdiscover => ibnetdiscover(text),
            Self::Ibstat => ibstat(text),
            Self::OpensmLog => {
                let log = SmLog::read(text);
                let verdict = routing::routing_verdict(&log, "", None);
                let advice = if verdict.status == Status::Fail {
                    "Set routing_engine, with a root GUID file: `sharpdeck triage --fix` does it."
                } else {
                    ""
                };
                (
                    json!({ "engine": log.engine, "version": log.version }),
                    vec![on("sm.routing", verdict.advise(advice))],
                )
            }
            Self::UfmConf => (
                json!({ "sharp_enabled": keyfile::flag(text, Some("Sharp"), "sharp_enabled") }),
                vec![saved("sm.ufm_sharp", sm::ufm_verdict(text, None))],
            ),
            Self::OpensmConf => opensm_conf(text),
            Self::Container => {
                let image = container::parse("", text).unwrap_or_default();
                let verdict = skip(format!(
                    "CUDA {}, NCCL {}",
                    image.cuda.as_deref().unwrap_or("not stated"),
                    image.nccl.as_deref().unwrap_or("not stated")
                ));
                (
                    json!({ "cuda": image.cuda, "nccl": image.nccl, "hpcx": image.hpcx }),
                    vec![on(
                        "container.driver",
                        verdict.advise("`sharpdeck verify --image` judges it against the hosts."),
                    )],
                )
            }
            Self::PackageLog => package_log(text),
            Self::Unknown => (json!({}), Vec::new()),
        }
    }
}

fn am_log(text: &str) -> Reading {
    let log = AmLog::read(text);
    let verdict = match log.fatal.as_ref().and_then(|cause| assets::get().cause("am", cause)) {
        Some(signature) => fail(&signature.summary).advise(&signature.fix).details(
            text.lines().rfind(|line| signature.pattern.is_match(line)).map(str::to_owned),
        ),
        None if log.jobs.is_empty() => unknown("the log shows neither a job nor a fatal error"),
        None => pass(format!("sharp_am granted {}", text::count(log.jobs.len(), "job"))),
    };
    (
        json!({ "job_count": log.jobs.len(), "cause": log.fatal }),
        vec![on("sharp.am_running", verdict)],
    )
}

pub fn ibdiagnet(text: &str, trees: Option<&str>, database: Option<&str>) -> Reading {
    let report = Diagnosis::read(text, trees, database);
    let counts = report.counts;
    let nodes = match (&report.fatal, counts.switches, counts.aggregation_nodes) {
        (Some(fatal), ..) => fail(format!("the sweep failed: {fatal}"))
            .advise("Name an active InfiniBand port with -i and -p, and run it as root."),
        (_, Some(0), _) => fail("there is no switch in this subnet"),
        (_, Some(_), Some(0)) => fail("no switch shows an aggregation node")
            .advise("SHARP is off in the subnet manager."),
        (_, Some(switches), Some(nodes)) if nodes < switches => {
            fail(format!("{nodes} aggregation nodes on {switches} switches"))
                .advise("`sharpdeck fabric` names the switches that lack one.")
        }
        (_, Some(switches), Some(_)) => {
            pass(format!("all {switches} switches show an aggregation node"))
        }
        _ => unknown("the text has no Fabric Summary"),
    };
    let mut findings = vec![on("fabric.aggregation_nodes", nodes)];
    // The Fabric Summary is often saved alone. With any of the run around it, the stages should be there too.
    if !report.stages.is_empty() || re!(r"(?m)^-[IWE]- ").is_match(text) {
        findings.push(on("fabric.sharp_stage", fabric::stage_verdict(&report.stages)));
    }
    let managers = lines_with(re!(r"(Master|Standby) SM"), text);
    findings.extend(match report.master {
        Some(SmPlace::None) => Some(on(
            "sm.master",
            fail("no master subnet manager").advise("Start OpenSM or UFM on the management host."),
        )),
        place
            if place == Some(SmPlace::Switch)
                || report.standbys.iter().any(|(_, is_switch)| *is_switch) =>
        {
            Some(on(
                "sm.onboard",
                fail("a switch's onboard subnet manager is on")
                    .details(managers)
                    .advise("Start the host's, then run `no ib sm` on the switch."),
            ))
        }
        _ => None,
    });
    let mut facts = json!(counts);
    (facts["output_dir"], facts["master_sm"], facts["tree_count"]) = (
        json!(report.output_dir),
        json!(report.master),
        json!(report.trees.map(|trees| trees.len())),
    );
    (facts, findings)
}

fn ibnetdiscover(text: &str) -> Reading {
    let topology = discovery::read(text).map_err(|flaw| flaw.to_string());
    let (counts, links) = topology
        .as_ref()
        .map(|topology| (topology.counts(), Some(topology.cables().count())))
        .unwrap_or_default();
    let facts = json!({ "switches": counts.switches, "channel_adapters": counts.channel_adapters, "aggregation_nodes": counts.aggregation_nodes, "links": links });
    let verdict = match &topology {
        Ok(_) if !discovery::silent_routes(text).is_empty() => {
            unknown("some nodes did not answer this discovery")
        }
        Ok(topology) => fabric::aggregation_verdict(topology),
        Err(flaw) => unknown(flaw),
    };
    (facts, vec![on("fabric.aggregation_nodes", verdict)])
}

fn ibstat(text: &str) -> Reading {
    let ports = Ports::from_ibstat(text).0;
    let (active, idle): (Vec<_>, Vec<_>) =
        ports.iter().filter(|port| port.is_infiniband).partition(|port| port.is_active());
    let details = idle.iter().map(|port| {
        format!(
            "{} is {}{}",
            port.name(),
            port.state,
            if port.has_link { ": it has a link, but no subnet manager" } else { "" }
        )
    });
    let is_cut = text.contains("ibpanic")
        || text
            .rfind("Link layer")
            .is_none_or(|last| text[last..].contains("CA '") || text[last..].contains("Port "));
    let verdict = match (active.len(), idle.len()) {
        (0, 1..) => fail("no InfiniBand port is active"),
        (_, 1..) => warn(format!(
            "{} of {} InfiniBand ports are active",
            active.len(),
            active.len() + idle.len()
        )),
        _ if is_cut => unknown("the output is cut off"),
        (0, 0) => skip("no port is InfiniBand, so SHARP does not apply"),
        (count, 0) => pass(format!("{} active", text::count(count, "InfiniBand port"))),
    };
    (
        json!({ "active_infiniband_ports": active.len() }),
        vec![on("rail.state", verdict.details(details))],
    )
}

fn opensm_conf(text: &str) -> Reading {
    let (engines, enabled) = (keyfile::engines(text), keyfile::get(text, None, "sharp_enabled"));
    let routing = match engines.first() {
        Some(engine)
            if engine == "dor"
                && keyfile::flag(text, None, "dor_hyper_cube_mode") != Some(true) =>
        {
            fail("dor is configured without dor_hyper_cube_mode")
        }
        Some(engine) if routing::is_supported(engine) => {
            pass(format!("{engine} is configured; only the log says what is active"))
        }
        Some(engine) => fail(format!("{engine} is configured, which SHARP does not support"))
            .fix(Fix::SetRouting),
        None => {
            warn("no routing engine is set, and some builds then use minhop").fix(Fix::SetRouting)
        }
    };
    let verdict = if enabled.is_some() {
        sm::opensm_verdict(text)
    } else {
        unknown(
            "sharp_enabled is not set: NVIDIA's OpenSM defaults to on, and a distribution's cannot do SHARP",
        )
    };
    (
        json!({ "sharp_enabled": enabled.and_then(|number| number.parse::<u32>().ok()), "engines": engines }),
        vec![saved("sm.sharp_enabled", verdict), saved("sm.routing", routing)],
    )
}

pub fn nccl_log(log: &NcclLog) -> Reading {
    let ((cause, verdict), networks) = (nccl::log_verdict(log), log.networks());
    let versions = if log.nccl_versions.len() > 1 { &log.nccl_versions } else { &log.gib_versions };
    let sighted = log.problems().find(|(signature, _)| {
        signature.map_or("other", |signature| &signature.cause) == cause.unwrap_or_default()
    });
    let (hosts, details): (NodeSet, Vec<String>) = match (cause, sighted) {
        (Some("version_skew"), _) if versions.len() > 1 => {
            let usual =
                versions.iter().max_by_key(|(_, hosts)| hosts.len()).map(|(version, _)| version);
            let details = versions.iter().map(|(version, hosts)| {
                format!("{version}: {}", hosts.iter().map(String::as_str).collect::<NodeSet>())
            });
            (
                versions
                    .iter()
                    .filter(|(version, _)| Some(*version) != usual)
                    .flat_map(|(_, hosts)| hosts)
                    .map(String::as_str)
                    .collect(),
                details.collect(),
            )
        }
        (Some("socket_fallback"), _) => (
            networks
                .iter()
                .filter(|(_, network)| **network == "Socket")
                .map(|(host, _)| *host)
                .collect(),
            vec!["NCCL INFO Using network Socket".into()],
        ),
        (_, Some((_, sighting))) => {
            (sighting.hosts.iter().map(String::as_str).collect(), sighting.lines.clone())
        }
        _ => (log.ranks.keys().map(|(host, _)| host.as_str()).collect(), Vec::new()),
    };
    let listed = |versions: &std::collections::BTreeMap<String, _>| {
        let mut listed: Vec<_> = versions.keys().cloned().collect();
        listed.sort_by(|left, right| crate::base::version::compare(left, right));
        listed
    };
    let facts = json!({ "networks": networks, "nccl_versions": listed(&log.nccl_versions), "gib_versions": listed(&log.gib_versions), "sharp_used": log.sharp_used(), "cause": cause });
    (facts, vec![Finding::new("nccl.log", hosts, verdict.details(details))])
}

fn nccl_tests(text: &str) -> Reading {
    let (tests, log) = (NcclTests::read(text), NcclLog::read(text));
    let verdict = match (tests.peak(LARGE), tests.peak(0)) {
        _ if tests.wrong_values => {
            fail("the test gave wrong values").details(lines_with(re!(r"Out of bounds"), text))
        }
        _ if tests.failure.is_some() => fail("the test failed")
            .details(tests.failure.clone())
            .advise("Run it again with NCCL_DEBUG=INFO, and explain that."),
        _ if tests.unconnected => {
            fail("each process ran alone: it was built without MPI, and tested no network")
        }
        _ if !tests.complete => unknown("the table is cut off"),
        (_, None) => unknown("no row of the table could be read"),
        (_, Some(0.0)) => warn("one rank alone measures nothing"),
        (Some(peak), _) => pass(format!("{peak} GB/s of bus bandwidth at large sizes")),
        (None, Some(peak)) => pass(format!("{peak} GB/s of bus bandwidth, at sizes under 1 GiB")),
    };
    let mut findings = vec![Finding::new(
        "bench.fleet",
        tests.hosts.iter().map(String::as_str).collect(),
        verdict,
    )];
    findings
        .extend(nccl_log(&log).1.into_iter().filter(|finding| finding.status != Status::Unknown));
    (
        json!({ "complete": tests.complete, "peak_busbw": tests.peak(0), "networks": log.networks(), "sharp_used": log.sharp_used() }),
        findings,
    )
}

fn package_log(text: &str) -> Reading {
    let error = capture(re!(r"(?m)^((?:E|Error): .*)"), text);
    let has_ended =
        re!(r"(?m)^(Setting up|Complete!|Nothing to do|Removing \S+ \(|0 upgraded, 0 newly installed, 0 to remove)")
            .is_match(text)
            && re!(r"(?m)^Unpacking ").find_iter(text).count() <= re!(r"(?m)^Setting up ").find_iter(text).count();
    let is_update = re!(r"(?m)^(Hit|Get):\d").is_match(text)
        && text::last_line(text).starts_with("Reading package lists");
    // A lock that was waited for and then taken is no fault.
    let (cause, verdict) = match assets::get()
        .diagnose("package", text)
        .filter(|(signature, _)| signature.cause != "locked" || !has_ended)
    {
        Some((signature, line)) => (
            Some(signature.cause.as_str()),
            fail(&signature.summary).advise(&signature.fix).details([line.trim().to_owned()]),
        ),
        None if error.is_some() => {
            (Some("other"), fail("the package manager failed").details(error.map(str::to_owned)))
        }
        None if has_ended || is_update => (None, pass("the package manager succeeded")),
        None => (None, unknown("the log ends before the package manager does")),
    };
    (json!({ "cause": cause }), vec![on("package.log", verdict)])
}
