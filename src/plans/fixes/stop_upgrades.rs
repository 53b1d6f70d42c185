//! The fix `stop_upgrades`.

use crate::checks::Host;
use crate::checks::Survey;
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ending::read;
use crate::plans::environment;
use crate::plans::plan::Work;
use super::remedy::Remedy;
use super::remedy::Way;

pub const REMEDY: Remedy = Remedy::new("stop_upgrades", "Turn automatic upgrades off", Way::OnHost(work));

fn work(_: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
let manager = read(&host.facts.system)?.manager().map_err(Ending::unknown)?;let mut work = Work::default();environment::stop_upgrades(&mut work, manager); Ok(work) }
