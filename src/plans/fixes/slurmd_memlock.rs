//! The fix `slurmd_memlock`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("slurmd_memlock", "Lift slurmd's locked-memory limit", Way::OnHost(work))
        .caveat(|_| Some("slurmd is not restarted. Jobs that are running keep their limit."));

fn work(_: &Survey, _: &Host, _: &Fix) -> Result<Work, Ending> {
    // The check sees only the running daemon, so that comes last: a change that is cut stays a finding.
    let mut work = Work::default();
    work.write(
        "/etc/systemd/system/slurmd.service.d/99-sharpdeck-memlock.conf",
        "[Service]\nLimitMEMLOCK=infinity\n".into(),
    );
    work.ops.extend([Op::ReloadUnits, Op::Memlock { unit: "slurmd".into(), is_lifted: true }]);
    Ok(work)
}
