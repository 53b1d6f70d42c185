//! The fix `raise_ipoib`.

use super::remedy::{Remedy, Way};
use crate::base::re;
use crate::checks::rail::ipoib;
use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::ops::Op;
use crate::plans::plan::Work;

pub const REMEDY: Remedy = Remedy::new("raise_ipoib", "Raise IPoIB", Way::OnHost(work))
    .caveat(|_| Some("After a reboot its address must come from the site's network set-up."));

/// udev works alike under netplan, NetworkManager and ifupdown. A renamed interface gets `move`.
fn rule(interface: &str) -> String {
    format!(
        "ACTION==\"add|move\", ENV{{INTERFACE}}==\"{interface}\", RUN+=\"/sbin/ip link set dev {interface} up\"\n"
    )
}

fn work(survey: &Survey, host: &Host, _: &Fix) -> Result<Work, Ending> {
    let down = ipoib::lowered(&ipoib::interfaces(survey, host));
    let mut work = Work::default();
    for name in down.iter().map(|each| &each.name).filter(|name| re!(r"^[\w.-]+$").is_match(name)) {
        work.write(&format!("/etc/udev/rules.d/99-sharpdeck-{name}.rules"), rule(name));
    }
    // The check sees only the link, so that comes last: a change that is cut stays a finding.
    work.ops.extend(down.iter().map(|each| Op::Link { interface: each.name.clone(), up: true }));
    Ok(work)
}
