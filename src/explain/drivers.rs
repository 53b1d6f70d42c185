//! What the drivers say when something is wrong: the kernel's log, and `nvidia-smi`'s own failures.

use std::collections::BTreeSet;

use serde_json::json;

use super::gpus::{self, gathered};
use super::reading::{Reading, cause_of, lines_with, on};
use crate::assets;
use crate::base::{re, text};
use crate::checks::gpu::xid;
use crate::checks::{nvlink, rail};
use crate::facts::capture;
use crate::facts::logs::kernel::KernelLog;
use crate::facts::logs::sightings::Sightings;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Finding, Status, Verdict};

/// Its line only says that a job was ended, as by Ctrl-C.
const CLEANED_UP: u32 = 45;
/// Of an adapter's faults, only this one costs a job nothing.
const REFUSED_REGISTER: &str = "register";

pub fn smi_failure(text: &str) -> Option<Verdict> {
    re!(r"NVML|NVIDIA-SMI (has|could)|device handle|GPU is lost\. |No devices were found")
        .find(text)?;
    Sightings::of(&["smi"], text).verdict()
}

pub fn nvidia_smi(text: &str) -> Reading {
    let (mut facts, mut findings) = gpus::nvidia_smi(text);
    if let Some(failure) = smi_failure(text) {
        findings.retain(|finding| finding.status != Status::Unknown);
        findings.insert(0, on("gpu.driver", failure));
        // With no report, its counts are not zero but unknown.
        if facts["gpus"] == 0 {
            facts.as_object_mut().into_iter().flatten().for_each(|(_, fact)| _ = fact.take());
        }
    }
    facts["cause"] = json!(cause_of(&findings));
    (facts, findings)
}

fn cause_of_xids(log: &KernelLog) -> Option<&'static str> {
    let mut known = assets::get().xid.iter();
    known.find_map(|each| {
        log.xids.iter().find(|xid| each.numbers.contains(&xid.number)).and(each.cause.as_deref())
    })
}

/// The live check asks whether a GPU is fit. Here the question is what went wrong, so an Xid that
/// a GPU has got over, or that a job has caused, is a failure too.
fn of_xids(log: &KernelLog, text: &str) -> Vec<Finding> {
    let faults = xid::faults(log).into_iter().map(|(address, verdict)| {
        (format!("GPU {address}"), Verdict { status: Status::Fail, ..verdict })
    });
    let mut findings = gathered(xid::CHECK.id, faults.collect());
    if findings.is_empty() && log.xids.iter().any(|xid| xid.number != CLEANED_UP) {
        let verdict =
            fail("other", "a job's kernel crashed on a GPU, which is usually the job's own bug")
                .advise("If other jobs crash on the same GPU, test it with `dcgmi diag -r 3`.");
        findings.push(on(xid::CHECK.id, verdict));
    }
    for finding in &mut findings {
        let number = capture(re!(r"^Xid (\d+)"), &finding.summary).unwrap_or(r"\d+");
        let own = format!(r"(Xid \([^)]*\):|previous Xid) {number}\b");
        finding
            .details
            .extend(lines_with(&regex::Regex::new(&own).expect("it has a number in it"), text));
    }
    findings
}

fn of_adapters(log: &KernelLog, text: &str) -> Vec<Finding> {
    let faults = log.adapters.iter().filter_map(|(address, cause)| {
        let pattern = &assets::get().cause("mlx5", cause)?.pattern;
        let line = text.lines().find(|line| line.contains(address) && pattern.is_match(line));
        let mut verdict = rail::driver::of_cause(cause)?;
        if *cause != REFUSED_REGISTER {
            verdict.status = Status::Fail;
        }
        Some((text::shorten(line.unwrap_or(address).trim(), 400), verdict))
    });
    gathered(rail::driver::CHECK.id, faults.collect())
}

pub fn kernel_log(text: &str) -> Reading {
    let log = KernelLog::read(text);
    let mut findings = of_xids(&log, text);
    let driver = Sightings::of(&["nvrm"], text).verdict();
    let driver = driver.filter(|verdict| findings.is_empty() || verdict.code != "other");
    findings.extend(driver.map(|verdict| on("gpu.driver", verdict)));
    findings.extend(
        log.sxids.iter().map(|sxid| on(nvlink::sxid::CHECK.id, nvlink::sxid::of_sxid(sxid))),
    );
    findings.extend(of_adapters(&log, text));
    let named = cause_of(&findings).map(|cause| match cause {
        "xid" => "other",
        "sxid" => "nvlink",
        cause => cause,
    });
    let numbers = re!(r"(?:^|[^S])Xid \([^)]*\): (\d+)").captures_iter(text);
    let numbers: BTreeSet<u32> = numbers.filter_map(|found| found[1].parse().ok()).collect();
    let facts = json!({ "cause": cause_of_xids(&log).or(named), "xids": numbers });
    if findings.is_empty() {
        findings.push(on(xid::CHECK.id, with_no_known_fault(text)));
    }
    (facts, findings)
}

/// The drivers of healthy hosts complain too, so a complaint that is not known blames nothing.
fn with_no_known_fault(text: &str) -> Verdict {
    let complaints = lines_with(
        re!(r"(NVRM: |mlx5_core).*(?i:failed|failure|\berror\b|timeout|timed out|fatal)"),
        text,
    );
    if !complaints.is_empty() {
        return unknown("a driver complains of something that is not recognised")
            .details(complaints);
    }
    pass(format!(
        "no fault of a GPU or an adapter in {}",
        text::count(text.lines().count(), "line")
    ))
}
