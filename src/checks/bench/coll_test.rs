//! `bench.coll_test`

use super::peers::against_peers;
use crate::checks::check::{Check, Judge, Needs, Observations, SHARP_MANUAL};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::COLL_TEST;
use crate::model::Metric;

pub const CHECK: Check = Check::new(
    "bench.coll_test",
    &["sharp_coll_test"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "`sharp_coll_test` moves data on each rail, within a tenth of its peers.",
)
.rung(4)
.needs(Needs::Load("bench"))
.optional()
.infiniband();

fn judge(view: &View) -> Judged<Observations> {
    against_peers(view, COLL_TEST, Metric::SharpBandwidth)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| trial(s, COLL_TEST).peak = Some(90.0))]
};
