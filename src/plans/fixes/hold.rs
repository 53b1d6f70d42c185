//! The fix `hold`.

use super::remedy::{Remedy, Way};
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::install::holds;
use crate::plans::{Ending, Work};

pub const REMEDY: Remedy = Remedy::new("hold", "Hold {recipe}", Way::OnHost(work));

fn work(_: &Survey, host: &Host, fix: &Fix) -> Result<Work, Ending> {
    holds::place(host, host.unheld(fix.argument("recipe"))).map(Work::of)
}
