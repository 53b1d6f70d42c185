//! Steps 1 and 2: the subnet manager and its routes.

pub mod appliance;
pub mod build;
pub mod master;
pub mod onboard;
pub mod placement;
pub mod routing;
pub mod sharp_enabled;
pub mod start;
pub mod ufm_sharp;

crate::checks::check::checks![
    sharp_enabled,
    master,
    onboard,
    placement,
    build,
    ufm_sharp,
    appliance,
    routing,
];
