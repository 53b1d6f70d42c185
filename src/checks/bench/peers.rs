//! Holding one host's bandwidth against a published mark, and against the hosts with the same GPUs.

use std::collections::HashMap;

use super::trials;
use super::trials::{is_slow, typical};
use crate::assets;
use crate::base::group_by;
use crate::checks::check::Observations;
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::HOST;
use crate::facts::gpu::Gpus;
use crate::facts::trial::Trial;
use crate::facts::value;
use crate::inventory::marks::Marked;
use crate::model::verdict::{fail, pass, skip, unknown, warn};
use crate::model::{Basis, Metric, Status, Suspect, Verdict};

/// The marks were taken with a process for each GPU and more iterations, so only a result this far
/// under one fails.
const FAR_UNDER: f64 = 0.8;

fn gpus_of<'a>(view: &View<'a>, trial: &Trial) -> Option<&'a Gpus> {
    value(&view.survey.host(trial.hosts.iter().next()?)?.facts.gpus)
}

fn likeness<'a>(view: &View<'a>, trial: &Trial) -> (Option<&'a str>, usize) {
    (
        gpus_of(view, trial).and_then(|gpus| gpus.gpus.first()).map(|gpu| gpu.name.as_str()),
        trial.gpus,
    )
}

/// The model and the bandwidth of its mark. Cards in PCIe slots have the same model names, and no
/// NVSwitch.
fn mark(view: &View, trial: &Trial) -> Option<(&'static str, f64)> {
    let gpus = gpus_of(view, trial)?;
    let is_card = ["PCIe", "PCIE", "NVL"].iter().any(|word| gpus.is_model(word));
    if trial.kind != HOST || trial.gpus != 8 || is_card {
        return None;
    }
    assets::get()
        .busbw
        .iter()
        .find(|(model, _)| gpus.is_model(model))
        .map(|(model, mark)| (model.as_str(), *mark))
}

fn held_against(
    view: &View,
    trial: &Trial,
    metric: Metric,
    count: usize,
    usual: f64,
) -> Option<Verdict> {
    let peak = trial.peak?;
    let unit = metric.unit();
    let peers = Basis::Peers { count, value: usual };
    let stated = trials::stated_mark(view, trial, Marked::Host).filter(|_| trial.kind == HOST);
    let mark = stated.map(|mark| ("site's", mark)).or(mark(view, trial));
    let far_under = if stated.is_some() { 1.0 } else { FAR_UNDER };
    let limit = mark.map(|(_, value)| Basis::Limit { value });
    let (verdict, basis) = match mark {
        Some((model, mark)) if peak < mark * far_under => {
            (fail("under_mark", format!("under the {model} mark of {mark:.0} {unit}")), limit)
        }
        Some(_) | None if is_slow(trial, Some(usual)) => {
            (fail("slow", format!("slower than its peers' {usual:.0} {unit}")), Some(peers))
        }
        Some((model, mark)) if peak < mark => {
            (warn("near_mark", format!("under the {model} mark of {mark:.0} {unit}")), limit)
        }
        None if count < 2 => (
            unknown(format!("{peak:.0} {unit}, with no mark and no peer to hold it against")),
            None,
        ),
        _ => (pass(format!("about {usual:.0} {unit}")), limit.or(Some(peers))),
    };
    let shown =
        format!("{} {}: {peak:.0} {unit}", trial.hosts, trial.rail.as_deref().unwrap_or("alone"));
    let is_fault = matches!(verdict.status, Status::Warn | Status::Fail);
    // One host alone uses no cable.
    let suspect = if trial.rail.is_some() { Suspect::Path } else { Suspect::Itself };
    Some(
        verdict
            .measured(metric, peak, basis)
            .suspecting(suspect)
            .details(is_fault.then_some(shown)),
    )
}

pub fn against_peers(view: &View, kind: &str, metric: Metric) -> Judged<Observations> {
    let measured = view.survey.trials(kind).filter(|trial| trial.peak.is_some());
    let likes = group_by(measured.map(|trial| (likeness(view, trial), trial))).into_iter();
    let likes: HashMap<_, _> = likes
        .map(|(likeness, trials)| (likeness, (trials.len(), typical(trials.into_iter()))))
        .collect();
    trials::each(view, kind, |trial, _| {
        if kind == HOST && trial.gpus < 2 {
            return Some(skip("it ran with right values, but one GPU alone has no bus bandwidth"));
        }
        let (count, usual) = *likes.get(&likeness(view, trial))?;
        held_against(view, trial, metric, count, usual?)
    })
}
