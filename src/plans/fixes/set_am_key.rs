//! The fix `set_am_key`.

use super::remedy::{Remedy, Way};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;

pub const REMEDY: Remedy = Remedy::new("set_am_key", "Set {key} to {value}", Way::OnManager(edit));

fn edit(edits: &mut Edits, fix: &Fix) -> Result<(), Ending> {
    edits.am_keys.push((fix.argument("key").into(), fix.argument("value").into()));
    Ok(())
}
