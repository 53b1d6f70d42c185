//! What the fabric's tools print: a rail-optimised fat tree of Quantum-2 switches, with SHARP jobs that come and go.

use std::fmt::Write;

use super::world::{RAILS, SWITCH, Scenario, UNIT, World};
use crate::facts::hello::Test;
use crate::remote::Request;

const LEAVES: u64 = 0x0200_0000_b000_0000;
const SPINES: u64 = 0x0200_0000_c000_0000;
/// An aggregation node's GUID is its switch's plus this.
const AGGREGATION: u64 = 8;
/// Jobs repeat with this period in seconds, and each period begins with a lull.
const PERIOD: i64 = 60;
const LULL: i64 = 9;

pub fn adapter_guid(position: Option<usize>, rail: usize) -> u64 {
    0x0200_0000_a000_0000 + position.map_or(0, |position| ((position + 1) * RAILS + rail) as u64 * 16)
}

struct Switch {
    guid: u64,
    name: String,
    has_aggregation_node: bool,
    is_old: bool,
}

fn lid(guid: u64) -> u64 {
    guid / 8 % 49_000 + 1
}

fn spine_count(world: &World) -> usize {
    (world.compute.len().div_ceil(UNIT) * 4).min(16)
}

fn switches(world: &World) -> Vec<Switch> {
    let switch = |base: u64, word: &str, index: usize| {
        let is_old = world.scenario == Scenario::MissingAn && base == LEAVES && index == 2;
        Switch {
            guid: base + index as u64 * 16,
            name: format!("{word}{:02}", index + 1),
            has_aggregation_node: world.shows_aggregation_nodes() && !is_old,
            is_old,
        }
    };
    let leaves = (0..world.compute.len().div_ceil(UNIT) * RAILS).map(|index| switch(LEAVES, "leaf", index));
    leaves.chain((0..spine_count(world)).map(|index| switch(SPINES, "spine", index))).collect()
}

fn topology(world: &World) -> String {
    let (switches, mut text, mut adapters) = (switches(world), String::new(), String::new());
    let (leaves, spines) = switches.split_at(switches.len() - spine_count(world));
    for (index, switch) in switches.iter().enumerate() {
        let (guid, description) = (switch.guid, format!("MF0;{}:MQM9700/U1", switch.name));
        let _ = writeln!(
            text,
            "\nvendid=0x2c9\ndevid=0xd2f2\nSwitch\t65 \"S-{guid:016x}\"\t\t# \"{description}\" enhanced port 0 lid {} lmc 0",
            lid(guid)
        );
        let mut attach = |port: usize, peer: u64, model: u32, name: &str, speed: &str| {
            let _ =
                writeln!(text, "[{port}]\t\"H-{peer:016x}\"[1]({peer:x}) \t\t# \"{name}\" lid {} {speed}", lid(peer));
            let _ = writeln!(
                adapters,
                "\ndevid={model:#x}\nCa\t1 \"H-{peer:016x}\"\t\t# \"{name}\"\n[1]({peer:x}) \t\"S-{guid:016x}\"[{port}]\t\t# lid {} lmc 0 \"{description}\" lid {} {speed}",
                lid(peer),
                lid(guid)
            );
        };
        let (rail, below) = (
            index % RAILS,
            world.compute.iter().skip(index / RAILS * UNIT).take(if index < leaves.len() { UNIT } else { 0 }),
        );
        for (port, machine) in below.enumerate() {
            let speed =
                if world.bad_cable == machine.position.map(|position| (position, rail)) { "1xNDR" } else { "4xNDR" };
            attach(
                port + 1,
                adapter_guid(machine.position, rail),
                0x1021,
                &format!("{} mlx5_{rail}", machine.name),
                speed,
            );
        }
        if index == 0 {
            attach(64, adapter_guid(None, 0), 0x1021, "ufm1 mlx5_0", "4xNDR");
        }
        if switch.has_aggregation_node {
            attach(
                if index < leaves.len() { 65 } else { leaves.len().max(64) + 1 },
                guid + AGGREGATION,
                0xcf09,
                "Mellanox Technologies Aggregation Node",
                "4xNDR",
            );
        }
        for (other, peer) in if index < leaves.len() { spines } else { leaves }.iter().enumerate() {
            let (port, far) =
                if index < leaves.len() { (33 + other, index + 1) } else { (other + 1, 33 + index - leaves.len()) };
            let _ = writeln!(
                text,
                "[{port}]\t\"S-{:016x}\"[{far}]\t\t# \"MF0;{}:MQM9700/U1\" lid {} 4xNDR",
                peer.guid,
                peer.name,
                lid(peer.guid)
            );
        }
    }
    text + &adapters
}

/// The jobs of this period that have begun, and whether each is still running.
fn jobs(world: &World) -> Vec<(u64, bool)> {
    let Some(age) =
        world.am_started.filter(|_| world.scenario != Scenario::MissingAn).map(|started| (world.now - started) / 1000)
    else {
        return Vec::new();
    };
    let begun = (LULL..=age % PERIOD).step_by(3);
    begun.map(|start| ((age / PERIOD * 20 + start / 3) as u64, age % PERIOD < start + 8 + start * 7 % 19)).collect()
}

/// A job takes a low-latency tree, and two in three a streaming one too.
fn tree_ids(job: u64) -> impl Iterator<Item = u64> {
    [job % 511, job % 511 + 512].into_iter().take(if job.is_multiple_of(3) { 1 } else { 2 })
}

fn diagnosis(world: &World) -> String {
    let switches = switches(world);
    let (nodes, adapters) =
        (switches.iter().filter(|switch| switch.has_aggregation_node).count(), world.compute.len() * RAILS + 1);
    let master = match (world.switch_sm, world.is_sm_running) {
        (true, _) => format!("Port=0 LID=1 GUID={SPINES:#018x} devid=54002 Priority:15 Node_Type=SW"),
        (_, true) => format!("Port=1 LID=1 GUID={:#018x} devid=4129 Priority:14 Node_Type=CA", adapter_guid(None, 0)),
        _ => "No Master SM".into(),
    };
    let mut text = format!(
        "@@ report\nFabric Summary\n\nTotal Nodes             : {}\nIB Switches             : {}\nIB Channel Adapters     : {adapters}\nIB Aggregation Nodes    : {nodes}\nIB Routers              : 0\n\n\
         Master SM: {master}\n\nSummary\n-I- Stage                     Warnings   Errors     Comment\n-I- Discovery                 0          0\n\
         -I- Speed / Width checks      0          {}\n-I- SHARP                     0          0\n@@ trees\n",
        switches.len() + adapters + nodes,
        switches.len(),
        u8::from(world.bad_cable.is_some())
    );
    let units = world.compute.len().div_ceil(UNIT) as u64;
    for (job, id) in jobs(world)
        .into_iter()
        .filter(|(_, is_running)| *is_running)
        .flat_map(|(job, _)| tree_ids(job).map(move |id| (job, id)))
    {
        let leaves =
            (0..units.min(2 + job % 3)).map(|unit| (1, LEAVES + ((job + unit) % units * RAILS as u64 + job % 8) * 16));
        let _ = writeln!(text, "TreeID:{id}, Max Radix:4");
        for (depth, guid) in [(0, SPINES + job % spine_count(world) as u64 * 16)].into_iter().chain(leaves) {
            let _ = writeln!(
                text,
                "({depth}), AN:Mellanox Technologies Aggregation Node, lid:{}, port guid:{:#018x}, Child index:0",
                lid(guid + AGGREGATION),
                guid + AGGREGATION
            );
        }
    }
    text += "@@ database\nSTART_NODES_INFO\nNodeGUID,FWInfo_Extended_Major,FWInfo_Extended_Minor,FWInfo_Extended_SubMinor\n";
    text.extend(switches.iter().map(|switch| {
        format!("{:#018x},0x1f,{}\n", switch.guid, if switch.is_old { "0x7da,0x4d2" } else { "0x7e0,0x806" })
    }));
    text + "END_NODES_INFO\n@@ end\n"
}

fn hello(world: &World, host: &str, test: &Test) -> Option<(i32, String)> {
    let (machine, prefix) =
        (world.machine(host)?, format!("[{host}:0:{} - context.c:751] INFO", 4000 + world.now.rem_euclid(9000)));
    if world.am_started.is_none() || world.switch_sm || machine.is_ipoib_down {
        return Some((
            245,
            format!(
                "[{host}:0:1 unique id 1] ERROR unable to connect to AM\nsharp_coll_init failed: Cannot create SHARP job\n"
            ),
        ));
    }
    let id = machine.position? % 511;
    let streaming = if test.streaming {
        format!("{prefix} tree_type:SAT tree_idx:1 treeID:{} caps:0x76\n", id + 512)
    } else {
        String::new()
    };
    Some((
        0,
        format!(
            "{prefix} job (ID: {}) resource request\n{prefix} tree_type:LLT tree_idx:0 treeID:{id} caps:0x66 quota:(osts:167)\n{streaming}{prefix} [group#:0] rail_idx:0 mlid:c{:03x}\nTest Passed.\n",
            world.now.abs() + 7000,
            id + 4
        ),
    ))
}

fn am_log(world: &World) -> String {
    let mut text = String::from("@@ log\n");
    for (job, _) in jobs(world) {
        let prefix =
            format!("[JOBS   ][3377][info ] - job_id_external: {} reservation_key:  job_id_sharp: {job}", job * 7919);
        let _ = writeln!(text, "{prefix}, priority: 0 rails number: 1");
        text.extend(tree_ids(job).map(|id| {
            format!("{prefix} - Allocated quota {{ q:2, ud:1024 o:{} g:23 }} tree_id: {id}\n", 23 + job % 4 * 24)
        }));
    }
    let has_died = world.is_sharp_on && world.engine == "minhop";
    text + if has_died {
        "[GENERAL][3377][error] - failed to set topology type according to routing engine minhop. Exiting.\n@@ end\n"
    } else {
        "@@ end\n"
    }
}

pub fn answer(world: &World, host: &str, request: &Request) -> Option<(i32, String)> {
    let master = if world.switch_sm { Some(SPINES) } else { world.is_sm_running.then(|| adapter_guid(None, 0)) };
    let printed = match request.operation {
        "ibnetdiscover" => topology(world),
        "ibdiagnet" => diagnosis(world),
        "sminfo" => match master {
            Some(guid) => {
                let record = world
                    .am_started
                    .filter(|_| !world.switch_sm)
                    .map_or("", |_| "ServiceName.............SHArP.AggregationManager");
                format!(
                    "@@ sminfo\nsminfo: sm lid 1 sm guid {guid:#x}, activity count 9 priority 15 state 3 SMINFO_MASTER\n@@ services\n{record}\n@@ end\n"
                )
            }
            None => "@@ sminfo\nsminfo: iberror: failed: query\n@@ end\n".into(),
        },
        "ibqueryerrors" => {
            let errors = |(position, rail)| {
                format!(
                    "   GUID {:#x} port 1: [SymbolErrorCounter == {}]\n",
                    adapter_guid(Some(position), rail),
                    900 + world.now / 100
                )
            };
            world.bad_cable.map(errors).unwrap_or_default() + "## Summary: all ports checked\n"
        }
        "opensm.log" if world.engine.is_empty() => "@@ log\n@@ end\n".into(),
        "opensm.log" => {
            let reason = if world.engine == "minhop" { "0x01 -> ftree: cannot build lid matrices.\n" } else { "" };
            format!(
                "@@ log\n0x03 -> OpenSM 5.25.1.MLNX20251030\n0x80 -> Entering MASTER state\n{reason}0x02 -> osm_ucast_mgr_process: {} tables configured on all switches\n@@ end\n",
                world.engine
            )
        }
        "sharp_am.log" => am_log(world),
        "switch" if host == SWITCH => if world.switch_sm { "enable\n" } else { "disable\n" }.into(),
        "sharp_hello" => return hello(world, host, &serde_json::from_value(request.arguments.clone()).ok()?),
        "sharp_coll_test" | "sharp_benchmark" if world.am_started.is_none() => {
            return Some((245, "sharp_coll_init failed: Cannot create SHARP job\n".into()));
        }
        "sharp_benchmark" => "w/ SHARP\nw/o SHARP\n".into(),
        "sharp_coll_test" => {
            let is_bad = world.bad_cable.is_some_and(|(position, rail)| {
                world.compute[position].name == host && request.arguments["rail"] == format!("mlx5_{rail}:1")
            });
            format!(
                "#size(bytes)  Avg lat(us)  Min lat(us)  Max lat(us)  Avg BW(Gb/s)  iters\n33554432  705.1  703.0  709.9  {}  100\n",
                if is_bad { 95.2 } else { 380.7 }
            )
        }
        _ => return None,
    };
    Some((0, printed))
}
