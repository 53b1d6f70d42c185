//! Holding a host's versions against its peers' or the fleet file's.

use super::gap::{Gap, Judged, need};
use super::{Host, View};
use crate::base::version;
use crate::model::Fix;
use crate::model::verdict::{fail, pass};

pub fn all_read(host: &Host) -> Judged<()> {
    let facts = &host.facts;
    need(&facts.system)
        .and(need(&facts.gpus))
        .and(need(&facts.libraries))
        .and(need(&facts.packages))
        .map(drop)
}

pub fn against_fleet(
    view: &View,
    host: &Host,
    attribute: &str,
    title: &str,
    is_packaged: bool,
) -> Judged {
    let found = host.attribute(attribute).ok_or(Gap::Skip("no version to compare"))?;
    Ok(
        match view.wanted(attribute).filter(|wanted| {
            *wanted != "latest" && !version::meets(&found, version::upstream(wanted))
        }) {
            Some(wanted) => {
                fail("drift", format!("{title} is {found}, but the fleet's is {wanted}"))
                    .fix(is_packaged.then(|| Fix::install(attribute, Some(wanted))))
            }
            None => pass(format!("{title} {found} throughout")),
        },
    )
}
