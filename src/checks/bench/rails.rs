//! `bench.rails`

use super::paths::{Blame, Evidence, Grade, Rail, Sample};
use super::trials;
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE, of_each_host};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::{Host, View};
use crate::facts::ports::Port;
use crate::facts::trial::ACCEPT;
use crate::model::verdict::{pass, unknown, warn};
use crate::model::{Subject, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "bench.rails",
    &["ib_write_bw"],
    Judge::Fleet(judge),
    PRACTICE,
    "Each rail writes to other hosts at 90% of its line rate, or the site's mark; 5% under its peers warns. A rail is blamed only if it is slow with every partner.",
)
.needs(Needs::Load(ACCEPT))
.optional();

/// The code of a slow pair of which either end may be at fault.
pub const UNDECIDED: &str = "undecided";

fn shown(rail: &Rail, sample: &Sample) -> String {
    let mut ends = [rail.to_string(), sample.partner.to_string()];
    ends.sort();
    format!("{} with {}: {}", ends[0], ends[1], sample.words())
}

fn undecided(sample: &Sample) -> Verdict {
    if sample.grade == Grade::Broken {
        return unknown("a transfer broke, and which end broke it is not known");
    }
    let verdict =
        warn(UNDECIDED, "slow in a pair; the evidence does not say which end is at fault");
    sample.measuring(verdict).advise("Check both ends, or test again with more hosts.")
}

fn of_rail(evidence: &Evidence, host: &Host, port: &Port) -> (Subject, Judged) {
    let rail = Rail::of(host, port);
    let (verdict, sample) = match evidence.blame(&rail) {
        Blame::Untested(why) => return (host.rail(port), Ok(unknown(why))),
        Blame::Uncrossed => {
            let verdict = unknown("its leaf has had no sound partner across the spines");
            return (host.rail(port), Ok(verdict));
        }
        Blame::Nothing(sample) => {
            let verdict = pass(format!("the rails reach their mark, {}", sample.memory()));
            return (host.rail(port), Ok(sample.measuring(verdict)));
        }
        Blame::Crowding(sample) => {
            let verdict = warn("crowded", "slow across the spines, only while other pairs run")
                .advise("No part is at fault: the fabric is oversubscribed, or its routing is not adaptive.");
            return (host.subject(), Ok(verdict.details([shown(&rail, sample)])));
        }
        Blame::Cable(sample) => {
            let verdict =
                sample.fault("slow", "a rail is slow with every partner").suspecting(Suspect::Path);
            (
                verdict.advise(
                    "Reseat or replace this rail's cable; then try another port of its leaf.",
                ),
                sample,
            )
        }
        Blame::Uplinks(sample) => {
            let verdict = sample
                .fault("uplinks", "a leaf's rails are slow across the spines")
                .suspecting(Suspect::Leaf);
            (verdict.advise("Check the leaf's uplinks; their counters say which."), sample)
        }
        Blame::Afar(sample) | Blame::Undecided(sample) => (undecided(sample), sample),
    };
    (host.rail(port), Ok(verdict.details([shown(&rail, sample)])))
}

fn of_host(view: &View, evidence: &Evidence, host: &Host) -> Judged<Observations> {
    let ports = view.survey.active_rails(host);
    only_if(ports.clone().next().is_some(), "it has no active rail")?;
    if ports.clone().all(|port| evidence.samples(&Rail::of(host, port)).is_empty()) {
        return Err(trials::why_left_out(host).unwrap_or(Gap::Pending));
    }
    Ok(ports.map(|port| of_rail(evidence, host, port)).collect())
}

fn judge(view: &View) -> Judged<Observations> {
    trials::needs_two_hosts(view)?;
    trials::any_of_acceptance(view)?;
    let evidence = Evidence::of(view.survey);
    Ok(of_each_host(view, |host| of_host(view, &evidence, host)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    use crate::facts::perftest::NEAR;
    use crate::facts::shown::Moved;
    &[(Warn, |s| trial(s, NEAR).transfers[0].moved = Moved::Gigabits(200.0))]
};
