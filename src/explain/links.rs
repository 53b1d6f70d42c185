//! What `mlxlink` and `lspci` print.

use serde_json::json;

use super::reading::{Reading, on};
use crate::base::{re, text};
use crate::checks::link::optics;
use crate::checks::rail::pcie;
use crate::facts::adapters::PcieLink;
use crate::facts::optics::Link;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Status, Verdict};

fn of_port(link: &Link) -> Verdict {
    match link.state.as_deref() {
        Some("Active") => optics::of_link(link),
        Some(state) => fail("down", format!("the link is not active: {state}"))
            .details(link.recommendation.clone()),
        None if link.raw_ber.is_some() => optics::of_link(link),
        None => unknown("the text has neither the link's state nor its bit error rate"),
    }
}

/// Several ports' answers may stand in one text, each after the first title of its own.
pub fn mlxlink(text: &str) -> Reading {
    let title = if text.contains("Operational Info") {
        "Operational Info"
    } else {
        "Physical Counters and BER Info"
    };
    let is_one = text.trim_start().starts_with('{') || !text.contains(title);
    let links: Vec<_> = if is_one {
        vec![Link::read(text)]
    } else {
        text.split(title).skip(1).map(Link::read).collect()
    };
    let worst =
        links.iter().rev().max_by_key(|link| of_port(link).status).expect("the title was found");
    let facts = json!({ "state": worst.state, "speed": worst.speed, "lanes": worst.lanes, "raw_ber": worst.raw_ber, "serial": worst.serial });
    (facts, vec![on(optics::CHECK.id, of_port(worst))])
}

#[derive(PartialEq)]
enum Class {
    Gpu,
    Adapter,
    NvSwitch,
    Other,
}

struct Device<'a> {
    address: &'a str,
    class: Class,
    /// As it runs, and at its best.
    link: Option<(PcieLink, PcieLink)>,
}

impl<'a> Device<'a> {
    fn read(address: &'a str, title: &str, body: &str) -> Self {
        let link = |pattern: &regex::Regex| {
            pattern.captures(body).and_then(|parts| PcieLink::read(&parts[1], &parts[2]))
        };
        let class = match title {
            _ if re!(r"^3D controller.*NVIDIA").is_match(title) => Class::Gpu,
            _ if re!(r"^Bridge.*NVIDIA").is_match(title) => Class::NvSwitch,
            _ if re!(r"controller.*Mellanox").is_match(title) => Class::Adapter,
            _ => Class::Other,
        };
        let now = link(re!(r"LnkSta:.*Speed ([\d.]+GT/s).*Width x(\d+)"));
        Self {
            address,
            class,
            link: now.zip(link(re!(r"LnkCap:.*Speed ([\d.]+GT/s), Width x(\d+)"))),
        }
    }

    /// An idle GPU lowers its speed, and bridges and NVSwitches are narrow by design.
    fn is_degraded(&self) -> bool {
        self.link.is_some_and(|(now, best)| match self.class {
            Class::Gpu => now.lanes < best.lanes,
            Class::Adapter => now.ceiling() < best.ceiling(),
            Class::NvSwitch | Class::Other => false,
        })
    }
}

pub fn lspci(text: &str) -> Reading {
    let heading = re!(r"(?m)^((?:[0-9a-f]{4,}:)?[0-9a-f]{2}:[0-9a-f]{2}\.\d) (.*)");
    let devices: Vec<_> = heading
        .captures_iter(text)
        .zip(heading.split(text).skip(1))
        .map(|(parts, body)| {
            let [address, title] = parts.extract().1;
            Device::read(address, title, body)
        })
        .collect();
    let judged =
        devices.iter().filter(|device| matches!(device.class, Class::Gpu | Class::Adapter));
    let shown = judged.clone().filter(|device| device.link.is_some()).count();
    let degraded: Vec<_> = judged.filter(|device| device.is_degraded()).collect();
    let details = degraded.iter().filter_map(|device| {
        device.link.map(|(now, best)| format!("{}: {now}, not {best}", device.address))
    });
    let verdict = match (shown, degraded.len()) {
        (0, _) => unknown("the text shows no link of a GPU or an adapter")
            .advise("Run `lspci -vv` as root."),
        (_, 0) => pass(format!("the PCIe links of {} are whole", text::count(shown, "device"))),
        (_, count) => warn("narrow", format!("{} under its best", text::count(count, "PCIe link")))
            .details(details)
            .advise("Reseat the card or its riser, unless its slot can do no more."),
    };
    let count = |class| devices.iter().filter(|device| device.class == class).count();
    let addresses = (verdict.status != Status::Unknown)
        .then(|| Vec::from_iter(degraded.iter().map(|device| device.address)));
    let facts = json!({ "gpus": count(Class::Gpu), "adapters": count(Class::Adapter), "nvswitches": count(Class::NvSwitch), "degraded": addresses });
    (facts, vec![on(pcie::CHECK.id, verdict)])
}
