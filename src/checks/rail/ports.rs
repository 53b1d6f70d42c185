//! What the checks of rails share.

use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::Port;

pub fn rails<'a>(view: &'a View, host: &'a Host) -> Judged<Vec<&'a Port>> {
    need(&host.facts.ports)?;
    let rails: Vec<_> = view.survey.rails(host).collect();
    only_if(!rails.is_empty(), "no RDMA port").map(|()| rails)
}

pub fn has_ports(host: &Host) -> Judged<bool> {
    need(&host.facts.ports).map(|_| host.has_ports())
}
