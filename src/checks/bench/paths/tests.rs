//! Each row of the table of blame, from a cause to what `accept` makes of it.

use std::sync::Arc;

use crate::checks::judge;
use crate::demo::Scenario;
use crate::facts::shown::Moved;
use crate::inventory::NodeSet;
use crate::loads::acceptance::transfers_for_tests;
use crate::model::Status;
use crate::testing::{Rig, simulate};

/// What a transfer on the first rail moves, given its sender's and its receiver's numbers, and its kind.
type Cause = fn([usize; 2], &str) -> Moved;

const FAST: Moved = Moved::Gigabits(392.0);
const SLOW: Moved = Moved::Gigabits(200.0);

/// The codes of the faults, and the culprits.
fn blamed(size: usize, cause: Cause) -> (Vec<(Status, String)>, Vec<String>) {
    let mut survey =
        simulate(async { Rig::surveyed(Scenario::Healthy, size).await.engine.survey().clone() });
    let hosts = survey.fleet.hosts.minus(&NodeSet::one("ufm1"));
    let load = transfers_for_tests();
    let mut done = Vec::new();
    while let Some(round) = load.next_round(&survey, &hosts, &done) {
        for mut trial in round.queues.concat() {
            let numbers = [trial.runner(), trial.receiver()]
                .map(|host| hosts.position(host.unwrap()).unwrap() + 1);
            for transfer in &mut trial.transfers {
                transfer.moved = if transfer.rails[0] == "mlx5_0:1" {
                    cause(numbers, &trial.kind)
                } else {
                    FAST
                };
            }
            survey.joint_trials.push(Arc::new(trial));
        }
        done.push(Vec::new());
    }
    let judgement = judge(&survey);
    let faults = judgement
        .findings
        .iter()
        .filter(|each| each.check == "bench.rails" && each.needs_attention());
    let culprits = judgement.culprits.iter().flat_map(|culprit| culprit.subjects());
    (
        faults.map(|each| (each.status, each.code.clone())).collect(),
        culprits.map(|each| each.to_string()).collect(),
    )
}

fn crosses_the_spines(hosts: [usize; 2]) -> bool {
    (hosts[0] - 1) / 32 != (hosts[1] - 1) / 32
}

#[test]
fn a_rail_that_is_slow_with_every_partner_is_blamed_alone() {
    for size in [3, 4, 9, 64] {
        let (_, culprits) = blamed(size, |hosts, _| if hosts.contains(&2) { SLOW } else { FAST });
        assert_eq!(culprits, ["gpu002 mlx5_0"], "among {size}");
    }
}

#[test]
fn so_is_one_that_is_slow_in_one_direction() {
    let causes: [Cause; 2] = [
        |hosts, _| if hosts[0] == 2 { SLOW } else { FAST },
        |hosts, _| if hosts[1] == 2 { SLOW } else { FAST },
    ];
    for (cause, size) in causes.into_iter().flat_map(|cause| [(cause, 8), (cause, 64)]) {
        assert_eq!(blamed(size, cause).1, ["gpu002 mlx5_0"], "among {size}");
    }
}

#[test]
fn one_slow_pair_names_both_ends() {
    for size in [2, 8] {
        let (faults, culprits) = blamed(size, |hosts, _| if hosts == [1, 2] { SLOW } else { FAST });
        assert_eq!(faults, [(Status::Warn, "undecided".into())]);
        assert_eq!(culprits, ["gpu001 mlx5_0", "gpu002 mlx5_0"]);
    }
}

#[test]
fn a_leaf_that_is_slow_across_the_spines_is_blamed_and_not_its_hosts() {
    let (_, culprits) = blamed(128, |hosts, _| {
        if crosses_the_spines(hosts) && hosts[0].min(hosts[1]) <= 32 { SLOW } else { FAST }
    });
    assert_eq!(culprits, ["leaf01"]);
}

#[test]
fn congestion_has_no_culprit() {
    let (faults, culprits) =
        blamed(
            128,
            |hosts, kind| {
                if crosses_the_spines(hosts) && kind != "rails alone" { SLOW } else { FAST }
            },
        );
    assert_eq!((faults, culprits), (vec![(Status::Warn, "crowded".into())], vec![]));
}

#[test]
fn a_hung_or_dead_partner_fails_no_healthy_host() {
    let hung: Cause =
        |hosts, _| if hosts.contains(&2) { Moved::Broken("it hangs".into()) } else { FAST };
    let dead: Cause =
        |hosts, _| if hosts.contains(&2) { Moved::Untried("no answer".into()) } else { FAST };
    assert_eq!(blamed(8, hung).1, ["gpu002 mlx5_0"]);
    for (size, cause) in [(2, hung), (2, dead), (8, dead)] {
        let (faults, culprits) = blamed(size, cause);
        assert!(faults.iter().all(|(status, _)| *status == Status::Unknown) && !faults.is_empty());
        assert!(culprits.is_empty());
    }
}

#[test]
fn a_leaf_that_never_crossed_the_spines_does_not_pass() {
    let (faults, culprits) = blamed(64, |hosts, _| {
        if crosses_the_spines(hosts) { Moved::Untried("no answer".into()) } else { FAST }
    });
    assert!(faults.iter().all(|(status, _)| *status == Status::Unknown) && !faults.is_empty());
    assert!(culprits.is_empty());
    let (faults, _) = blamed(64, |hosts, kind| {
        let is_lost = crosses_the_spines(hosts) && kind != "rails alone";
        if is_lost { Moved::Untried("no answer".into()) } else { FAST }
    });
    assert_eq!(faults, []);
}
