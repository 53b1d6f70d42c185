//! The fix `install`.

use super::remedy::Remedy;
use super::remedy::Way;

pub const REMEDY: Remedy = Remedy::new("install", "Install {recipe} {version}", Way::Install);



