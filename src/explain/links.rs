//! What `mlxlink`, `lspci`, `ibqueryerrors` and `ibdiagnet` say of links.

use std::collections::BTreeSet;

use serde_json::json;

use super::reading::{Reading, cause_of, lines_with, on};
use crate::base::{group_by, re, text};
use crate::checks::link::optics;
use crate::checks::rail::pcie;
use crate::facts::adapters::PcieLink;
use crate::facts::fabric::counters;
use crate::facts::fabric::diagnosis::Stage;
use crate::facts::optics::Link;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Finding, Status, Verdict};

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

/// The causes that `in_ibdiagnet` names.
pub const CAUSES: [&str; 3] = ["slow_link", "narrow_link", "link_errors"];
const RESEAT: &str = "Reseat both ends of each. If one stays so, replace its cable.";

/// How many links are slow or narrow, and the findings on them and on any other stage's errors.
pub fn in_ibdiagnet(text: &str, stages: &[Stage]) -> (usize, Vec<Finding>) {
    let mut all = BTreeSet::new();
    let mut findings = Vec::new();
    for (cause, word, pattern) in [
        ("narrow_link", "narrow", re!(r"Link: (.*?) - Unexpected actual link width")),
        ("slow_link", "slow", re!(r"Link: (.*?) - Unexpected actual link speed")),
    ] {
        let links: BTreeSet<_> =
            pattern.captures_iter(text).map(|link| link[1].to_owned()).collect();
        let verdict = fail(cause, format!("{} too {word}", text::count(links.len(), "link")));
        let verdict = verdict.details(lines_with(pattern, text)).advise(RESEAT);
        findings.extend((!links.is_empty()).then(|| on("fabric.link_quality", verdict)));
        all.extend(links);
    }
    let errors = lines_with(
        re!(r"(symbol_error|link_error_recovery)_counter\S*\s*[:=]\s*[1-9]|BER exceeds"),
        text,
    );
    if !errors.is_empty() {
        let verdict = fail("link_errors", "ports have counted errors on their cables");
        findings.push(on("fabric.link_quality", verdict.details(errors).advise(RESEAT)));
    }
    let is_told = |stage: &Stage| {
        stage.name.eq_ignore_ascii_case("SHARP")
            || (!findings.is_empty() && re!("Speed|Port Counters|BER").is_match(&stage.name))
    };
    let failed = stages.iter().filter(|stage| stage.errors > 0 && !is_told(stage));
    let failed: Vec<_> = failed.map(|stage| stage.name.as_str()).collect();
    let lines = lines_with(re!(r"^\s*-E- "), text);
    if !failed.is_empty() || (stages.is_empty() && findings.is_empty() && !lines.is_empty()) {
        let place = if failed.is_empty() {
            String::new()
        } else {
            format!(" in {}", text::some_of(&failed, 3))
        };
        let verdict = fail("other", format!("ibdiagnet found errors{place}"));
        findings
            .push(on("host.text", verdict.details(lines).advise("ibdiagnet2.log lists them all.")));
    }
    (all.len(), findings)
}

/// One reading cannot tell when the errors were counted.
pub fn ibqueryerrors(text: &str) -> Reading {
    let is_the_cables =
        |name: &str| matches!(name, "SymbolErrorCounter" | "LinkErrorRecoveryCounter");
    let listed = counters::listed(text).into_iter();
    let bad = listed.filter(|((.., name), count)| is_the_cables(name) && *count > 0);
    let ports =
        group_by(bad.map(|((guid, port, name), count)| ((guid, port), format!("{name} {count}"))));
    let details = ports
        .iter()
        .map(|((guid, port), counts)| format!("{guid:#x} port {port}: {}", counts.join(", ")));
    let verdict = match (ports.len(), counters::read(text)) {
        (0, Ok(_)) => pass("no port has counted errors on its cable"),
        (0, Err(why)) => unknown(why),
        (count, _) => fail(
            "link_errors",
            format!("{} counted errors on the cable", text::count(count, "port")),
        )
        .details(details)
        .advise("Run it again in a few minutes, and reseat the cables whose counts have risen."),
    };
    let finding = on("fabric.link_quality", verdict);
    (json!({ "cause": cause_of([&finding]), "bad_ports": ports.len() }), vec![finding])
}
