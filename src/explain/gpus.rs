//! The reports of the GPUs' tools: `nvidia-smi` and `nvidia-imex-ctl`.

use serde_json::json;

use super::reading::{Reading, on};
use crate::base::{group_by, re};
use crate::checks::gpu::{ecc, fabric_manager, pcie, recovery, settings, slowdown};
use crate::checks::nvlink;
use crate::facts::gpu::{Gpu, Remapping, Slowdown};

use crate::facts::{self, capture, gpu_report, imex};
use crate::model::verdict::unknown;
use crate::model::{Finding, Status, Verdict};

/// Equal faults are one finding, which lists their GPUs. With none, the first pass stands for all.
pub fn gathered(check: &str, verdicts: Vec<(String, Verdict)>) -> Vec<Finding> {
    let faults = verdicts.iter().filter(|(_, verdict)| verdict.status > Status::Pass);
    let alike = group_by(faults.map(|(label, verdict)| (&verdict.summary, (label, verdict))));
    if alike.is_empty() {
        return Vec::from_iter(verdicts.first().map(|(_, verdict)| on(check, verdict.clone())));
    }
    let findings = alike.iter().map(|(_, each)| {
        let details =
            each.iter().flat_map(|(label, verdict)| [*label].into_iter().chain(&verdict.details));
        on(check, each[0].1.clone().details(details.cloned()))
    });
    findings.collect()
}

pub fn nvidia_smi(text: &str) -> Reading {
    let is_xml = text.contains("<gpu id=");
    let reports = if is_xml { gpu_report::of_xml(text) } else { gpu_report::of_text(text) };
    let gpus: Vec<_> =
        (0..).zip(&reports).map(|(index, report)| Gpu::reported(index, report)).collect();
    let norms = settings::norms(gpus.iter());
    let mut findings = Vec::new();
    let mut judge = |check: &str, of_gpu: &dyn Fn(&Gpu) -> Option<Verdict>| {
        let verdicts = gpus.iter().filter_map(|gpu| Some((gpu.label(), of_gpu(gpu)?)));
        findings.extend(gathered(check, verdicts.collect()));
    };
    judge(ecc::CHECK.id, &ecc::of_gpu);
    judge(recovery::CHECK.id, &recovery::of_gpu);
    judge(slowdown::CHECK.id, &slowdown::of_gpu);
    judge(pcie::CHECK.id, &pcie::of_gpu);
    judge(settings::CHECK.id, &|gpu| settings::of_gpu(gpu, &norms).filter(|_| gpus.len() > 1));
    judge(fabric_manager::CHECK.id, &fabric_manager::of_gpu);
    judge(nvlink::fabric::CHECK.id, &nvlink::fabric::of_gpu);
    let attached = capture(re!(r"(?:<attached_gpus>|Attached GPUs +: )(\d+)"), text)
        .and_then(|count| count.parse().ok());
    let is_cut = match is_xml {
        true => !text.contains("</nvidia_smi_log>"),
        false => {
            attached > Some(gpus.len())
                || gpus.iter().any(|gpu| gpu.slowdown.is_none() && !gpu.is_lost)
        }
    };
    if gpus.is_empty() || is_cut {
        findings.push(on(
            "gpu.count",
            unknown("the report does not describe all of the host's GPUs in full"),
        ));
    }
    let count = |holds: fn(&Gpu) -> bool| gpus.iter().filter(|gpu| holds(gpu)).count();
    let facts = json!({
        "gpus": gpus.len(),
        "driver": capture(re!(r"(?:<driver_version>|Driver Version +: )([\d.]+)"), text),
        "remap_pending": reports.iter().filter(|report| report.flag("remapped_rows/remapped_row_pending") == Some(true)).count(),
        "remap_failed": count(|gpu| gpu.remapping == Some(Remapping::Failed)),
        "hw_slowdown": count(|gpu| matches!(gpu.slowdown, Some(Slowdown::Hot | Slowdown::PowerBrake | Slowdown::Hardware))),
    });
    (facts, findings)
}

/// An SXM module is on a board that links it to others.
pub fn nvlink_status(text: &str) -> Reading {
    let all = facts::nvlink::read(text);
    let most = all.values().map(|links| links.up).max().unwrap_or(0);
    let is_switched = re!(r"SXM|HBM3|B[23]00").is_match(text);
    let verdicts = all.iter().map(|(index, links)| {
        (format!("GPU {index}"), nvlink::links::of_links(links, most, is_switched))
    });
    (
        json!({ "gpus": all.len(), "links": most }),
        gathered(nvlink::links::CHECK.id, verdicts.collect()),
    )
}

pub fn imex(text: &str) -> Reading {
    let check = nvlink::imex::CHECK.id;
    let status = match imex::Status::read(text) {
        Ok(status) => status,
        Err(why) => return (json!({}), vec![on(check, unknown(why))]),
    };
    let facts = json!({
        "nodes": status.nodes.len(),
        "ready": status.nodes.len() - status.unready().count(),
        "domain": status.domain,
        "broken": status.broken.len(),
    });
    (facts, vec![on(check, nvlink::imex::of_status(&status))])
}
