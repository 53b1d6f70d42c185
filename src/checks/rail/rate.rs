//! `rail.rate`

use super::ports::rails;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Gap, Judged};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::rate_text;
use crate::model::verdict::pass;
use crate::model::{Metric, Status, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "rail.rate",
    &["ports"],
    Judge::Parts(judge),
    PRACTICE,
    "Every rail runs at the fleet file's rate, or its peers'.",
);

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let active: Vec<_> = rails(view, host)?.into_iter().filter(|port| port.is_active()).collect();
    let slowest =
        active.iter().map(|port| port.rate).min().ok_or(Gap::Skip("no rail is active"))?;
    if slowest == 0 {
        return Err(Gap::Unknown("a rail's rate could not be read".into()));
    }
    let stated = view.survey.expected(host).rate;
    let usual = stated.unwrap_or(view.peers(host).rate);
    let is_stated = stated.is_some();
    let basis = view.basis(host, usual.into(), is_stated);
    let status = if is_stated { Status::Fail } else { Status::Warn };
    let slow = active.iter().filter(|port| port.rate < usual).map(|port| {
        let verdict = Verdict::new(
            status,
            "slow",
            format!("{} runs at {} Gb/s, not {usual}", port.name(), rate_text(port.rate)),
        )
        .measured(Metric::LinkRate, port.rate.into(), basis)
        .suspecting(Suspect::Cable)
        .advise(
            "Reseat or replace the cable. If it is a storage adapter, list the rails in \
                     the fleet file.",
        );
        (host.rail(port), Ok(verdict))
    });
    let sound = pass(format!("rails run at {} Gb/s", rate_text(slowest))).measured(
        Metric::LinkRate,
        slowest.into(),
        basis,
    );
    faults_or(slow.collect(), host.subject(), sound)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.ports).0[2].rate = 100),
        (Fail, |s| Rc::make_mut(&mut s.fleet).expected.of_all.rate = Some(800)),
    ]
};
