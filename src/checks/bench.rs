//! The data-path tests: bandwidth against published marks and against peers, and proof of what carried it.

use std::collections::HashMap;

use super::finding::*;
use super::{Check, Judge, PRACTICE, Platform, SHARP_MANUAL, Verdicts, View};
use crate::assets;
use crate::base::group_by;
use crate::facts::bench::{Kind, Trial};
use crate::facts::value;

/// A result under this share of its peers' is slow.
const SLOW: f64 = 0.9;
/// The marks were taken with a process for each GPU and more iterations, so only a result this far under one fails.
const FAR_UNDER: f64 = 0.8;

pub const CHECKS: &[Check] = &[
    Check::new(
        "bench.coll_test",
        &["sharp_coll_test"],
        Judge::Fleet(|view| against_peers(view, Kind::CollTest)),
        SHARP_MANUAL,
        "`sharp_coll_test` moves data on each rail, within a tenth of its peers.",
    )
    .rung(4),
    Check::new(
        "bench.sharp_benchmark",
        &["sharp_benchmark"],
        Judge::Fleet(|view| against_peers(view, Kind::SharpBenchmark)),
        SHARP_MANUAL,
        "`sharp_benchmark.sh` runs across the idle hosts.",
    ),
    Check::new(
        "bench.host",
        &["all_reduce_perf"],
        Judge::Fleet(|view| against_peers(view, Kind::Host)),
        "Azure's node health checks",
        "`all_reduce_perf` on one host, from 1 GiB up, meets its HGX board's mark and is within a tenth of the hosts with the same GPUs. With neither to go by, it is unknown.",
    )
    .rung(6),
    Check::new(
        "bench.pairs",
        &["all_reduce_perf"],
        Judge::Fleet(pairs),
        PRACTICE,
        "Each pair is within a tenth of its peers. A host is blamed only if it is slow with a fast partner too.",
    )
    .rung(6),
    Check::new(
        "bench.fleet",
        &["all_reduce_perf"],
        Judge::Fleet(fleet),
        PRACTICE,
        "Across all hosts it ends with right values, over RDMA. Less than half the pairs' bandwidth warns.",
    )
    .rung(6),
    Check::new(
        "bench.sharp_used",
        &["all_reduce_perf"],
        Judge::Fleet(sharp_used),
        "NCCL's log",
        "With SHARP on, every host joins a SHARP job, and NCCL chooses CollNet or NVLS. Another choice warns.",
    )
    .rung(5),
];

/// The upper median of the bandwidths of one kind of trial.
pub fn typical(trials: &[Trial], kind: Kind) -> Option<f64> {
    let mut peaks: Vec<_> =
        trials.iter().filter(|trial| trial.kind == kind).filter_map(|trial| trial.peak).collect();
    peaks.sort_by(f64::total_cmp);
    peaks.get(peaks.len() / 2).copied()
}

pub fn is_slow(trial: &Trial, typical: Option<f64>) -> bool {
    trial.peak.zip(typical).is_some_and(|(peak, typical)| peak < typical * SLOW)
}

/// Gives each host of each trial of a kind a verdict. A trial that failed or could not run speaks for itself.
fn each(view: &View, kind: Kind, judge: impl Fn(&Trial, &str) -> Option<Verdict>) -> Verdicts {
    let verdict = |trial: &Trial, host: &str| match (&trial.failure, &trial.gap) {
        (Some(failure), _) => Some(fail(failure)),
        (_, Some(gap)) => Some(unknown(gap)),
        _ => judge(trial, host),
    };
    let trials = view.survey.trials.iter().filter(|trial| trial.kind == kind);
    trials
        .flat_map(|trial| trial.hosts.names().iter().map(move |host| (trial, host)))
        .filter_map(|(trial, host)| Some((host.clone(), Ok(verdict(trial, host)?))))
        .collect()
}

fn gpu_name<'a>(view: &View<'a>, trial: &Trial) -> Option<&'a str> {
    Some(&value(&view.survey.host(trial.hosts.iter().next()?)?.facts.gpus)?.gpus.first()?.name)
}

/// The model and the bandwidth of its mark. Cards in PCIe slots have the same model names, and no NVSwitch.
fn mark(view: &View, trial: &Trial) -> Option<(&'static String, f64)> {
    let gpus = value(&view.survey.host(trial.hosts.iter().next()?)?.facts.gpus)?;
    let is_card = ["PCIe", "PCIE", "NVL"].iter().any(|word| gpus.is_model(word));
    let is_board = trial.kind == Kind::Host && trial.gpus == 8 && !is_card;
    assets::get()
        .busbw
        .iter()
        .find(|(model, _)| is_board && gpus.is_model(model))
        .map(|(model, mark)| (model, *mark))
}

fn against_peers(view: &View, kind: Kind) -> Verdicts {
    let unit = kind.unit();
    let likeness = |trial: &Trial| (gpu_name(view, trial), trial.gpus);
    let measured =
        view.survey.trials.iter().filter(|trial| trial.kind == kind && trial.peak.is_some());
    let likes: HashMap<_, _> = group_by(measured.map(|trial| (likeness(trial), trial.clone())))
        .into_iter()
        .map(|(likeness, trials)| (likeness, (trials.len(), typical(&trials, kind))))
        .collect();
    each(view, kind, |trial, host| {
        let Some(peak) = trial.peak else { return Some(pass("it ran to its end")) };
        if kind == Kind::Host && trial.gpus < 2 {
            return Some(skip("it ran with right values, but one GPU alone has no bus bandwidth"));
        }
        let (count, usual) = likes[&likeness(trial)];
        let usual = usual?;
        let measured =
            [format!("{host} {}: {peak:.0} {unit}", trial.rail.as_deref().unwrap_or("alone"))];
        let under = |model, mark| format!("under the {model} mark of {mark:.0} {unit}");
        Some(match mark(view, trial) {
            Some((model, mark)) if peak < mark * FAR_UNDER => {
                fail(under(model, mark)).details(measured)
            }
            _ if is_slow(trial, Some(usual)) => {
                fail(format!("slower than its peers' {usual:.0} {unit}")).details(measured)
            }
            Some((model, mark)) if peak < mark => warn(under(model, mark)).details(measured),
            None if count < 2 => {
                unknown(format!("{peak:.0} {unit}, with no mark and no peer to hold it against"))
            }
            _ => pass(format!("about {usual:.0} {unit}")),
        })
    })
}

fn pairs(view: &View) -> Verdicts {
    let trials = &view.survey.trials;
    let usual = typical(trials, Kind::Pair);
    each(view, Kind::Pair, |trial, host| {
        let again =
            trials.iter().find(|again| again.kind == Kind::Repair && again.hosts.contains(host));
        let measured =
            |trial: &Trial| [format!("{}: {:.0} GB/s", trial.hosts, trial.peak.unwrap_or(0.0))];
        Some(match again {
            _ if trial.network.as_deref() == Some("Socket") => {
                fail("NCCL fell back to TCP sockets")
            }
            _ if !is_slow(trial, usual) => pass(format!("pairs reach about {:.0} GB/s", usual?)),
            Some(again) if is_slow(again, usual) => {
                fail("slow, also with a fast partner").details(measured(again))
            }
            Some(again) if again.peak.is_some() => pass("fast with another partner"),
            _ => warn("in a slow pair; which of the two is slow is not known")
                .details(measured(trial)),
        })
    })
}

fn fleet(view: &View) -> Verdicts {
    let by_pairs = typical(&view.survey.trials, Kind::Pair).unwrap_or(0.0);
    each(view, Kind::Fleet, |trial, _| {
        let peak = trial.peak?;
        Some(match trial.network.as_deref() {
            Some("Socket") => fail("NCCL fell back to TCP sockets"),
            None => unknown("not every rank says which network it uses"),
            Some(_) if peak < by_pairs / 2.0 => {
                warn(format!("{peak:.0} GB/s across the fleet, against {by_pairs:.0} by pairs"))
            }
            Some(network) => pass(format!("{peak:.0} GB/s across the fleet, over {network}")),
        })
    })
}

fn sharp_used(view: &View) -> Verdicts {
    let without = typical(&view.survey.trials, Kind::Fleet);
    let judge = |trial: &Trial, _: &str| {
        let gain = trial.peak.zip(without).map_or(String::new(), |(with, without)| {
            format!(": {with:.0} GB/s, {:+.0}%", (with / without - 1.0) * 100.0)
        });
        Some(match trial.sharp_used {
            Some(true) => pass(format!("NCCL used SHARP{gain}")),
            Some(false) if trial.had_sharp_job => {
                warn("SHARP was set up on every host, but NCCL chose another algorithm")
                    .advise("On a small fleet that can be the faster choice.")
            }
            Some(false) => fail("NCCL did not use SHARP")
                .advise("Check that HPC-X's nccl_rdma_sharp_plugin is on the job's library path."),
            None => unknown("the log does not show that every host used SHARP"),
        })
    };
    if view.platform == Platform::InfiniBand {
        each(view, Kind::FleetWithSharp, judge)
    } else {
        Vec::new()
    }
}
