//! `sharp.tree_mode`

use super::manager::set;
use crate::checks::allocation::is_dynamic;
use crate::checks::check::{Check, Judge, SHARP_MANUAL};
use crate::checks::gap::{Judged, need};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::Shape;
use crate::facts::value;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.tree_mode",
    &["configs", "ibnetdiscover"],
    Judge::Subnet(judge),
    SHARP_MANUAL,
    "Trees are dynamic, except on a hypercube. DragonFly+ has `dynamic_tree_algorithm 1`, \
     which a tree may have too.",
)
.infiniband()
.remedy("sets the key and restarts sharp_am");

/// The wiring only suggests a shape. The engine that routes it is the site's own word.
fn judge(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let shape = site.topology()?.shape;
    need(&host.facts.configs)?;
    let engine = value(&host.facts.sm_log).and_then(|log| log.engine.as_deref());
    let is_quasi = host.am_setting("dynamic_tree_algorithm") == Some("1");
    Ok(match (shape, is_dynamic(host) == Some(true)) {
        (Shape::Hypercube, true) if engine == Some("dor") => set(
            fail("dynamic_on_cube", "dynamic trees do not work on a hypercube"),
            host,
            "dynamic_tree_allocation",
            "FALSE",
        ),
        (Shape::Hypercube, false) => pass("static trees, as a hypercube needs"),
        (_, false) => warn("static", "trees are static; dynamic ones are recommended").advise(
            "If the site has no reason for that, set dynamic_tree_allocation TRUE and \
                     restart sharp_am.",
        ),
        (Shape::DragonflyPlus, _) if engine == Some("dfp") && !is_quasi => set(
            warn("wrong_algorithm", "the fat-tree algorithm is set, on a DragonFly+"),
            host,
            "dynamic_tree_algorithm",
            1,
        ),
        (_, true) if is_quasi => pass("trees are dynamic, by the quasi-fat-tree algorithm"),
        _ => pass("trees are dynamic"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.ufm.configs).am.text = "dynamic_tree_allocation = False\n".into()),
        (Pass, |s| fact!(s.ufm.configs).am.text = "dynamic_tree_algorithm 1\n".into()),
        (Pass, |s| subnet(s).topology = Ok(hypercube().topology().into())),
        (Warn, |s| routed(s, dragonfly(), "dfp")),
        (Fail, |s| routed(s, hypercube(), "dor")),
    ]
};
