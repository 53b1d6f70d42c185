//! `sharp.trees`

use crate::checks::allocation::Allocation;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::hello::TreeType;
use crate::model::verdict::{pass, warn};
use crate::model::{Status, Verdict};

pub const CHECK: Check = Check::new(
    "sharp.trees",
    &["ibdiagnet"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "On each switch, the ids of dynamic trees in use stay under nine tenths of the oldest \
     switch's limit. None on an idle fabric is healthy.",
)
.infiniband();

fn judge(_: &View, site: &Site) -> Judged {
    only_if(
        !matches!(site.subnet()?.diagnosis, Ok(None)),
        "needs NVIDIA's ibdiagnet (the ibutils2 recipe)",
    )?;
    let allocation = Allocation::of(site);
    allocation.gap.clone().map_or(Ok(()), |gap| Err(Gap::Unknown(gap)))?;
    only_if(allocation.is_dynamic != Some(false), "static trees are all built in advance")?;
    let limit = allocation.limit.ok_or(Gap::Skip("these switches' limit is not published"))?;
    let tenths = [(TreeType::Llt, limit.llt), (TreeType::Sat, limit.sat)].map(|(kind, most)| {
        (allocation.most_on_a_switch(kind) * 10 / (most as usize).max(1), kind)
    });
    // A type that was only derived from a tree's id is a guess, and fails nothing.
    let mut listed =
        site.subnet()?.report().into_iter().flat_map(|report| report.trees.iter().flatten());
    let full =
        if listed.all(|tree| tree.printed_type.is_some()) { Status::Fail } else { Status::Warn };
    Ok(match tenths[0].max(tenths[1]) {
        (10.., kind) => {
            Verdict::new(full, "exhausted", format!("every {kind} tree of a switch is taken"))
                .advise("New jobs there fall back until others end.")
        }
        (9, kind) => warn("nearly_exhausted", format!("{kind} trees are nearly used up")),
        _ => pass("trees are left for new jobs"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| report(s).trees = one_switch_trees(|n| (n, 1), Some(TreeType::Llt))),
        (Warn, |s| report(s).trees = one_switch_trees(|n| (n, 1), None)),
        (Pass, |s| report(s).trees = one_switch_trees(|n| (0, n), Some(TreeType::Llt))),
    ]
};
