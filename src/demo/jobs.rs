//! The jobs that come and go on the simulated fleet, as Slurm and `sharp_am` each see them.

use std::collections::HashSet;
use std::fmt::Write;

use super::scenario::Scenario;
use super::wiring::UNIT;
use super::world::World;
use crate::facts::fabric::topology::Node;
use crate::inventory::NodeSet;

/// Jobs repeat with this period in seconds, and each period begins with a lull.
const PERIOD: i64 = 60;
const LULL: i64 = 9;
/// Each job has a few hosts in each of its units.
const HOSTS_IN_A_UNIT: usize = 3;
const FIRST_SLURM_ID: u64 = 88_200;
const USERS: [&str; 3] = ["train", "infer", "evals"];

pub struct Job {
    pub id: u64,
    pub is_running: bool,
    /// In seconds.
    age: i64,
}

/// Those of this period that have begun.
pub fn begun(world: &World) -> Vec<Job> {
    let Some(started) = world.am_started.filter(|_| world.scenario != Scenario::MissingAn) else {
        return Vec::new();
    };
    let uptime = (world.now - started) / 1000;
    let is_reserved = |age: i64| Some(world.now - age * 1000) < world.reserved_until.get();
    let job = |start: i64| {
        let age = uptime % PERIOD - start;
        Job {
            id: (uptime / PERIOD * 20 + start / 3) as u64,
            is_running: age < 8 + start * 7 % 19 && !is_reserved(age),
            age,
        }
    };
    (LULL..=uptime % PERIOD).step_by(3).map(job).collect()
}

/// The simulated jobs make way for whoever asks whether hosts are idle, so that a test or an install
/// can always be tried.
pub fn make_way(world: &World) -> String {
    const RESERVED_MILLIS: i64 = 12_000;
    world.reserved_until.set(Some(world.now + RESERVED_MILLIS));
    String::new()
}

impl Job {
    /// Positions among the compute hosts.
    fn hosts(&self, world: &World) -> Vec<usize> {
        let id = self.id as usize;
        let size = world.compute.len();
        let units = size.div_ceil(UNIT);
        let first = id % (UNIT / HOSTS_IN_A_UNIT) * HOSTS_IN_A_UNIT;
        let own_units = (0..units.min(1 + id / 4 % 3)).map(|step| (id + step) % units);
        let all = own_units.flat_map(|unit| {
            (0..HOSTS_IN_A_UNIT).map(move |step| (unit * UNIT + first + step) % size)
        });
        all.filter(|&position| world.compute[position].dead.is_none()).collect()
    }

    /// Most take a low-latency tree, and two in three of those a streaming one too.
    pub fn tree_ids(&self) -> impl Iterator<Item = u64> {
        let count = match (self.id % 7, self.id % 3) {
            (6, _) => 0,
            (_, 0) => 1,
            _ => 2,
        };
        [self.id % 511, self.id % 511 + 512].into_iter().take(count)
    }

    /// The switches of its tree, with their depths.
    pub fn tree<'a>(&self, world: &'a World) -> Vec<(u32, &'a Node)> {
        world.wiring.tree_over(&self.hosts(world), self.id as usize)
    }
}

fn running(world: &World) -> impl Iterator<Item = Job> {
    begun(world).into_iter().filter(|job| job.is_running)
}

pub fn sinfo(world: &World) -> String {
    let allocated: HashSet<_> = running(world).flat_map(|job| job.hosts(world)).collect();
    let mut text = String::from("@@ nodes\n");
    for (position, machine) in world.compute.iter().enumerate() {
        let (state, reason) = match (&machine.drained, allocated.contains(&position)) {
            (Some(reason), _) => ("drained", reason.as_str()),
            _ if machine.dead.is_some() => ("down*", "Not responding"),
            (None, true) => ("allocated", "none"),
            (None, false) => ("idle", "none"),
        };
        let _ = writeln!(text, "{}|{state}|{reason}", machine.name);
    }
    text
}

pub fn squeue(world: &World) -> String {
    let mut text = String::from("@@ jobs\n");
    for job in running(world) {
        let machines = job.hosts(world).into_iter().map(|position| &world.compute[position]);
        let hosts: NodeSet =
            machines.filter(|each| each.drained.is_none()).map(|each| each.name.as_str()).collect();
        let user = USERS[job.id as usize % USERS.len()];
        let began = world.origin + world.now / 1000 - job.age;
        let _ = writeln!(text, "{}|{user}|{began}|{hosts}", FIRST_SLURM_ID + job.id);
    }
    text
}

/// Where a scenario has a bad cable, this job has died of it.
const FAILED_JOB: &str = "88100";

fn named(world: &World, id: &str) -> Option<(&'static str, Vec<usize>)> {
    if id == FAILED_JOB {
        let (host, _) = world.bad_cable?;
        return Some(("FAILED", (host.saturating_sub(2)..=host).collect()));
    }
    let job = begun(world).into_iter().find(|job| (FIRST_SLURM_ID + job.id).to_string() == id)?;
    Some((if job.is_running { "RUNNING" } else { "COMPLETED" }, job.hosts(world)))
}

pub fn scontrol(world: &World, id: &str) -> String {
    let Some((state, hosts)) = named(world, id) else { return "@@ sacct\n".into() };
    let hosts: NodeSet = hosts.iter().map(|&host| world.compute[host].name.as_str()).collect();
    format!("@@ scontrol\nJobState={state} NodeList={hosts}\n   StdOut=/jobs/{id}\n")
}

pub fn output(world: &World, file: &str) -> String {
    let (state, hosts) = named(world, file.trim_start_matches("/jobs/")).unwrap_or_default();
    let names: Vec<_> = hosts.iter().map(|&host| &world.compute[host].name).collect();
    let mut text = String::from("@@ log\n");
    text.extend(
        names.iter().map(|name| format!("{name}:70:70 [0] NCCL INFO Using network IBext_v8\n")),
    );
    if let Some((peer, others)) = names.split_last().filter(|_| state == "FAILED") {
        text.extend(others.iter().map(|name| {
            format!("{name}:70:91 [4] ib_plugin.c:1105 NCCL WARN NET/IB: Got completion from peer {peer}<40211> with status=12\n")
        }));
    }
    text
}
