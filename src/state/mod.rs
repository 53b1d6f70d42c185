//! A session as a fold over its events. It is cheap to clone, so the engine can publish it and a
//! replay can keep checkpoints.

mod change;
pub mod entry;
mod evidence;
mod fold;
mod hello;
mod live;
mod past;
mod rails;
mod runs;
mod session;
mod slurm;
pub mod standing;
pub mod timeline;

pub use change::Change;
pub use evidence::Evidence;
pub use live::{Activity, Live, Watched};
pub use past::Glimpse;
pub use rails::{HelloGroup, RailTest};
pub use runs::Run;
pub use session::{HostState, State, Sweep};
pub use slurm::Slurm;
