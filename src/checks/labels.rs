//! What a technician can read on a part: its ports' labels, and its serials.

use super::View;
use crate::cabling::labels::label_of;
use crate::facts::fabric::topology::Kind;
use crate::facts::ports::Port;
use crate::facts::value;
use crate::model::{End, Label, Subject};

fn port_label(view: &View, end: &End) -> String {
    let mut topologies =
        view.survey.subnets().iter().filter_map(|subnet| subnet.topology.as_ref().ok());
    let label = topologies.find_map(|topology| {
        let switch = topology.by_port(end.guid.0).filter(|node| node.kind == Kind::Switch)?;
        // Its own aggregation node hangs on the port after the last.
        let is_split = switch.links.iter().any(|link| link.port > 65 && link.port < u16::MAX);
        label_of(end.port, switch.model, is_split)
    });
    label.unwrap_or_default()
}

fn cable_serial(view: &View, host: &str, is_meant: impl Fn(&Port) -> bool) -> Option<String> {
    let host = view.survey.host(host)?;
    let port = host.ports().find(|port| is_meant(port))?;
    let link = value(&host.facts.optics)?.links.get(&*port.device)?.as_ref().ok()?;
    Some(format!("{} serial {}", link.part.as_deref().unwrap_or("cable"), link.serial.as_ref()?))
}

fn serials(view: &View, subject: &Subject) -> Option<String> {
    match subject {
        Subject::Gpu { host, index } => {
            let gpus = value(&view.survey.host(host)?.facts.gpus)?;
            let listed = gpus.gpus.iter().find(|gpu| gpu.index == *index).cloned();
            Some(listed.or_else(|| gpus.at(gpus.addresses.get(*index as usize)?))?.label())
        }
        Subject::Rail { host, port } => cable_serial(view, host, |each| each.name() == **port),
        Subject::Cable(cable) => {
            let far = view.swept_cable(&cable.ends)?.far_guid;
            cable_serial(view, cable.host.as_ref()?, |port| port.guid == far)
        }
        Subject::Switch { guid, .. } => Some(format!("GUID {}", String::from(*guid))),
        Subject::Host(_) | Subject::Subnet { .. } | Subject::Fleet => None,
    }
}

pub fn of(view: &View, subject: &Subject) -> Label {
    let ports = match subject {
        Subject::Cable(cable) => cable.ends.each_ref().map(|end| port_label(view, end)),
        _ => Default::default(),
    };
    Label { ports, serials: serials(view, subject).unwrap_or_default() }
}
