//! A site in a file: what its hosts answered, to be judged again with no connection.

pub mod anonymise;
mod content;
mod format;
mod numbers;
mod pseudonyms;
mod remotes;
pub mod script;

pub use content::{Capture, Site};
pub use format::is_one;
pub use remotes::{Replaying, Taking};
