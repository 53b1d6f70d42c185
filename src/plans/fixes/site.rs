//! The fix `site`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy = Remedy::new("site", "Mend site.{id}", Way::OnHost(work));

fn work(_: &Survey, _: &Host, fix: &Fix) -> Result<Work, Ending> {
    Ok(Work::of([Op::Site { id: fix.argument("id").into(), undo: false }]))
}
