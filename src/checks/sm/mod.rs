//! Steps 1 and 2: the subnet manager and its routes.

pub mod start;

crate::checks::check::checks! {
    sharp_enabled,
    master,
    onboard,
    placement,
    build,
    ufm_sharp,
    appliance,
    routing,
}
