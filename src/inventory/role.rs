//! What a host is for.

use crate::base::worded;

worded! {
    #[derive(Default)]
    pub enum Role { #[default] Compute = "compute", Login = "login", Management = "management", Switch = "switch", Appliance = "appliance" }
}

impl Role {
    /// A switch and a UFM appliance have only a command line of their own.
    pub fn has_shell(self) -> bool {
        !matches!(self, Self::Switch | Self::Appliance)
    }

    /// Part of the fabric: read for triage, and otherwise left alone unless it is named.
    pub fn is_fabric(self) -> bool {
        !matches!(self, Self::Compute | Self::Login)
    }
}
