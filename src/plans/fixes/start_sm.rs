//! The fix `start_sm`.

use super::remedy::{Remedy, Way};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;

pub const REMEDY: Remedy =
    Remedy::new("start_sm", "Start the subnet manager", Way::OnManager(edit));

fn edit(edits: &mut Edits, _: &Fix) -> Result<(), Ending> {
    edits.needs_a_master = true;
    Ok(())
}
