//! The fix `peermem`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy = Remedy::new("peermem", "Load nvidia-peermem", Way::OnHost(work));

fn work(_: &Survey, _: &Host, _: &Fix) -> Result<Work, Ending> {
    // The check sees only the module, so that comes last: a change that is cut stays a finding.
    let mut work = Work::default();
    work.write("/etc/modules-load.d/sharpdeck-peermem.conf", "nvidia-peermem\n".into());
    work.ops.push(Op::Peermem { load: true });
    Ok(work)
}
