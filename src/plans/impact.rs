//! What each operation puts at risk. The match is exhaustive, so a new one cannot be taken for
//! harmless.

use super::Op;
use crate::base::worded;

worded! {
    #[derive(Default)]
    pub enum Reach { #[default] Host = "host", Fabric = "fabric" }
}

pub struct Impact {
    pub reach: Reach,
    /// It replaces files that a running job may have open.
    pub needs_idle: bool,
}

impl Op {
    pub fn impact(&self) -> Impact {
        let (reach, needs_idle) = match self {
            Self::Stop { .. }
            | Self::Start { .. }
            | Self::Resume { .. }
            | Self::Revive { .. }
            | Self::SwitchSm { .. }
            | Self::RegisterAm { .. }
            | Self::Unknown => (Reach::Fabric, false),
            Self::Packages(_)
            | Self::RemoveUnneeded { .. }
            | Self::Unpack { .. }
            | Self::Reboot
            | Self::RemoveUnpacked { .. } => (Reach::Host, true),
            Self::ExpectFile { .. }
            | Self::ExpectKept { .. }
            | Self::ExpectFolder { .. }
            | Self::ExpectChange { .. }
            | Self::SetKey { .. }
            | Self::Write { .. }
            | Self::Delete { .. }
            | Self::Restore { .. }
            | Self::Link { .. }
            | Self::Port { .. }
            | Self::Peermem { .. }
            | Self::DnfTimers { .. }
            | Self::Enable { .. }
            | Self::Refresh { .. }
            | Self::Hold { .. }
            | Self::MarkAutomatic { .. }
            | Self::Autoclean { .. }
            | Self::Upload { .. }
            | Self::Download { .. }
            | Self::BuildTests { .. }
            | Self::Copy { .. }
            | Self::AwaitReboot { .. }
            | Self::Drain { .. }
            | Self::UndoDrain { .. }
            | Self::Site { .. }
            | Self::Ldconfig
            | Self::ReloadUnits
            | Self::Memlock { .. }
            | Self::Source(_)
            | Self::FinishDpkg => (Reach::Host, false),
        };
        Impact { reach, needs_idle }
    }
}
