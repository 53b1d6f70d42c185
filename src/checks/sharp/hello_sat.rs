//! `sharp.hello_sat`

use super::jobs;
use crate::checks::check::{Check, Judge, Needs, Observations, SHARP_MANUAL, of_each_host};
use crate::checks::gap::Judged;
use crate::checks::view::View;

pub const CHECK: Check = Check::new(
    "sharp.hello_sat",
    &["sharp_hello"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "With `SHARP_COLL_ENABLE_SAT=1` it also gets a streaming tree. Skipped on ConnectX-5.",
)
.infiniband()
.step(5)
.needs(Needs::Load("hello --sat"))
.optional();

fn judge(view: &View) -> Judged<Observations> {
    Ok(jobs::blame_the_manager(view, of_each_host(view, |host| jobs::streaming(view, host))))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| *hello(s, true) = Hello::parse("Failed to lock SAT tree"))]
};
