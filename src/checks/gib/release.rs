//! The gIB that a host has.

use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;

pub const NAME_THE_NCCL: &str =
    "If jobs bring their own, name its folder in the fleet file: [expect] nccl_path.";

pub fn release(host: &Host) -> Judged<&str> {
    let _ = need(&host.facts.packages)?;
    let libraries = need(&host.facts.libraries)?;
    host.gib().ok_or(if libraries.gib_folder.is_some() {
        Gap::Unknown("gIB's version could not be read".into())
    } else {
        Gap::Skip("gIB is not installed")
    })
}
