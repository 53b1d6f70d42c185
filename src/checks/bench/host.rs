//! `bench.host`

use super::peers::against_peers;
use crate::checks::check::{Check, Judge, Needs, Observations};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::HOST;
use crate::model::Metric;

pub const CHECK: Check = Check::new(
    "bench.host",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    "Azure's node health checks",
    "`all_reduce_perf` on one host, from 1 GiB up, meets its HGX board's mark and is within a \
     tenth of the hosts with the same GPUs. With neither to go by, it is unknown.",
)
.rung(6)
.needs(Needs::Load("bench"))
.optional();

fn judge(view: &View) -> Judged<Observations> {
    against_peers(view, HOST, Metric::BusBandwidth)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| trial(s, HOST).peak = Some(455.0)),
        (Fail, |s| trial(s, HOST).peak = Some(90.0)),
        (Unknown, |s| alone(s, "NVIDIA H100 PCIe", 8, 25.0)),
        (Unknown, |s| alone(s, "NVIDIA B200", 8, 35.0)),
        (Skip, |s| alone(s, "NVIDIA H200", 1, 0.0)),
    ]
};
