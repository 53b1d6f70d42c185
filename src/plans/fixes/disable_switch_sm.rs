//! The fix `disable_switch_sm`.

use super::remedy::{Remedy, Way};
use crate::checks::Survey;
use crate::facts::value;
use crate::inventory::Role;
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;
use crate::plans::ops::Op;
use crate::plans::plan::{Assignments, Work};

pub const REMEDY: Remedy = Remedy {
    elsewhere: Some(on_switches),
    ..Remedy::new("disable_switch_sm", "Turn the switch's subnet manager off", Way::OnManager(edit))
};

fn edit(edits: &mut Edits, _: &Fix) -> Result<(), Ending> {
    edits.needs_a_master = true;
    Ok(())
}

/// In a later phase, once the host's manager is up.
fn on_switches(survey: &Survey) -> Assignments {
    let work = Work { phase: 1, ..Work::of([Op::SwitchSm { on: false }]) };
    let managing = survey
        .of_role(Role::Switch)
        .filter(|host| value(&host.facts.switch).is_some_and(|sm| sm.is_enabled));
    managing.map(|host| (host.name.clone(), Ok(work.clone()))).collect()
}
