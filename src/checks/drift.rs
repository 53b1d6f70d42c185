//! Holding a host's versions against its peers' or the fleet file's.

use super::gap::{Gap, Judged, need, only_if};
use super::{Host, View};
use crate::base::Requirement;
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
    let wanted = view.wanted(host, attribute).unwrap_or(Requirement::Latest);
    only_if(wanted != Requirement::Absent, "the fleet file expects none")?;
    if wanted.upstream().is_met_by(&found) {
        return Ok(pass(format!("{title} {found} throughout")));
    }
    let verdict = fail("drift", format!("{title} is {found}, but the fleet's is {wanted}"));
    Ok(verdict.fix(is_packaged.then(|| Fix::install(attribute, Some(wanted)))))
}
