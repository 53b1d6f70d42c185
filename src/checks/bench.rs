//! The data-path tests: bandwidth against published marks and against peers, and proof of what carried it.

use super::finding::*;
use super::{Check, Judge, PRACTICE, Platform, SHARP_MANUAL, Verdicts, View};
use crate::assets;
use crate::facts::bench::{Kind, Trial};
use crate::facts::value;

/// A result under this share of its peers' is slow.
const SLOW: f64 = 0.9;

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
        "`all_reduce_perf` on one host, from 1 GiB up, meets its GPU's mark and is within a tenth of its peers.",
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
        "Across all hosts it ends with right values, over RDMA, at no less than half the pairs' bandwidth.",
    )
    .rung(6),
    Check::new(
        "bench.sharp_used",
        &["all_reduce_perf"],
        Judge::Fleet(sharp_used),
        "NCCL's log",
        "With SHARP on, every rank's log shows a SHARP job and NCCL chose a CollNet algorithm.",
    )
    .rung(5),
];

/// The upper median of the bandwidths of one kind of trial.
pub fn typical(trials: &[Trial], kind: Kind) -> Option<f64> {
    let mut peaks: Vec<_> = trials.iter().filter(|trial| trial.kind == kind).filter_map(|trial| trial.peak).collect();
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

fn against_peers(view: &View, kind: Kind) -> Verdicts {
    let (usual, unit) = (typical(&view.survey.trials, kind), kind.unit());
    each(view, kind, |trial, host| {
        let (Some(peak), Some(usual)) = (trial.peak, usual) else { return Some(pass("it ran to its end")) };
        let gpus = view
            .survey
            .host(host)
            .and_then(|host| value(&host.facts.gpus))
            .filter(|gpus| kind == Kind::Host && gpus.gpus.len() == 8);
        let mark = assets::get().busbw.iter().find(|(model, _)| gpus.is_some_and(|gpus| gpus.is_model(model)));
        let measured = [format!("{host} {}: {peak:.0} {unit}", trial.rail.as_deref().unwrap_or("alone"))];
        Some(match mark {
            Some((model, mark)) if peak < *mark => {
                fail(format!("under the {model} mark of {mark:.0} {unit}")).details(measured)
            }
            _ if is_slow(trial, Some(usual)) => {
                fail(format!("slower than its peers' {usual:.0} {unit}")).details(measured)
            }
            _ => pass(format!("about {usual:.0} {unit}")),
        })
    })
}

fn pairs(view: &View) -> Verdicts {
    let trials = &view.survey.trials;
    let usual = typical(trials, Kind::Pair);
    each(view, Kind::Pair, |trial, host| {
        let again = trials.iter().find(|again| again.kind == Kind::Repair && again.hosts.contains(host));
        let measured = |trial: &Trial| [format!("{}: {:.0} GB/s", trial.hosts, trial.peak.unwrap_or(0.0))];
        Some(match again {
            _ if trial.network.as_deref() == Some("Socket") => fail("NCCL fell back to TCP sockets"),
            _ if !is_slow(trial, usual) => pass(format!("pairs reach about {:.0} GB/s", usual?)),
            Some(again) if is_slow(again, usual) => fail("slow, also with a fast partner").details(measured(again)),
            Some(again) if again.peak.is_some() => pass("fast with another partner"),
            _ => warn("in a slow pair; which of the two is slow is not known").details(measured(trial)),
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
                fail(format!("{peak:.0} GB/s across the fleet, against {by_pairs:.0} by pairs"))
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
            Some(false) => fail("NCCL did not use SHARP")
                .advise("Check that HPC-X's nccl_rdma_sharp_plugin is on the job's library path."),
            None => unknown("the log does not show that every rank used SHARP"),
        })
    };
    if view.platform == Platform::InfiniBand { each(view, Kind::FleetWithSharp, judge) } else { Vec::new() }
}
