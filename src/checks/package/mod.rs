//! The package manager.

crate::checks::check::checks! {
    state,
}
