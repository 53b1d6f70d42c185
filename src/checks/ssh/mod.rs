//! Whether a host answers.

crate::checks::check::checks! {
    reach,
}
