//! Facts and an intent in, operations out: fixes, recipes and undo alike. Nothing here runs
//! anything.

mod commands;
pub mod drain;
pub mod ending;
pub mod environment;
pub mod fixes;
mod impact;
pub mod install;
mod interruption;
pub mod job;
mod managers;
pub mod ops;
mod plan;
pub mod reboot;
mod wording;

pub use ending::{Ending, Outcome};
pub use impact::Reach;
pub use interruption::interruption;
pub use ops::Op;
pub use plan::{Assignments, Cadence, Plan, Work};
