//! The fix `finish_dpkg`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("finish_dpkg", "Finish the interrupted dpkg run", Way::OnHost(work));

fn work(_: &Survey, _: &Host, _: &Fix) -> Result<Work, Ending> {
    Ok(Work::of([Op::FinishDpkg]))
}
