//! What `sharp_hello` said on each rail.

use crate::checks::check::{Observations, faults_or};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::survey::Survey;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::hello::{Hello, LOW_LATENCY, STREAMING};
use crate::facts::ports::Port;
use crate::facts::trial::Trial;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Status, Suspect, Verdict};

pub fn hello_verdict(hello: &Hello) -> Verdict {
    let signature = hello.signature();
    let advice = signature.map(|signature| signature.fix.as_str());
    match (hello.passed, &hello.cause) {
        (true, _) => pass("a SHARP job was created"),
        (_, None) => unknown("sharp_hello ended without a verdict"),
        _ => fail(signature.map_or("other", |signature| &signature.cause), hello.reason())
            .advise(advice.unwrap_or(
            "The earlier steps found no cause. Read the raw output, or open a shell on the host.",
        )),
    }
}

/// The rails that `sharp_hello` can be run on.
pub fn testable<'a>(survey: &'a Survey, host: &'a Host) -> Judged<Vec<&'a Port>> {
    need(&host.facts.libraries)?.usable_sharp().ok_or(Gap::Skip("no SHARP library"))?;
    need(&host.facts.ports)?;
    let rails: Vec<_> =
        survey.rails(host).filter(|port| port.is_infiniband && port.is_active()).collect();
    only_if(!rails.is_empty(), "no InfiniBand rail is active").map(|()| rails)
}

fn of_trial(trial: &Trial) -> Verdict {
    match trial.granted() {
        Ok(hello) if hello.passed && trial.kind == STREAMING && !hello.can_stream() => {
            warn("no_streaming", "no streaming tree was granted")
        }
        Ok(hello) => hello_verdict(hello),
        Err(reason) => unknown(reason),
    }
}

/// A fault of all its rails alike is the host's.
fn by_rail(host: &Host, rails: &[&Port], kind: &str, sound: &str) -> Judged<Observations> {
    let tested: Vec<_> = rails
        .iter()
        .filter_map(|port| Some((port, of_trial(host.trial(kind, &port.spec())?))))
        .collect();
    let faults: Vec<_> =
        tested.iter().filter(|(_, verdict)| verdict.status > Status::Pass).collect();
    let mut observations = Observations::new();
    if let [(_, first), ..] = faults[..]
        && faults.len() == rails.len()
        && faults.iter().all(|(_, verdict)| verdict == first)
    {
        return Ok(vec![(host.subject(), Ok(first.clone()))]);
    }
    for (port, verdict) in faults {
        observations.push((
            host.rail(port),
            Ok(verdict.clone().details([format!("{}: {}", host.name, port.name())])),
        ));
    }
    if tested.len() < rails.len() && observations.is_empty() {
        return Err(Gap::Pending);
    }
    faults_or(observations, host.subject(), pass(sound))
}

pub fn low_latency(view: &View, host: &Host) -> Judged<Observations> {
    by_rail(host, &testable(view.survey, host)?, LOW_LATENCY, "every rail created a job")
}

pub fn streaming(view: &View, host: &Host) -> Judged<Observations> {
    let mut rails = testable(view.survey, host)?;
    rails.retain(|port| port.can_stream());
    only_if(!rails.is_empty(), "ConnectX-5 does low latency only")?;
    let untested = |gap| match gap {
        Gap::Pending => Gap::NotRun("streaming was not tested".into()),
        gap => gap,
    };
    by_rail(host, &rails, STREAMING, "every rail got a streaming tree").map_err(untested)
}

/// If no rail anywhere got a job, and all hosts fail alike, the aggregation manager is at fault and
/// not they.
pub fn blame_the_manager(view: &View, mut observations: Observations) -> Observations {
    let given: Vec<_> =
        observations.iter().filter_map(|(_, judged)| judged.as_ref().ok()).collect();
    let is_shared = given.len() > 1
        && given
            .iter()
            .all(|verdict| verdict.status == Status::Fail && verdict.summary == given[0].summary);
    let mut trials = view.compute.iter().flat_map(|host| &host.trials);
    if !is_shared || trials.any(|trial| trial.granted().is_ok_and(|hello| hello.passed)) {
        return observations;
    }
    let blamed = view.sites[0]
        .manager
        .map_or("sharp_am".into(), |host| format!("sharp_am on {}", host.name));
    for verdict in observations.iter_mut().filter_map(|(_, judged)| judged.as_mut().ok()) {
        verdict.summary =
            format!("every host fails alike, so look at {blamed}: {}", verdict.summary);
        verdict.suspect = Suspect::Subnet;
    }
    observations
}
