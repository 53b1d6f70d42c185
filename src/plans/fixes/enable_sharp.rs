//! The fix `enable_sharp`.

use super::remedy::{Remedy, Way};
use crate::checks::sm::{sharp_enabled, ufm_sharp};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;

pub const REMEDY: Remedy = Remedy::new("enable_sharp", "Turn SHARP on", Way::OnManager(edit));

fn edit(edits: &mut Edits, _: &Fix) -> Result<(), Ending> {
    let configs = edits.configs;
    if sharp_enabled::opensm_verdict(&configs.opensm.text).fix.is_some() {
        edits.sm_keys.push(("sharp_enabled".into(), "2".into()));
    }
    let is_off_in_ufm =
        ufm_sharp::ufm_verdict(&configs.ufm.text, configs.ufm_version.as_deref()).fix.is_some();
    if edits.services.ufm.is_some() && is_off_in_ufm {
        edits.ufm_keys.push(("sharp_enabled".into(), "true".into()));
    }
    Ok(())
}
