//! Small pieces that every layer uses. Nothing here knows about hosts or fabrics.

pub mod clock;
pub mod concurrent;
mod groups;
pub mod hang_up;
pub mod hash;
pub mod packed;
mod pattern;
mod requirement;
pub mod sheets;
pub mod text;
pub mod toml_file;
pub mod version;
mod words;

pub use groups::{distinct, group_by, majority};
pub(crate) use pattern::re;
pub use requirement::Requirement;
pub(crate) use words::worded;
