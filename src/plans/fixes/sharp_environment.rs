//! The fix `sharp_environment`.

use super::remedy::{Remedy, Way, for_new_logins};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::{Ending, read};
use crate::plans::environment;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("sharp_environment", "Set SHARP's variables", Way::OnHost(work))
        .caveat(for_new_logins);

fn work(_: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let libraries = read(&host.facts.libraries)?;
    let sharp = libraries.usable_sharp().ok_or(Ending::unknown("the SHARP library is gone"))?;
    let hpcx = sharp.folder.rsplit_once('/').filter(|_| sharp.hpcx.is_some());
    let mpi = hpcx.map(|(folder, _)| format!("{folder}/ompi")).or(libraries.mpi_folder.clone());
    let mut work = Work::default();
    environment::sharp_environment(&mut work, &sharp.folder, mpi.as_deref());
    Ok(work)
}
