//! `bench.sharp_benchmark`

use super::trials;
use super::trials::needs_two_hosts;
use crate::checks::check::{Check, Judge, Needs, Observations, SHARP_MANUAL};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::SHARP_BENCHMARK;
use crate::model::verdict::pass;

pub const CHECK: Check = Check::new(
    "bench.sharp_benchmark",
    &["sharp_benchmark"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "`sharp_benchmark.sh` runs across the idle hosts.",
)
.needs(Needs::Load("bench"))
.optional()
.infiniband();

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    trials::each(view, SHARP_BENCHMARK, |_, _| Some(pass("it ran to its end")))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| trial(s, SHARP_BENCHMARK).failure = Some("no".into()))]
};
