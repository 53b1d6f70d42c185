//! Asking one check about all its subjects, and gathering its answers into findings. No subject is
//! left without one.

use std::collections::HashSet;
use std::rc::Rc;

use super::check::{Judge, Needs, Observations, of_each_host};
use super::gap::{Gap, Judged};
use super::{Check, Duty, Site, View};
use crate::base::{distinct, group_by};
use crate::checks::duties::LIST_THE_RAILS;
use crate::facts::fabric::topology;
use crate::inventory::NodeSet;
use crate::model::verdict::{skip, unknown};
use crate::model::{Finding, Lack, Measure, Platform, Status, Subject, Unrun, Verdict, Waiver};

const NOT_RUN: &str = "not_run";

/// A verdict after waivers.
struct Answer {
    subject: Subject,
    verdict: Verdict,
    unrun: Option<Lack>,
    waived: Option<String>,
}

pub type Values = Rc<[(Subject, Measure)]>;

/// All that one check said.
#[derive(Clone, Default)]
pub struct Gathered {
    pub findings: Vec<Finding>,
    pub values: Values,
    /// The hosts for which its answer is still to come.
    pub pending: NodeSet,
}

/// On a subnet that may be for storage, a lack of SHARP may be just what the site wants.
fn in_doubt(verdict: Verdict) -> Verdict {
    match verdict.status {
        Status::Fail => {
            unknown(format!("on a subnet that may be for storage: {}", verdict.summary))
                .advise(LIST_THE_RAILS)
        }
        _ => verdict.fix(None),
    }
}

fn of_sites(
    check: &Check,
    view: &View,
    judge: impl Fn(&Site) -> Judged<Observations>,
) -> Observations {
    let others = view.other_sites.iter().filter(|_| check.is_for_every_subnet);
    let mut all = Observations::new();
    for site in view.sites.iter().chain(others) {
        let is_doubtful = site.duty == Duty::Doubtful && !check.is_for_every_subnet;
        for (subject, judged) in judge(site).unwrap_or_else(|gap| vec![(site.subject(), Err(gap))])
        {
            all.push((subject, if is_doubtful { judged.map(in_doubt) } else { judged }));
        }
    }
    all
}

fn with_the_unanswered(view: &View, mut observations: Observations) -> Observations {
    let answered: HashSet<_> =
        observations.iter().filter_map(|(subject, _)| subject.host()).collect();
    let silent: Vec<_> =
        view.compute.iter().filter(|host| !answered.contains(&host.name)).collect();
    observations.extend(silent.into_iter().map(|host| (host.subject(), Err(Gap::Pending))));
    observations
}

fn observe(check: &Check, view: &View) -> Judged<Observations> {
    if view.survey.fleet.is_an_image && !check.is_of_files {
        return Err(Gap::Skip("an image has only its files"));
    }
    if let Some(platform) = check.platform.filter(|platform| *platform != view.platform) {
        return Err(Gap::Skip(match platform {
            Platform::Google => "gIB is for Google's GPU machines",
            _ => "this fleet has no InfiniBand",
        }));
    }
    let hosts = view.compute.iter();
    Ok(match check.judge {
        Judge::Host(judge) => hosts.map(|host| (host.subject(), judge(view, host))).collect(),
        Judge::Parts(judge) => of_each_host(view, |host| judge(view, host)),
        Judge::Subnet(judge) => {
            of_sites(check, view, |site| Ok(vec![(site.subject(), judge(view, site))]))
        }
        Judge::Wiring(judge) => of_sites(check, view, |site| judge(view, site)),
        Judge::Fleet(judge) => with_the_unanswered(view, judge(view)?),
        Judge::Role(role, judge) => {
            let reached = view.survey.of_role(role).filter(|host| host.is_reached());
            reached.map(|host| (host.subject(), judge(host))).collect()
        }
    })
}

fn not_run(why: &str) -> Verdict {
    Verdict { code: NOT_RUN, ..skip(format!("not run: {why}")) }
}

fn awaited(check: &Check, view: &View) -> String {
    let is_of_subnets = matches!(check.judge, Judge::Subnet(_) | Judge::Wiring(_));
    if let Needs::Load(load) = check.needs {
        return format!("it needs `sharpdeck {load}`");
    }
    let needs_sweep = is_of_subnets || check.facts.contains(&topology::ID);
    if needs_sweep && view.survey.subnets.is_none() {
        "the fabric has not been swept".into()
    } else {
        "its facts have not been read".into()
    }
}

fn answer(check: &Check, view: &View, subject: Subject, judged: Judged) -> Answer {
    let lack = || match check.needs {
        Needs::Reading => Lack::Reading,
        Needs::SecondSweep => Lack::SecondSweep,
        Needs::Load(load) => Lack::Load(load.into()),
    };
    let (verdict, unrun) = match judged {
        Ok(verdict) => (verdict, None),
        Err(Gap::Unknown(reason)) => (unknown(reason), None),
        Err(Gap::Skip(reason)) => (skip(reason), None),
        Err(Gap::NotRun(reason)) => (not_run(&reason), Some(lack())),
        Err(Gap::Pending) => (not_run(&awaited(check, view)), Some(lack())),
    };
    Answer { subject, verdict, unrun, waived: None }
}

impl Answer {
    fn waive(self, check: &str, waivers: &[Waiver]) -> Self {
        let code = self.verdict.code;
        let Some(waiver) = waivers
            .iter()
            .find(|waiver| !code.is_empty() && waiver.covers(check, code, &self.subject))
        else {
            return self;
        };
        let words = skip(format!("waived ({}): {}", waiver.reason, self.verdict.summary));
        let verdict =
            Verdict { code, measure: self.verdict.measure, against: self.verdict.against, ..words };
        Self { subject: self.subject, verdict, unrun: None, waived: Some(waiver.reason.clone()) }
    }

    fn finding(&self, check: &Check, id: &str, hosts: NodeSet) -> Finding {
        Finding {
            evidence: check.facts.iter().map(|&fact| fact.into()).collect(),
            waived: self.waived.clone(),
            unrun: self.unrun.clone().map(|lack| Unrun { lack, is_required: check.is_required }),
            ..Finding::new(id, hosts, self.verdict.clone())
        }
    }
}

fn merge(check: &Check, id: &str, view: &View, answers: &[&Answer]) -> Finding {
    let subjects = answers.iter().map(|answer| &answer.subject);
    let mut finding =
        answers[0].finding(check, id, view.set_of(subjects.clone().filter_map(Subject::host)));
    let details = answers.iter().flat_map(|answer| &answer.verdict.details);
    finding.details = distinct(details).cloned().collect();
    // What passes on GPUs and rails is folded into their hosts.
    let is_folded = |subject: &Subject| match subject {
        Subject::Gpu { .. } | Subject::Rail { .. } => finding.code.is_empty(),
        subject => matches!(subject, Subject::Host(_)),
    };
    if !subjects.clone().all(is_folded) {
        finding.parts = distinct(subjects).cloned().collect();
    }
    if finding.needs_attention() || finding.is_owed() {
        finding.dependents = view.dependents(&finding.parts);
    }
    finding
}

/// `id` is the check's, or for a site's check its own.
pub fn gather(check: &Check, id: &str, view: &View, observations: Observations) -> Gathered {
    let pending = observations.iter().filter(|(_, judged)| matches!(judged, Err(Gap::Pending)));
    let pending = view.set_of(pending.filter_map(|(subject, _)| subject.host()));
    let answers =
        observations.into_iter().map(|(subject, judged)| answer(check, view, subject, judged));
    let answers: Vec<_> = answers.map(|answer| answer.waive(id, &view.survey.waivers)).collect();
    let alike = answers.iter().map(|answer| {
        let Verdict { status, code, summary, fix, .. } = &answer.verdict;
        ((status, code, summary, fix), answer)
    });
    let values = answers.iter().filter_map(|answer| {
        answer.verdict.measure.map(|measure| (answer.subject.clone(), measure))
    });
    Gathered {
        findings: group_by(alike)
            .iter()
            .map(|(_, answers)| merge(check, id, view, answers))
            .collect(),
        values: values.collect(),
        pending,
    }
}

pub fn run(check: &Check, view: &View) -> Gathered {
    match observe(check, view) {
        Ok(observations) => gather(check, check.id, view, observations),
        Err(_) if view.compute.is_empty() => Gathered::default(),
        Err(gap) if view.survey.waivers.iter().any(|waiver| waiver.check == check.id) => gather(
            check,
            check.id,
            view,
            view.compute.iter().map(|host| (host.subject(), Err(gap.clone()))).collect(),
        ),
        Err(gap) => {
            let pending =
                if matches!(gap, Gap::Pending) { view.names.clone() } else { NodeSet::default() };
            let finding = answer(check, view, Subject::Fleet, Err(gap)).finding(
                check,
                check.id,
                view.names.clone(),
            );
            Gathered { findings: vec![finding], values: Values::default(), pending }
        }
    }
}

/// A check that could not even be asked about some hosts.
pub fn left_out(check: &Check, hosts: &NodeSet, lack: Lack, why: &str) -> Finding {
    Answer { subject: Subject::Fleet, verdict: not_run(why), unrun: Some(lack), waived: None }
        .finding(check, check.id, hosts.clone())
}
