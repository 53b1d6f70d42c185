//! The fix `enable_fabric_manager`.

use super::remedy::{Remedy, Way};
use crate::checks::gpu::fabric_boot::UNIT;
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("enable_fabric_manager", "Start the fabric manager at boot", Way::OnHost(work));

fn work(_: &Survey, _: &Host, _: &Fix) -> Result<Work, Ending> {
    Ok(Work { ops: vec![Op::Enable { unit: UNIT.into(), on: true }], ..Work::default() })
}
