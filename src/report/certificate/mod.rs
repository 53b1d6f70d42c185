//! The certificate of an acceptance: what it says, and its three forms.

mod content;
mod data;
mod page;
mod plots;

pub use content::Certificate;
