//! Asking Slurm, on one host, about the whole fleet, and saying what has changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Engine;
use crate::base::group_by;
use crate::checks::Survey;
use crate::events::Event;
use crate::facts::slurm::{self, Job, Node};
use crate::inventory::{NodeSet, Role, short_name};
use crate::remote::Watch;
use crate::state::State;

/// How many hosts are tried before Slurm counts as silent.
const TRIES: usize = 2;

struct Answer {
    nodes: BTreeMap<String, Node>,
    jobs: Vec<Job>,
}

/// None unless a host runs slurmd. A login host goes first, as it has no job to disturb.
pub(super) fn askers(survey: &Survey) -> Vec<Arc<str>> {
    let mut nodes = survey.hosts.iter().filter(|host| host.runs("slurmd")).peekable();
    let login = survey.of_role(Role::Login).find(|host| host.is_reached());
    let login = login.filter(|_| nodes.peek().is_some());
    login.into_iter().chain(nodes).take(TRIES).map(|host| host.name.clone()).collect()
}

async fn ask(engine: &Engine, host: &str) -> Result<Answer, String> {
    let requests = [slurm::request(), slurm::jobs_request()];
    let replies = engine.gate.send(host, &requests, Watch::default()).await;
    let nodes = replies[0].whole().and_then(slurm::nodes)?;
    Ok(Answer { nodes, jobs: replies[1].whole().and_then(slurm::jobs)? })
}

/// Only what concerns the fleet, under the fleet's names. None if nothing has changed.
fn news(state: &State, answer: &Answer) -> Option<Event> {
    let fleet = state.names().names();
    let in_slurm = |name: &str| match answer.nodes.get_key_value(name) {
        None => answer.nodes.get_key_value(&short_name(name)),
        exact => exact,
    };
    let mut ours = HashMap::new();
    let mut changed = Vec::new();
    for (index, name) in fleet.iter().enumerate() {
        let (slurms_name, node) = in_slurm(name).unzip();
        ours.extend(slurms_name.map(|own| (own.as_str(), name)));
        if state.slurm.node(index) != node {
            changed.push((node, name.clone()));
        }
    }
    let mut running = BTreeMap::new();
    for job in &answer.jobs {
        let hosts: NodeSet =
            job.hosts.iter().filter_map(|name| ours.get(name).copied()).cloned().collect();
        if !hosts.is_empty() {
            running.insert(&job.id, Arc::new(Job { hosts, ..job.clone() }));
        }
    }
    let known = &state.slurm.jobs;
    let ended: Vec<_> = known.keys().filter(|id| !running.contains_key(id)).cloned().collect();
    let jobs: Vec<_> =
        running.into_values().filter(|job| known.get(&job.id) != Some(job)).collect();
    let is_same = changed.is_empty() && jobs.is_empty() && ended.is_empty();
    let groups = group_by(changed).into_iter();
    let nodes = groups.map(|(node, names)| (names.into_iter().collect(), node.cloned())).collect();
    (!is_same || !state.slurm.has_answered()).then_some(Event::Slurm {
        gap: None,
        nodes,
        jobs,
        ended,
    })
}

pub async fn read_slurm(engine: &Engine) {
    let askers = askers(&engine.survey());
    let has_answered = engine.state().slurm.has_answered();
    let mut gap = has_answered.then(|| "no host that runs slurmd is left to ask".to_owned());
    for host in askers {
        match ask(engine, &host).await {
            Ok(answer) => {
                let news = news(&engine.state(), &answer);
                return news.into_iter().for_each(|event| engine.recorder.emit(event));
            }
            Err(why) => gap = Some(format!("on {host}: {why}")),
        }
    }
    if gap.is_some() && engine.state().slurm.gap != gap {
        engine.recorder.emit(Event::Slurm { gap, nodes: vec![], jobs: vec![], ended: vec![] });
    }
}
