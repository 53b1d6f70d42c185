//! The fix `stop_upgrades`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::{Ending, read};
use crate::plans::environment;
use crate::plans::plan::Work;

pub const REMEDY: Remedy =
    Remedy::new("stop_upgrades", "Turn automatic upgrades off", Way::OnHost(work));

fn work(_: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let manager = read(&host.facts.system)?.manager().map_err(Ending::unknown)?;
    let mut work = Work::default();
    environment::stop_upgrades(&mut work, manager);
    Ok(work)
}
