//! The fix `set_routing`.

use super::remedy::{Remedy, Way};
use crate::base::text;
use crate::checks::Site;
use crate::checks::sm::routing;
use crate::checks::sm::routing::Roots;
use crate::facts::fabric::topology::{Topology, guid_text};
use crate::inventory::NodeSet;
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;
use crate::plans::ops::Op;

pub const REMEDY: Remedy =
    Remedy::new("set_routing", "Set a supported routing engine", Way::OnManager(edit));

fn edit(edits: &mut Edits, _: &Fix) -> Result<(), Ending> {
    let site = &Site::of(edits.survey, edits.host);
    let work = &mut edits.work;
    for [one, other] in site.topology().map(Topology::without_common_top).unwrap_or_default() {
        work.preview.push(format!(
            "! No route will join {} and {}: no switch is above both.",
            one.name, other.name
        ));
    }
    edits.sm_keys.push(("routing_engine".into(), routing::TREE_ENGINES.into()));
    // Aggregation nodes on the spines defeat OpenSM's own search for the roots, so it always gets a
    // file.
    match routing::predict(edits.survey, site, edits.host).map_err(Ending::unknown)? {
        Roots::Kept(file) => {
            work.preview.push(format!("The roots stay those of {}.", file.path));
            work.ops.push(Op::ExpectFile { path: file.path.clone(), sha256: file.sha256.clone() });
        }
        Roots::Written { path, guids } => {
            let nodes = guids.iter().filter_map(|guid| site.topology().ok()?.by_port(*guid));
            let names: NodeSet = nodes.map(|node| node.name.as_str()).collect();
            work.preview.push(format!(
                "The roots are the top {}: {names}",
                text::count(guids.len(), "switch")
            ));
            work.write(&path, guids.into_iter().map(|guid| guid_text(guid) + "\n").collect());
            edits.sm_keys.push(("root_guid_file".into(), path));
        }
    }
    Ok(())
}
