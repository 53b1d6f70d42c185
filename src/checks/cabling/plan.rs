//! `cabling.plan`

use crate::base::{group_by, text};
use crate::cabling::{self, Comparison, Difference, Kind, Reported};
use crate::checks::Survey;
use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Gap, Judged};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::Topology;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{End, Verdict};

pub const CHECK: Check = Check::new(
    "cabling.plan",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    "The site's plan",
    "Every cable of the plan is there, between its own ports. One that is not in the plan warns.",
)
.infiniband()
.on_every_subnet()
.optional();

pub const FOREIGN: &str = "foreign";

/// With the subnets that were swept whole. One that was not stands empty in its place.
pub fn compare(survey: &Survey) -> Option<Comparison> {
    let plan = survey.plan.as_ref()?;
    let empty = Topology::default();
    let whole = survey.subnets().iter().map(|subnet| subnet.whole().unwrap_or(&empty));
    let mut reported = Vec::new();
    for host in &survey.hosts {
        for port in host.ports() {
            let names = [&port.device]
                .into_iter()
                .chain(port.interfaces.first().map(|interface| &interface.name));
            reported.extend(names.map(|name| Reported {
                host: &host.name,
                name,
                guid: port.guid,
                port: port.number.into(),
            }));
        }
    }
    // The host that stands for a saved topology has said nothing.
    reported.retain(|_| !survey.fleet.is_saved);
    Some(cabling::compare(plan, &Vec::from_iter(whole), &reported))
}

fn words([one, other]: &[End; 2]) -> String {
    format!("{one} ↔ {other}")
}

fn of_move(planned: &[End; 2], found: &[End; 2]) -> Verdict {
    let only_in =
        |cable: &[End; 2], other: &[End; 2]| cable[usize::from(other.contains(&cable[0]))].clone();
    let [right, wrong] = [only_in(planned, found), only_in(found, planned)];
    let kept = &found[usize::from(found[0] == wrong)];
    let is_on_the_right_switch = right.is_switch && right.guid == wrong.guid;
    let code = if is_on_the_right_switch { "wrong_port" } else { "moved" };
    fail(code, format!("{kept} leads to {wrong}, not to {right}"))
        .advise(format!("Move the plug from {wrong} to {right}."))
}

fn of_difference(difference: &Difference) -> Verdict {
    let Difference { planned, found, .. } = difference;
    match difference.kind {
        Kind::Missing => fail("missing", "a planned cable is not there")
            .advise("Lay or reseat this cable, and see that both ends have power."),
        Kind::Unplanned => warn("unplanned", "a cable is not in the plan")
            .advise("Add it to the plan, or take it out."),
        Kind::Moved => of_move(&planned[0], &found[0]),
        Kind::Swapped => fail(
            "swapped",
            format!("two cables have traded ends: {} and {}", words(&found[0]), words(&found[1])),
        )
        .advise(format!(
            "Trade them back, to {} and {}.",
            words(&planned[0]),
            words(&planned[1])
        )),
    }
}

fn foreign(view: &View, topology: &Topology) -> Verdict {
    let planned = view.survey.plan.iter().flat_map(|plan| plan.cables.first()).flatten();
    let planned = Vec::from_iter(planned.map(|end| &*end.node)).join(" and ");
    let found = topology.cables().next().map_or("none", |(switch, _)| &switch.name);
    let words = format!(
        "no switch of the plan is on this fabric: the plan has names such as {planned}, and the fabric such as {found}"
    );
    Verdict { code: FOREIGN, ..unknown(words) }
}

/// What belongs to no subnet is told with the first that the plan covers.
fn judge(view: &View, site: &Site) -> Judged<Observations> {
    let comparison = view.comparison.get_or_init(|| compare(view.survey)).as_ref();
    let comparison = comparison.ok_or(Gap::Skip("no plan was given; name one with --plan"))?;
    let topology = site.topology()?;
    let is_all_swept = view.survey.subnets().iter().all(|subnet| subnet.whole().is_some());
    let first = comparison.as_planned.keys().min().copied().unwrap_or(view.sites[0].position);
    let is_first = first == site.position;
    if is_first && is_all_swept && comparison.matches_nothing() {
        return Ok(vec![(site.subject(), Ok(foreign(view, topology)))]);
    }
    let as_planned = comparison.as_planned.get(&site.position);
    let mut faults = Observations::new();
    for difference in &comparison.differences {
        if difference.subnet.map_or(is_first && is_all_swept, |subnet| subnet == site.position) {
            let verdict = of_difference(difference);
            let cables =
                if difference.found.is_empty() { &difference.planned } else { &difference.found };
            let is_listed = matches!(difference.kind, Kind::Missing | Kind::Unplanned);
            let verdict = verdict.details(is_listed.then(|| words(&cables[0])));
            faults.extend(
                cables.iter().map(|cable| (view.cable_between(cable), Ok(verdict.clone()))),
            );
        }
    }
    for (why, cables) in group_by(
        comparison.unchecked.iter().filter(|_| is_first).map(|(cable, why)| (why, cable.clone())),
    ) {
        let verdict = unknown(format!(
            "{} could not be checked: {why}",
            text::count(cables.len(), "planned cable")
        ));
        faults.push((site.subject(), Ok(verdict.details(cables))));
    }
    if as_planned.is_none() && faults.is_empty() {
        return Err(Gap::Skip("the plan is of another subnet"));
    }
    let by_host = match comparison.by_host {
        0 => String::new(),
        count => {
            format!("; {count} by their host alone, as the plan names adapters in another way")
        }
    };
    faults_or(
        faults,
        site.subject(),
        pass(format!(
            "{} as planned{by_host}",
            text::count(as_planned.map_or(0, |count| *count), "cable")
        )),
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| {
            rewire(s, |node| {
                node.links.retain(|link| {
                    (link.port, link.peer_port) != (34, 1) && (link.port, link.peer_port) != (1, 34)
                })
            })
        }),
        (Warn, |s| _ = Rc::make_mut(s.plan.as_mut().unwrap()).cables.pop()),
    ]
};
