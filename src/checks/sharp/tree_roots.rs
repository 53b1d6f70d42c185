//! `sharp.tree_roots`

use super::manager::set;
use crate::checks::check::{Check, Judge, SHARP_MANUAL};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.tree_roots",
    &["configs", "ibnetdiscover"],
    Judge::Subnet(judge),
    SHARP_MANUAL,
    "With more than 126 root switches, `max_trees_to_build` is at least their number.",
)
.infiniband()
.step(5)
.remedy("sets it and restarts sharp_am");

/// `sharp_am`'s default for `max_trees_to_build`.
const DEFAULT_TREES: usize = 126;

fn judge(_: &View, site: &Site) -> Judged {
    let roots = site.topology()?.roots().len();
    if roots <= DEFAULT_TREES {
        return Ok(pass("sharp_am can use every root switch"));
    }
    let host = site.manager()?;
    need(&host.facts.configs)?;
    only_if(
        host.am_setting("dynamic_tree_algorithm") != Some("1"),
        "only the fat-tree algorithm has this limit",
    )?;
    Ok(
        match host
            .am_setting("max_trees_to_build")
            .and_then(|most| most.parse().ok())
            .unwrap_or(DEFAULT_TREES)
        {
            most if most < roots => set(
                warn(
                    "too_few_trees",
                    format!("{roots} root switches, but sharp_am builds only {most} trees"),
                ),
                host,
                "max_trees_to_build",
                roots,
            ),
            _ => pass("sharp_am can use every root switch"),
        },
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| subnet(s).topology = Ok(spines(127)))]
};
