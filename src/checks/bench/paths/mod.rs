//! What perftest's runs say of each rail, and who is to blame for a slow one.

mod blame;
mod evidence;
#[cfg(test)]
mod tests;

pub use blame::Blame;
pub use evidence::{Evidence, Grade, Rail, Sample, Way};
