//! Whether a subnet manager could be started on a host.

use crate::checks::target::Host;
use crate::facts::value;

pub fn can_start(host: &Host) -> bool {
    value(&host.facts.services)
        .is_some_and(|services| services.ufm.is_some() || services.sm_unit().is_some())
}
