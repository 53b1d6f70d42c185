//! Every transfer, graded against its mark and its peers, under each rail that took part.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::group_by;
use crate::checks::{Host, Survey};
use crate::facts::perftest::{ALONE, BETWEEN_HOSTS, LOOPBACK};
use crate::facts::ports::Port;
use crate::facts::shown::{Moved, Transfer};
use crate::facts::trial::Trial;
use crate::inventory::marks::Marked;
use crate::model::verdict::{fail, warn};
use crate::model::{Basis, Metric, Verdict, figure};

/// The share of its line rate that a rail must reach, unless the site has its own mark.
const OF_LINE_RATE: f64 = 0.9;
/// Under this share of the median of like transfers, one lags.
const OF_PEERS: f64 = 0.95;
/// Fewer transfers have no median to speak of.
const LEAST_PEERS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rail {
    pub host: Arc<str>,
    /// As `mlx5_0:1`.
    pub port: String,
}

impl Rail {
    pub fn of(host: &Host, port: &Port) -> Self {
        Self { host: host.name.clone(), port: port.spec() }
    }

    fn port<'a>(&self, survey: &'a Survey) -> Option<&'a Port> {
        survey.host(&self.host)?.ports().find(|port| port.spec() == self.port)
    }
}

impl std::fmt::Display for Rail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.host, self.port.strip_suffix(":1").unwrap_or(&self.port))
    }
}

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Grade {
    Untried,
    Good,
    UnderPeers,
    UnderMark,
    Broken,
}

/// A cable can be bad in one direction alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Out,
    In,
}

/// One transfer, as one of its ends sees it.
#[derive(Clone, Debug)]
pub struct Sample<'a> {
    pub transfer: &'a Transfer,
    pub partner: Rail,
    pub way: Way,
    pub grade: Grade,
    pub basis: Option<Basis>,
    /// It crossed the spines.
    pub is_far: bool,
    /// No other pair used its leaves meanwhile.
    pub is_alone: bool,
}

impl Sample<'_> {
    pub fn is_weak(&self) -> bool {
        self.grade > Grade::Good
    }

    pub fn gigabits(&self) -> Option<f64> {
        self.transfer.gigabits()
    }

    pub fn words(&self) -> String {
        match &self.transfer.moved {
            Moved::Gigabits(rate) => format!("{} Gb/s", figure(*rate)),
            Moved::Broken(why) | Moved::Untried(why) => why.clone(),
        }
    }

    pub fn memory(&self) -> &'static str {
        if self.transfer.is_from_gpu { "from GPU memory" } else { "from host memory" }
    }

    pub fn measuring(&self, verdict: Verdict) -> Verdict {
        match self.gigabits() {
            Some(rate) => verdict.measured(Metric::RailBandwidth, rate, self.basis),
            None => verdict,
        }
    }

    /// What only lags behind its peers warns.
    pub fn fault(&self, code: &'static str, summary: &str) -> Verdict {
        self.measuring(if self.grade == Grade::UnderPeers {
            warn(code, summary)
        } else {
            fail(code, summary)
        })
    }
}

pub struct Evidence<'a> {
    pub(super) loopbacks: HashMap<Rail, Vec<Sample<'a>>>,
    pub(super) paths: HashMap<Rail, Vec<Sample<'a>>>,
    /// The rails on each rail's leaf.
    pub(super) by_leaf: HashMap<&'a str, Vec<Rail>>,
    pub(super) leaves: HashMap<Rail, &'a str>,
}

/// A transfer with its two ends, and the rate of the slower.
struct Run<'a> {
    trial: &'a Trial,
    transfer: &'a Transfer,
    ends: [Rail; 2],
    line_rate: u32,
}

fn ends(trial: &Trial, transfer: &Transfer) -> Option<[Rail; 2]> {
    let hosts = [trial.runner()?, trial.receiver()?];
    Some([0, 1].map(|end| Rail { host: hosts[end].clone(), port: transfer.rails[end].clone() }))
}

fn runs<'a>(survey: &'a Survey, kinds: &[&str]) -> Vec<Run<'a>> {
    let trials = survey.all_trials().filter(|trial| kinds.contains(&trial.kind.as_str()));
    let transfers =
        trials.flat_map(|trial| trial.transfers.iter().map(move |transfer| (trial, transfer)));
    let runs = transfers.filter_map(|(trial, transfer)| {
        let ends = ends(trial, transfer)?;
        let line_rate = ends[0].port(survey)?.rate.min(ends[1].port(survey)?.rate);
        Some(Run { trial, transfer, ends, line_rate })
    });
    runs.collect()
}

fn grade(run: &Run, mark: Option<f64>, peers: &[f64]) -> (Grade, Option<Basis>) {
    let rate = match run.transfer.moved {
        Moved::Gigabits(rate) => rate,
        Moved::Broken(_) => return (Grade::Broken, None),
        Moved::Untried(_) => return (Grade::Untried, None),
    };
    let limit = mark.map(|value| Basis::Limit { value });
    let median = peers.get(peers.len() / 2).copied().filter(|_| peers.len() >= LEAST_PEERS);
    let among_peers = median.map(|value| Basis::Peers { count: peers.len(), value });
    match limit.or(among_peers) {
        None => (Grade::Untried, None),
        Some(_) if mark.is_some_and(|mark| rate < mark) => (Grade::UnderMark, limit),
        Some(_) if median.is_some_and(|median| rate < median * OF_PEERS) => {
            (Grade::UnderPeers, among_peers)
        }
        basis => (Grade::Good, basis),
    }
}

fn samples<'a>(
    survey: &'a Survey,
    kinds: &[&str],
    marked: Marked,
    leaves: &HashMap<Rail, &str>,
) -> HashMap<Rail, Vec<Sample<'a>>> {
    let mut samples = HashMap::<_, Vec<_>>::new();
    let runs =
        runs(survey, kinds).into_iter().map(|run| ((run.line_rate, run.transfer.is_from_gpu), run));
    for (_, alike) in group_by(runs) {
        let mut peers: Vec<_> = alike.iter().filter_map(|run| run.transfer.gigabits()).collect();
        peers.sort_by(f64::total_cmp);
        for run in alike {
            let stated = run.ends.iter().filter_map(|end| survey.mark(&end.host, marked));
            let of_the_line = (run.line_rate > 0).then(|| f64::from(run.line_rate) * OF_LINE_RATE);
            let mark = stated.map(|mark| mark.gigabits).reduce(f64::min).or(of_the_line);
            let (grade, basis) = grade(&run, mark, &peers);
            let [sender, receiver] = &run.ends;
            let sample = |partner: &Rail, way| Sample {
                way,
                transfer: run.transfer,
                partner: partner.clone(),
                grade,
                basis,
                is_far: leaves.get(sender) != leaves.get(receiver),
                is_alone: run.trial.kind == ALONE,
            };
            samples.entry(sender.clone()).or_default().push(sample(receiver, Way::Out));
            if sender != receiver {
                samples.entry(receiver.clone()).or_default().push(sample(sender, Way::In));
            }
        }
    }
    samples
}

impl<'a> Evidence<'a> {
    pub fn of(survey: &'a Survey) -> Self {
        let ports =
            survey.hosts.iter().flat_map(|host| survey.rails(host).map(move |port| (host, port)));
        let leaves: HashMap<_, _> = ports
            .filter_map(|(host, port)| Some((Rail::of(host, port), survey.leaf_of(port)?)))
            .collect();
        Self {
            loopbacks: samples(survey, &[LOOPBACK], Marked::Loopback, &leaves),
            paths: samples(survey, &BETWEEN_HOSTS, Marked::Rail, &leaves),
            by_leaf: group_by(leaves.iter().map(|(rail, leaf)| (*leaf, rail.clone())))
                .into_iter()
                .collect(),
            leaves,
        }
    }

    pub fn samples(&self, rail: &Rail) -> &[Sample<'a>] {
        self.paths.get(rail).map_or(&[], Vec::as_slice)
    }

    /// The last, as only a weak one is run again.
    pub fn loopback(&self, rail: &Rail) -> Option<&Sample<'a>> {
        let samples = self.loopbacks.get(rail)?;
        samples.iter().rfind(|sample| sample.grade != Grade::Untried).or(samples.last())
    }

    pub fn is_weak_in_loopback(&self, rail: &Rail) -> bool {
        self.loopback(rail).is_some_and(Sample::is_weak)
    }

    pub fn has_done_well(&self, rail: &Rail) -> bool {
        self.samples(rail).iter().any(|sample| sample.grade == Grade::Good)
    }

    /// The direction in which a rail is to be tested again.
    pub fn weak_way(&self, rail: &Rail) -> Way {
        self.samples(rail)
            .iter()
            .find(|sample| sample.is_weak())
            .map_or(Way::Out, |sample| sample.way)
    }

    /// Whether a trial would tell something new of a host: each of its partner's rails has done well,
    /// and unless it is a test alone, has not met its own.
    pub fn is_telling(&self, trial: &Trial, way: Way) -> bool {
        let is_witness = |[sender, receiver]: [Rail; 2]| {
            let (suspect, witness) =
                if way == Way::Out { (sender, receiver) } else { (receiver, sender) };
            let has_met = self.samples(&suspect).iter().any(|sample| sample.partner == witness);
            self.has_done_well(&witness) && (trial.kind == ALONE || !has_met)
        };
        let mut all_ends = trial.transfers.iter().filter_map(|transfer| ends(trial, transfer));
        !trial.transfers.is_empty() && all_ends.all(is_witness)
    }
}
