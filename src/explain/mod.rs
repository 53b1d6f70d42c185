//! Explains saved output with the live checks' readers.

mod diagnostics;
mod drivers;
mod explanation;
mod fabric;
mod files;
mod gpus;
mod job;
mod kinds;
mod links;
mod managers;
mod nccl;
mod prefixes;
mod reading;
mod sharp;
mod software;
pub mod steps;
mod whole;

pub use explanation::Explanation;
pub use files::path;
pub use job::job;
#[cfg(test)]
pub use kinds::Kind;
#[cfg(any(test, feature = "fuzz"))]
pub use whole::text;
