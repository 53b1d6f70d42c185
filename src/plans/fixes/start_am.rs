//! The fix `start_am`.

use super::remedy::{Remedy, Way};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;

pub const REMEDY: Remedy = Remedy {
    waits_its_turn: true,
    ..Remedy::new("start_am", "Start sharp_am", Way::OnManager(edit))
};

fn edit(edits: &mut Edits, _: &Fix) -> Result<(), Ending> {
    edits.restarts_am = true;
    Ok(())
}
