//! The fix `open_am_port`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::facts::firewall::Firewall;
use crate::model::Fix;
use crate::plans::ending::{Ending, read};
use crate::plans::ops::Op;
use crate::plans::plan::{Plan, Work};

pub const REMEDY: Remedy =
    Remedy::new("open_am_port", "Open sharp_am's port on IPoIB", Way::OnHost(work)).caveat(caveat);

fn work(_: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let endpoint =
        host.am_endpoint().ok_or(Ending::unknown("where sharp_am listens is not known"))?;
    Ok(Work::of([Op::Port { firewall: read(&host.facts.firewall)?.clone(), endpoint, open: true }]))
}

fn caveat(plan: &Plan) -> Option<&'static str> {
    let uses_nftables =
        plan.ops().any(|op| matches!(op, Op::Port { firewall: Firewall::Nftables(_), .. }));
    uses_nftables
        .then_some("An nftables rule lasts until the rules are reloaded: put it in their file too.")
}
