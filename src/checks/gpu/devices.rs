//! What the checks of GPUs share.

use crate::checks::check::{Observations, faults_or};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::target::Host;
use crate::facts::gpu::{Gpu, Gpus};
use crate::model::verdict::unknown;
use crate::model::{Status, Subject, Verdict};

pub fn present(host: &Host) -> Judged<&Gpus> {
    let gpus = need(&host.facts.gpus)?;
    only_if(gpus.any(), "no GPU").map(|()| gpus)
}

pub fn listed(host: &Host) -> Judged<&[Gpu]> {
    Some(&present(host)?.gpus[..])
        .filter(|gpus| !gpus.is_empty())
        .ok_or(Gap::Unknown("nvidia-smi lists no GPU".into()))
}

/// Judges each GPU, where `judge` gives None for one that does not report the value. Only a fault
/// is filed under its GPU; if there is none, the host has the pass.
pub fn each_gpu(host: &Host, judge: fn(&Gpu) -> Option<Verdict>) -> Judged<Observations> {
    let verdicts: Vec<_> = listed(host)?.iter().map(|gpu| (gpu.index, judge(gpu))).collect();
    let first = verdicts.iter().find_map(|(_, verdict)| verdict.clone());
    let first = first.ok_or(Gap::Skip("these GPUs do not report it"))?;
    let mut faults = Observations::new();
    for (index, verdict) in verdicts {
        let verdict = verdict.unwrap_or_else(|| unknown("a GPU does not report what its peers do"));
        if verdict.status > Status::Pass {
            let subject = Subject::Gpu { host: host.name.clone(), index };
            faults.push((subject, Ok(verdict.details([format!("{}: GPU {index}", host.name)]))));
        }
    }
    faults_or(faults, host.subject(), first)
}
