//! The fix `memlock`.

use super::remedy::{Remedy, Way, for_new_logins};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("memlock", "Lift the locked-memory limit", Way::OnHost(work))
        .caveat(for_new_logins);

fn work(_: &Survey, _: &Host, _: &Fix) -> Result<Work, Ending> {
    let mut work = Work::default();
    work.write(
        "/etc/security/limits.d/99-sharpdeck-memlock.conf",
        "* - memlock unlimited\nroot - memlock unlimited\n".into(),
    );
    Ok(work)
}
