//! Explaining a Slurm job: what its output says, beside what its hosts and cables show now.

use std::sync::Arc;

use super::Engine;
use super::judge::judge;
use super::slurm::askers;
use crate::checks::{Survey, job_log};
use crate::explain::{self, Explanation};
use crate::facts::NEEDS_ROOT;
use crate::facts::job::{self, Job};
use crate::facts::logs::nccl::NcclLog;
use crate::inventory::{NodeSet, short_name};
use crate::model::Finding;
use crate::remote::{Reply, Request};

pub struct Report {
    pub id: String,
    pub job: Job,
    pub explanation: Explanation,
    /// The hosts that the output points at.
    pub suspects: NodeSet,
    /// What is wrong with the job's hosts and their cables now, the suspects' first.
    pub now: Vec<Finding>,
    /// The job's hosts that are not among the targets, by Slurm's names.
    pub unread: NodeSet,
}

/// Slurm, NCCL and the inventory may each name a host with or without its domain.
fn in_fleet(survey: &Survey, names: &NodeSet) -> NodeSet {
    let short: std::collections::HashSet<_> = names.iter().map(short_name).collect();
    survey.fleet.hosts.filter(|name| short.contains(&short_name(name)))
}

fn host_at(survey: &Survey, peer: &str) -> NodeSet {
    let owners = survey.hosts.iter().filter(|host| {
        let mut interfaces = host.ports().flat_map(|port| &port.interfaces);
        let reached_at =
            host.link.iter().flatten().any(|link| link.address.split(':').next() == Some(peer));
        reached_at || interfaces.any(|each| each.address.as_deref() == Some(peer))
    });
    in_fleet(survey, &NodeSet::one(peer)).union(&owners.map(|host| host.name.clone()).collect())
}

fn suspects(survey: &Survey, log: &NcclLog) -> NodeSet {
    let named = job_log::diagnose(log).hosts.union(&job_log::hosts_of_silent_ranks(log));
    let peer = job_log::likeliest_peer(log).map(|(peer, ..)| host_at(survey, peer));
    in_fleet(survey, &named).union(&peer.unwrap_or_default())
}

async fn ask(engine: &Engine, host: &Arc<str>, request: &Request) -> Reply {
    let mut reply = engine.gate.ask(host, request).await;
    if reply.stdout == NEEDS_ROOT {
        reply = engine.gate.ask(host, &request.clone().by_root()).await;
    }
    engine.recorder.evidence(host, request.operation, request, &reply);
    reply
}

/// Without a shared file system, only the job's first host has its output.
async fn output(
    engine: &Engine,
    asker: &Arc<str>,
    job: &Job,
    hosts: &NodeSet,
) -> Result<String, String> {
    let request = job::output_request(&job.files);
    for host in [asker].into_iter().chain(hosts.names().first()) {
        let reply = ask(engine, host, &request).await;
        if let Some(log) =
            reply.whole().and_then(job::output).map_err(|why| format!("on {host}: {why}"))?
        {
            return Ok(engine.recorder.masked(log));
        }
    }
    Err(match &job.files[..] {
        [] => "Slurm names no file for it".into(),
        files => format!("{} is not there", files.join(" or ")),
    })
}

/// The hosts must have been read.
pub async fn explain(engine: &Engine, id: &str) -> Result<Report, String> {
    job::check_id(id)?;
    let asker =
        askers(&engine.survey()).into_iter().next().ok_or("none of these hosts runs slurmd")?;
    let job = job::parse(id, ask(engine, &asker, &job::request(id)).await.whole()?)?;
    let hosts = in_fleet(&engine.survey(), &job.hosts);
    let log = output(engine, &asker, &job, &hosts).await.map(|text| NcclLog::read(&text));
    let suspects = log.as_ref().map(|log| suspects(&engine.survey(), log)).unwrap_or_default();
    judge(engine);
    let state = engine.state();
    let faults = state.findings.iter().filter(|finding| finding.needs_attention());
    let mut now: Vec<_> = faults
        .map(|finding| finding.narrowed(&hosts))
        .filter(|own| !own.hosts.is_empty())
        .collect();
    now.sort_by_key(|finding| {
        (finding.hosts.intersection(&suspects).is_empty(), std::cmp::Reverse(finding.status))
    });
    let read: Vec<_> = hosts.iter().map(short_name).collect();
    let unread = job.hosts.filter(|name| !read.contains(&short_name(name)));
    Ok(Report { id: id.into(), explanation: explain::job(&job, log), job, suspects, now, unread })
}
