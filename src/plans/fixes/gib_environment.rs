//! The fix `gib_environment`.

use super::remedy::{Remedy, Way, for_new_logins};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::{Ending, read};
use crate::plans::environment;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("gib_environment", "Switch gIB on", Way::OnHost(work)).caveat(for_new_logins);

fn work(_: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let folder = read(&host.facts.libraries)?.gib_folder.as_deref().unwrap_or("/usr/local/gib");
    let mut work = Work::default();
    environment::gib_environment(&mut work, folder);
    Ok(work)
}
