//! What is wrong with each cable of a subnet.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{group_by, majority, text, worded};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::history::{Cable, History, Likeness};
use crate::model::{Basis, Metric, Status, Verdict};

/// A family of hosts with fewer cables than this has no speed of its own, and is compared by device
/// alone.
const SMALLEST_FAMILY: usize = 3;

/// Gb/s of one lane.
const LANES: [(&str, u32); 9] = [
    ("SDR", 2),
    ("DDR", 4),
    ("QDR", 8),
    ("FDR10", 10),
    ("FDR", 14),
    ("EDR", 25),
    ("HDR", 50),
    ("NDR", 100),
    ("XDR", 200),
];

fn gigabits(speed: &str) -> Option<u32> {
    let (lanes, name) = speed.split_once('x')?;
    Some(lanes.parse::<u32>().ok()? * LANES.iter().find(|(each, _)| *each == name)?.1)
}

/// The commonest speed among each cable's likes.
fn usual_speeds(history: &History) -> HashMap<&Likeness, &str> {
    let commonest = |cables: &[&'_ Cable]| {
        majority(cables.iter().map(|cable| gigabits(&cable.speed))).flatten()
    };
    let mut usual = HashMap::new();
    for (_, same_devices) in group_by(history.cables().map(|cable| (cable.likeness.models, cable)))
    {
        for (likeness, family) in
            group_by(same_devices.iter().map(|cable| (&cable.likeness, *cable)))
        {
            let likes = if family.len() < SMALLEST_FAMILY { &same_devices } else { &family };
            let rate = commonest(likes);
            let example = likes.iter().find(|cable| gigabits(&cable.speed) == rate);
            usual.extend(example.map(|cable| (likeness, &*cable.speed)));
        }
    }
    usual
}

worded! { pub enum Fault { Down = "down", Flapping = "flapping", Errors = "errors", Slow = "slow" } }

/// A cable to send someone to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BadLink {
    pub from: String,
    pub to: String,
    pub fault: Fault,
    pub detail: String,
}

impl fmt::Display for BadLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ↔ {} {}", self.from, self.to, self.detail)
    }
}

pub struct Flaw<'a> {
    pub cable: &'a Cable,
    pub fault: Fault,
    detail: String,
    usual_speed: &'a str,
}

impl Flaw<'_> {
    fn link(&self) -> BadLink {
        let [from, to] = self.cable.ends.each_ref().map(ToString::to_string);
        BadLink { from, to, fault: self.fault, detail: self.detail.clone() }
    }

    pub fn verdict(&self) -> Verdict {
        let status = if self.fault == Fault::Down { Status::Fail } else { Status::Warn };
        let verdict = Verdict::new(status, self.fault.word(), self.link().to_string())
            .advise("Reseat this cable, and replace it if the fault stays.");
        match (self.fault, gigabits(&self.cable.speed), gigabits(self.usual_speed)) {
            (Fault::Slow, Some(own), Some(usual)) => {
                verdict.measured(Metric::LinkRate, own.into(), Basis::Limit { value: usual.into() })
            }
            _ => verdict,
        }
    }
}

fn faults_of(history: &History, cable: &Cable, usual: &str) -> Vec<(Fault, String)> {
    if cable.is_down {
        return vec![(Fault::Down, "is down".into())];
    }
    let mut faults = Vec::new();
    let trouble = history.trouble(cable).cloned().unwrap_or_default();
    if trouble.drops() > 0 {
        faults.push((
            Fault::Flapping,
            format!("went down {} and came back", text::count(trouble.drops() as usize, "time")),
        ));
    }
    if let Some(counter) = trouble.rising {
        faults.push((Fault::Errors, format!("has a rising {counter}")));
    }
    if *cable.speed != *usual
        && gigabits(&cable.speed).is_some_and(|own| Some(own) < gigabits(usual))
    {
        faults.push((Fault::Slow, format!("runs at {}, not {usual}", cable.speed)));
    }
    faults
}

pub fn flaws(subnet: &Subnet) -> Vec<Flaw<'_>> {
    let history = &subnet.history;
    let usual = usual_speeds(history);
    let mut flaws = Vec::new();
    for cable in history.cables() {
        let usual_speed = usual[&cable.likeness];
        let faults = faults_of(history, cable, usual_speed).into_iter();
        flaws.extend(faults.map(|(fault, detail)| Flaw { cable, fault, detail, usual_speed }));
    }
    flaws
}

pub fn bad_links(subnet: &Subnet) -> Vec<BadLink> {
    flaws(subnet).iter().map(Flaw::link).collect()
}
