//! Gathering what hosts without a network need, with this machine's own apt and dnf, set up to see
//! what each kind of host would.

mod destination;
mod gathering;
mod ground;
mod workshop;

pub use destination::check as check_destination;
pub use gathering::Gathering;
pub use ground::take_down_grounds;
