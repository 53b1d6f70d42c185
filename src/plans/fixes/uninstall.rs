//! The fix `uninstall`.

use super::remedy::{Remedy, Way};

pub const REMEDY: Remedy = Remedy::new("uninstall", "Uninstall {recipe}", Way::Install);
