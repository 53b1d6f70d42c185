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

/// A fault of one GPU, which its details name by address and serial.
pub fn about(host: &Host, gpu: &Gpu, mut verdict: Verdict) -> (Subject, Judged) {
    verdict.details.insert(0, format!("{}: {}", host.name, gpu.label()));
    (Subject::Gpu { host: host.name.clone(), index: gpu.index }, Ok(verdict))
}

/// Judges each GPU, where `judge` gives None for one that does not report the value. Only a fault
/// is filed under its GPU; if there is none, the host has the pass.
pub fn each_gpu(host: &Host, judge: impl Fn(&Gpu) -> Option<Verdict>) -> Judged<Observations> {
    let verdicts: Vec<_> = listed(host)?.iter().map(|gpu| (gpu, judge(gpu))).collect();
    let unread = present(host)?.report_gap.clone();
    let first = verdicts.iter().find_map(|(_, verdict)| verdict.clone());
    let first = first
        .ok_or(unread.clone().map_or(Gap::Skip("these GPUs do not report it"), Gap::Unknown))?;
    let mut faults = Observations::new();
    for (gpu, verdict) in verdicts {
        match verdict {
            // MIG hides some fields.
            None if gpu.has_mig => {}
            None => {
                faults.push(about(host, gpu, unknown("a GPU does not report what its peers do")))
            }
            Some(verdict) if verdict.status > Status::Pass => {
                faults.push(about(host, gpu, verdict))
            }
            Some(_) => {}
        }
    }
    faults_or(faults, host.subject(), unread.map_or(first, unknown))
}
