//! The cause of what a job's output shows, for the check `nccl.log` and for `explain`.

use std::collections::{BTreeMap, BTreeSet};

use crate::assets::{self, Signature};
use crate::base::text;
use crate::facts::logs::nccl::{NcclLog, SOCKETS};
use crate::facts::logs::sightings::{self, Sighting};
use crate::inventory::NodeSet;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Status, Verdict};

const RANKS_NAMED: usize = 12;

pub struct Diagnosis {
    /// The code of a fault is its root cause.
    pub verdict: Verdict,
    /// The hosts that printed the cause's lines.
    pub hosts: NodeSet,
    /// The other ends that those lines name.
    pub peers: Vec<String>,
    pub interface: Option<String>,
}

impl From<Verdict> for Diagnosis {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, hosts: NodeSet::default(), peers: Vec::new(), interface: None }
    }
}

impl Diagnosis {
    fn seen(verdict: Verdict, sighting: &Sighting) -> Self {
        Self {
            hosts: set(&sighting.hosts),
            peers: sighting.peers.keys().cloned().collect(),
            ..verdict.details(sighting.lines.clone()).into()
        }
    }

    /// It stands before the lines.
    fn tell(&mut self, words: impl IntoIterator<Item = String>) {
        self.verdict.details.splice(..0, words);
    }
}

fn set<'a>(names: impl IntoIterator<Item = &'a String>) -> NodeSet {
    names.into_iter().map(String::as_str).collect()
}

/// Versions that the same hosts name are of runs that follow one another.
fn version_skew(log: &NcclLog) -> Option<Diagnosis> {
    let is_skewed = |versions: &BTreeMap<String, BTreeSet<String>>| {
        versions.values().filter(|hosts| !hosts.is_empty()).collect::<BTreeSet<_>>().len() > 1
    };
    let libraries = [("NCCL", &log.nccl_versions), ("gIB", &log.gib_versions)];
    let (name, versions) = libraries.into_iter().find(|(_, versions)| is_skewed(versions))?;
    let listed = versions.keys().cloned().collect::<Vec<_>>().join(" and ");
    let usual = versions.values().max_by_key(|hosts| hosts.len());
    let verdict = fail("version_skew", format!("ranks run {name} {listed}"))
        .details(versions.iter().map(|(version, hosts)| format!("{version}: {}", set(hosts))))
        .advise("Install one version everywhere, and check which copy the job loads.");
    let others = versions.values().filter(|hosts| Some(*hosts) != usual);
    Some(Diagnosis { hosts: set(others.flatten()), ..verdict.into() })
}

pub fn hosts_of_silent_ranks(log: &NcclLog) -> NodeSet {
    set(log.silent_ranks().iter().filter_map(|rank| log.rank_hosts.get(rank)))
}

fn absentees(log: &NcclLog) -> Option<String> {
    let timed_out =
        text::count(Some(log.timed_out_ranks().len()).filter(|count| *count > 0)?, "rank");
    let silent: Vec<_> = log.silent_ranks().iter().map(usize::to_string).collect();
    let hosts = hosts_of_silent_ranks(log);
    let place = if hosts.is_empty() { String::new() } else { format!(", on {hosts}") };
    Some(match &silent[..] {
        [] => format!("{timed_out} timed out, and the log shows no other"),
        silent => format!(
            "{timed_out} timed out; these did not: {}{place}",
            text::some_of(silent, RANKS_NAMED)
        ),
    })
}

/// The other end that most of all errors name, with how many do, and how many name any.
pub fn likeliest_peer(log: &NcclLog) -> Option<(&str, usize, usize)> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (peer, count) in log.problems.iter().flat_map(|(_, sighting)| &sighting.peers) {
        *counts.entry(peer).or_default() += count;
    }
    let all = counts.values().sum();
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(peer, count)| (peer, count, all))
}

fn blamed_interface(log: &NcclLog, sighting: &Sighting) -> Option<String> {
    let found_none =
        |line: &String| line.contains("interface found") || line.contains("neither AF_INET");
    if sighting.lines.iter().any(found_none) {
        return log.named_interface.clone();
    }
    (log.chose_loopback && log.hosts().len() > 1).then(|| "lo".into())
}

fn of_problem(log: &NcclLog, signature: &'static Signature, sighting: &Sighting) -> Diagnosis {
    let is_invalid =
        |line: &String| line.contains("ibv_modify_qp") && line.contains("Invalid argument");
    let is_mixed = log.lists_both_layers && sighting.lines.iter().any(is_invalid);
    let signature =
        assets::get().cause("nccl", "mixed_devices").filter(|_| is_mixed).unwrap_or(signature);
    let mut diagnosis = Diagnosis::seen(sightings::verdict(signature), sighting);
    if signature.cause == "bad_interface" {
        diagnosis.interface = blamed_interface(log, sighting);
        diagnosis.tell(
            diagnosis.interface.clone().map(|name| format!("the interface to blame is {name}")),
        );
    }
    let peer = likeliest_peer(log).filter(|(.., all)| *all > 1);
    diagnosis
        .tell(peer.map(|(peer, count, all)| format!("{count} of {all} errors point at {peer}")));
    diagnosis.tell(absentees(log));
    let why = log.libsharp.problems.root().filter(|_| log.problems.has("sharp_fallback"));
    diagnosis
        .tell(why.map(|(why, _)| format!("SHARP did not start: {}. {}", why.summary, why.fix)));
    diagnosis
}

fn known_problem(log: &NcclLog, status: Status) -> Option<Diagnosis> {
    let (signature, sighting) = log.problems.iter().find(|(signature, _)| {
        let needs_a_network = signature.warning && signature.cause == "gdr_off";
        signature.warning == (status == Status::Warn) && !(needs_a_network && log.is_on_one_host())
    })?;
    Some(of_problem(log, signature, sighting))
}

/// It costs nothing where the whole job is on one host.
fn socket_fallback(log: &NcclLog) -> Option<Diagnosis> {
    let on_sockets = log.networks().into_iter().filter(|(_, network)| *network == SOCKETS);
    let hosts: NodeSet = on_sockets.map(|(host, _)| host).collect();
    if hosts.is_empty() || (log.is_on_one_host() && log.gib_versions.is_empty()) {
        return None;
    }
    let verdict = fail("socket_fallback", "NCCL fell back to TCP sockets")
        .advise("Check that NCCL_IB_DISABLE is not 1, and that the job sees /dev/infiniband, libibverbs and the network plugin.");
    Some(Diagnosis { hosts, ..verdict.into() })
}

fn strange_warning(log: &NcclLog) -> Option<Diagnosis> {
    log.strange.lines.first()?;
    let verdict = unknown("NCCL warns of something that is not recognised");
    Some(Diagnosis::seen(verdict, &log.strange))
}

fn unfinished_start(log: &NcclLog) -> Option<Diagnosis> {
    let waiting = log.ranks.iter().filter(|(_, rank)| rank.has_begun && !rank.is_ready);
    let hosts = Some(set(waiting.map(|((host, _), _)| host))).filter(|hosts| !hosts.is_empty())?;
    let arrived = format!("{} of {} ranks spoke", log.rank_hosts.len(), log.declared_ranks);
    let verdict = unknown("the log ends while NCCL is still starting")
        .details([arrived, format!("still waiting: {hosts}")])
        .advise("If it hung there, look at the job's hosts that are not in the log, and at NCCL_SOCKET_IFNAME.");
    Some(verdict.into())
}

fn network(log: &NcclLog) -> Verdict {
    let networks = log.networks();
    if networks.is_empty() && log.libsharp.largest_group > 1 && log.libsharp.cause().is_none() {
        return pass("it shows no fault, and SHARP made its groups");
    }
    let Some(network) = networks.values().next() else {
        return unknown("it shows no fault, but never says which network NCCL uses")
            .advise("Give the log from its start, of a run with NCCL_DEBUG=INFO.");
    };
    if networks.values().any(|other| other != network) {
        return fail("mixed_networks", "ranks use different networks");
    }
    if networks.len() < log.hosts().len() {
        return unknown("some hosts never say which network they use");
    }
    if !log.gib_versions.is_empty() && *network != "gIB" {
        return fail("gib_unused", format!("gIB was loaded, but NCCL uses {network}"));
    }
    if *network == SOCKETS {
        return pass("the job is on one host, and needs no network");
    }
    let sharp = if log.sharp_used() == Some(true) { ", with SHARP" } else { "" };
    pass(format!("NCCL uses {network}{sharp}"))
}

pub fn diagnose(log: &NcclLog) -> Diagnosis {
    version_skew(log)
        .or_else(|| known_problem(log, Status::Fail))
        .or_else(|| socket_fallback(log))
        .or_else(|| known_problem(log, Status::Warn))
        .or_else(|| unfinished_start(log))
        .or_else(|| strange_warning(log))
        .unwrap_or_else(|| network(log).into())
}
