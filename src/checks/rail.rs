//! Checks of each compute host's RDMA ports.

use std::collections::HashMap;

use super::finding::*;
use super::{Check, Host, Judge, PRACTICE, SHARP_SETUP, Verdicts, View};
use crate::assets::Ability;
use crate::base::{majority, text, version};
use crate::facts::ports::{Port, rate_text};
use crate::facts::value;

pub const CHECKS: &[Check] = &[
    Check::new(
        "rail.state", &["ports", "gpus"],
        Judge::Fleet(state),
        PRACTICE,
        "Every rail is active. One that is down on every host of a leaf is blamed on the leaf.",
    )
    .step(5)
    .rung(2),
    Check::new(
        "rail.rate",
        &["ports"],
        Judge::Host(rate),
        PRACTICE,
        "Every rail runs at the fleet file's rate, or its peers'.",
    ),
    Check::new(
        "rail.link_layer",
        &["ports"],
        Judge::Host(link_layer),
        PRACTICE,
        "A host's rails have the fleet's link layer.",
    ),
    Check::new(
        "rail.firmware",
        &["ports"],
        Judge::Host(firmware),
        SHARP_SETUP,
        "Adapter firmware is no older than SHARP was tested with.",
    )
    .infiniband(),
    Check::new(
        "rail.ability",
        &["ports"],
        Judge::Host(ability),
        SHARP_SETUP,
        "Adapters can do SHARP. ConnectX-5 does low latency only, and among newer adapters it warns: a job gets what its oldest can do.").infiniband().step(5),
    Check::new(
        "rail.gid",
        &["ports"],
        Judge::Host(gid),
        "Google, Collect and understand NCCL logs",
        "Each RoCE rail has its IPv4 GID.",
    ),
    Check::new(
        "rail.cabling",
        &["ports", "ibnetdiscover"],
        Judge::Fleet(cabling),
        PRACTICE,
        "A rail goes to a leaf that mostly carries the same rail of other hosts.",
    )
    .infiniband(),
];

fn rails<'a>(view: &View<'a>, host: &'a Host) -> Judged<Vec<&'a Port>> {
    need(&host.facts.ports)?;
    let rails: Vec<_> = view.survey.rails(host).collect();
    only_if(!rails.is_empty(), "no RDMA port").map(|()| rails)
}

fn names<'a>(ports: impl IntoIterator<Item = &'a &'a Port>) -> String {
    text::some_of(&ports.into_iter().map(|port| port.name()).collect::<Vec<_>>(), 4)
}

fn state(view: &View) -> Verdicts {
    let survey = view.survey;
    // By leaf: how many rails it carries, and how many are active.
    let mut leaves = HashMap::<&str, (usize, usize)>::new();
    for port in view.compute.iter().flat_map(|host| survey.rails(host)) {
        if let Some(tally) = survey.leaf_of(port).map(|leaf| leaves.entry(leaf).or_default()) {
            *tally = (tally.0 + 1, tally.1 + usize::from(port.is_active()));
        }
    }
    let judge = |host: &Host| {
        need(&host.facts.ports)?;
        let rails: Vec<_> = survey.rails(host).collect();
        let down: Vec<_> = rails.iter().copied().filter(|port| !port.is_active()).collect();
        let (active, wanted) = (
            rails.len() - down.len(),
            survey.family(host).and_then(|family| family.nics).unwrap_or(view.usual_rails),
        );
        only_if(!rails.is_empty() || wanted > 0, "no RDMA port")?;
        let dead_leaf = down
            .iter()
            .filter_map(|port| survey.leaf_of(port))
            .find(|leaf| matches!(leaves[leaf], (2.., 0)));
        let gpus = value(&host.facts.gpus).map_or(0, |gpus| gpus.gpus.len());
        let is_one_for_each_gpu = view.compute.len() == 1 && rails.len() == gpus;
        Ok(match dead_leaf {
            Some(leaf) => fail(format!("every rail on {leaf} is down"))
                .advise(format!("Check the switch {leaf} and its power, not the hosts.")),
            None if down.iter().any(|port| port.has_link) => fail(format!(
                "{} has a link but is not active",
                names(down.iter().filter(|port| port.has_link))
            ))
            .advise("No subnet manager has configured the port."),
            // A spare port that is uncabled on most hosts is no rail.
            None if !down.is_empty()
                && (active < wanted
                    || active == 0
                    || down.iter().any(|port| survey.leaf_of(port).is_some())) =>
            {
                fail(format!("{} is down", names(&down))).advise(
                    "Check the cable. If this rail is down on a whole rack, check its leaf switch.",
                )
            }
            None if active < wanted => fail(format!("has {active} of {wanted} rails")),
            None if !down.is_empty()
                && (is_one_for_each_gpu || !survey.fleet.expected.rails.is_empty()) =>
            {
                fail(format!("{} is down", names(&down))).advise(
                    "Check the cable. If it is a spare port, list the rails in the fleet file.",
                )
            }
            None if !down.is_empty() => {
                warn(format!("{} is down, and may be a spare port", names(&down)))
                    .advise("If it is a spare port, list the rails in the fleet file.")
            }
            None => pass(format!("{} active", text::count(active, "rail"))),
        })
    };
    view.compute.iter().map(|host| (host.name.clone(), judge(host))).collect()
}

fn rate(view: &View, host: &Host) -> Judged {
    let active: Vec<_> = rails(view, host)?.into_iter().filter(|port| port.is_active()).collect();
    let slowest =
        active.iter().map(|port| port.rate).min().ok_or(Gap::Skip("no rail is active"))?;
    Ok(match slowest {
        0 => unknown("a rail's rate could not be read"),
        _ if slowest < view.usual_rate => warn(format!(
            "{} runs at {} Gb/s, not {}",
            names(active.iter().filter(|port| port.rate == slowest)),
            rate_text(slowest),
            view.usual_rate
        ))
        .advise("Reseat or replace the cable. If it is a storage adapter, list the rails in the fleet file."),
        _ => pass(format!("rails run at {} Gb/s", rate_text(slowest))),
    })
}

fn link_layer(view: &View, host: &Host) -> Judged {
    let infiniband = view.platform == super::Platform::InfiniBand;
    let (rails, layer) = (rails(view, host)?, if infiniband { "InfiniBand" } else { "RoCE" });
    let odd: Vec<_> = rails.into_iter().filter(|port| port.is_infiniband != infiniband).collect();
    Ok(if odd.is_empty() {
        pass(format!("rails are {layer}"))
    } else {
        fail(format!("{} is not {layer}", names(&odd)))
            .advise("Set the port's link type with mlxconfig, then reboot.")
    })
}

fn firmware(view: &View, host: &Host) -> Judged {
    let rails = rails(view, host)?;
    let floor = |port: &Port| {
        port.hardware()?
            .firmware
            .as_deref()
            .filter(|floor| !version::at_least(&port.firmware, floor))
    };
    Ok(match rails.iter().find_map(|port| Some((&port.firmware, floor(port)?))) {
        Some((found, _)) if found.is_empty() => unknown("the firmware version could not be read"),
        Some((found, floor)) => {
            warn(format!("adapter firmware {found} is older than the tested {floor}"))
        }
        None => pass(format!("adapter firmware {}", rails[0].firmware)),
    })
}

fn ability(view: &View, host: &Host) -> Judged {
    let rails = rails(view, host)?;
    let oldest = rails
        .iter()
        .filter_map(|port| port.hardware())
        .filter_map(|device| Some((device.sharp?, &device.name)))
        .min();
    Ok(match oldest {
        Some((Ability::None, name)) => fail(format!("{name} cannot do SHARP")),
        Some((Ability::LowLatency, name)) => {
            let mut all = view.compute.iter().flat_map(|host| view.survey.rails(host));
            let status =
                if all.any(super::sharp::can_stream) { Status::Warn } else { Status::Pass };
            Verdict::new(
                status,
                format!("{name}: low latency only, and so is any job that includes it"),
            )
        }
        Some((Ability::Both, name)) => pass(format!("{name}: low latency and streaming")),
        None => skip("the adapter is not in the tables; sharp_hello will tell"),
    })
}

fn gid(view: &View, host: &Host) -> Judged {
    let roce: Vec<_> = rails(view, host)?
        .into_iter()
        .filter(|port| !port.is_infiniband && port.is_active())
        .collect();
    only_if(!roce.is_empty(), "no active RoCE rail")?;
    let bare: Vec<_> = roce.into_iter().filter(|port| !port.has_ipv4_gid).collect();
    Ok(if bare.is_empty() {
        pass("each rail has its IPv4 GID")
    } else {
        fail(format!("{} has no IPv4 GID", names(&bare)))
            .advise("Give the interface its address again, or reboot.")
    })
}

fn cabling(view: &View) -> Verdicts {
    let survey = view.survey;
    let mut leaves = HashMap::<&str, Vec<&str>>::new();
    for port in view.compute.iter().flat_map(|host| survey.rails(host)) {
        survey
            .leaf_of(port)
            .into_iter()
            .for_each(|leaf| leaves.entry(leaf).or_default().push(&port.device));
    }
    // A leaf has a rail of its own only where three quarters of its cables agree.
    let norms: HashMap<_, _> = leaves
        .iter()
        .filter_map(|(leaf, devices)| {
            let usual = majority(devices.iter().copied())?;
            (devices.len() >= 4
                && devices.iter().filter(|device| **device == usual).count() * 4
                    >= devices.len() * 3)
                .then_some((*leaf, usual))
        })
        .collect();
    let judge = |host: &Host| {
        view.site_of(host).topology()?;
        let placed: Vec<_> = survey
            .rails(host)
            .filter_map(|port| Some((port, norms.get_key_value(survey.leaf_of(port)?)?)))
            .collect();
        only_if(!placed.is_empty(), "the leaves are not cabled rail by rail")?;
        let strays = placed.iter().filter(|(port, (_, usual))| port.device != **usual);
        let strays: Vec<_> = strays
            .map(|(port, (leaf, usual))| {
                format!("{} {} is on {leaf}, which carries {usual}", host.name, port.name())
            })
            .collect();
        Ok(if strays.is_empty() {
            pass("rails are cabled like their peers")
        } else {
            warn("rails are cabled unlike their peers").details(strays)
        })
    };
    view.compute.iter().map(|host| (host.name.clone(), judge(host))).collect()
}
