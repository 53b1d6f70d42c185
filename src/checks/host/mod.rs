//! The machine and its operating system.

crate::checks::check::checks! {
    system,
    hardware,
    memlock,
    acs,
    upgrades,
    drift,
    expected,
}
