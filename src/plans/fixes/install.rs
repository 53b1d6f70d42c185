//! The fix `install`.

use super::remedy::{Remedy, Way};

pub const REMEDY: Remedy = Remedy::new("install", "Install {recipe} {version}", Way::Install);
