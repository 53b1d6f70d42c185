//! The fix `raise_ipoib`.

use super::remedy::{Remedy, Way};
use crate::checks::rail::ipoib;
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy = Remedy::new("raise_ipoib", "Raise IPoIB", Way::OnHost(work))
    .caveat(|_| Some("It lasts until a reboot: put it in the network configuration too."));

fn work(survey: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let down = ipoib::lowered(&ipoib::interfaces(survey, host));
    Ok(Work::of(down.iter().map(|each| Op::Link { interface: each.name.clone(), up: true })))
}
