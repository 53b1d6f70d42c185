//! What the fabric's tools print.

use std::fmt::Write;

use super::jobs;
use super::scenario::Scenario;
use super::world::World;
use crate::facts::fabric::discovery::AGGREGATION_NODE;
use crate::facts::fabric::topology::{Kind, Node};
use crate::facts::hello::Test;
use crate::remote::Request;

/// An aggregation node's GUID is its switch's plus this.
const AGGREGATION: u64 = 8;
/// Above any port that a cable uses.
const AGGREGATION_PORT: u16 = u16::MAX;

fn is_old(world: &World, switch: &Node) -> bool {
    world.scenario == Scenario::MissingAn && switch.guid == world.unlucky_leaf().guid
}

fn has_aggregation_node(world: &World, switch: &Node) -> bool {
    world.shows_aggregation_nodes() && !is_old(world, switch)
}

fn label(node: &Node) -> String {
    format!("\"{}-{:016x}\"", if node.kind == Kind::Switch { 'S' } else { 'H' }, node.guid)
}

/// The wiring, with the aggregation nodes and the bad cable that the scenario calls for.
fn topology(world: &World) -> String {
    let topology = &world.wiring.topology;
    let mut text = String::new();
    for node in topology.nodes.iter().filter(|node| node.kind != Kind::AggregationNode) {
        let kind = match node.kind {
            Kind::Switch => "Switch",
            Kind::Router => "Rt",
            _ => "Ca",
        };
        let own = label(node);
        let ports = node.links.len();
        let _ = writeln!(
            text,
            "\ndevid={:#x}\n{kind}\t{ports} {own}\t# \"{}\" lid {}",
            node.model, node.name, node.lid
        );
        for link in &node.links {
            let peer = &topology.nodes[link.peer];
            if peer.kind == Kind::AggregationNode {
                continue;
            }
            let is_bad =
                world.bad_port().is_some_and(|bad| bad == link.peer_guid || bad == node.guid);
            let speed =
                if is_bad { link.speed.replace("4x", "1x") } else { link.speed.to_string() };
            let far = format!("{}[{}]({:x})", label(peer), link.peer_port, link.peer_guid);
            let _ = writeln!(
                text,
                "[{}]\t{far}\t# \"{}\" lid {} {speed}",
                link.port, peer.name, link.peer_lid
            );
        }
        if node.kind == Kind::Switch && has_aggregation_node(world, node) {
            let inner = format!("\"H-{:016x}\"", node.guid + AGGREGATION);
            let _ =
                writeln!(text, "[{AGGREGATION_PORT}]\t{inner}[1]\n\ndevid={AGGREGATION_NODE:#x}");
            let _ = writeln!(
                text,
                "Ca\t1 {inner}\t# \"Aggregation Node\"\n[1]\t{own}[{AGGREGATION_PORT}]"
            );
        }
    }
    text
}

fn diagnosis(world: &World) -> String {
    let wiring = &world.wiring;
    let switches: Vec<_> = wiring.topology.of_kind(Kind::Switch).collect();
    let nodes = switches.iter().filter(|switch| has_aggregation_node(world, switch)).count();
    let adapters = wiring.topology.of_kind(Kind::Adapter).count();
    let master = match (world.switch_sm, world.is_sm_running) {
        (true, _) => {
            format!(
                "Port=0 LID=1 GUID={:#018x} devid=54002 Priority:15 Node_Type=SW",
                wiring.top_switch().guid
            )
        }
        (_, true) => format!(
            "Port=1 LID=1 GUID={:#018x} devid=4129 Priority:14 Node_Type=CA",
            wiring.manager
        ),
        _ => "No Master SM".into(),
    };
    let mut text = format!(
        "@@ report\nFabric Summary\n\nTotal Nodes             : {}\nIB Switches             : \
         {}\nIB Channel Adapters     : {adapters}\nIB Aggregation Nodes    : {nodes}\nIB \
         Routers              : 0\n\nMaster SM: {master}\n\nSummary\n-I- \
         Stage                     Warnings   Errors     Comment\n-I- Discovery                 \
         0          0\n-I- Speed / Width checks      0          {}\n-I- \
         SHARP                     0          0\n@@ trees\n",
        switches.len() + adapters + nodes,
        switches.len(),
        u8::from(world.bad_cable.is_some())
    );

    let begun = jobs::begun(world);
    let running = begun.iter().filter(|job| job.is_running);
    for (job, id) in running.flat_map(|job| job.tree_ids().map(move |id| (job, id))) {
        let _ = writeln!(text, "TreeID:{id}, Max Radix:4");
        for (depth, switch) in job.tree(world) {
            let node =
                format!("lid:{}, port guid:{:#018x}", switch.lid + 1, switch.guid + AGGREGATION);
            let _ = writeln!(
                text,
                "({depth}), AN:Mellanox Technologies Aggregation Node, {node}, Child index:0"
            );
        }
    }
    text += "@@ database\nSTART_NODES_INFO\n\
             NodeGUID,FWInfo_Extended_Major,FWInfo_Extended_Minor,FWInfo_Extended_SubMinor\n";
    text.extend(switches.iter().map(|switch| {
        format!(
            "{:#018x},0x1f,{}\n",
            switch.guid,
            if is_old(world, switch) { "0x7da,0x4d2" } else { "0x7e0,0x806" }
        )
    }));
    text + "END_NODES_INFO\n@@ end\n"
}

fn hello(world: &World, host: &str, test: &Test) -> Option<(i32, String)> {
    let machine = world.machine(host)?;
    let prefix = format!("[{host}:0:{} - context.c:751] INFO", 4000 + world.now.rem_euclid(9000));
    if world.am_started.is_none() || world.switch_sm || machine.is_ipoib_down {
        return Some((
            245,
            format!(
                "[{host}:0:1 unique id 1] ERROR unable to connect to AM\nsharp_coll_init \
                 failed: Cannot create SHARP job\n"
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
            "{prefix} job (ID: {}) resource request\n{prefix} tree_type:LLT tree_idx:0 \
             treeID:{id} caps:0x66 quota:(osts:167)\n{streaming}{prefix} [group#:0] rail_idx:0 \
             mlid:c{:03x}\nTest Passed.\n",
            world.now.abs() + 7000,
            id + 4
        ),
    ))
}

fn am_log(world: &World) -> String {
    let mut text = String::from("@@ log\n");
    for begun in jobs::begun(world) {
        let job = begun.id;
        let prefix = format!(
            "[JOBS   ][3377][info ] - job_id_external: {} reservation_key:  job_id_sharp: {job}",
            job * 7919
        );
        let _ = writeln!(text, "{prefix}, priority: 0 rails number: 1");
        text.extend(begun.tree_ids().map(|id| {
            format!(
                "{prefix} - Allocated quota {{ q:2, ud:1024 o:{} g:23 }} tree_id: {id}\n",
                23 + job % 4 * 24
            )
        }));
    }
    let has_died = world.is_sharp_on && world.engine == "minhop";
    text + if has_died {
        "[GENERAL][3377][error] - failed to set topology type according to routing engine \
         minhop. Exiting.\n@@ end\n"
    } else {
        "@@ end\n"
    }
}

pub fn answer(world: &World, host: &str, request: &Request) -> Option<(i32, String)> {
    let top = || world.wiring.top_switch();
    let master = if world.switch_sm {
        Some(top().guid)
    } else {
        world.is_sm_running.then_some(world.wiring.manager)
    };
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
                    "@@ sminfo\nsminfo: sm lid 1 sm guid {guid:#x}, activity count 9 priority \
                     15 state 3 SMINFO_MASTER\n@@ services\n{record}\n@@ end\n"
                )
            }
            None => "@@ sminfo\nsminfo: iberror: failed: query\n@@ end\n".into(),
        },
        "ibqueryerrors" => {
            let errors = |guid| {
                format!(
                    "   GUID {guid:#x} port 1: [SymbolErrorCounter == {}]\n",
                    900 + world.now / 100
                )
            };
            let under_load =
                world.hardware.dirty_uplink.iter().filter(|_| world.uplink_errors.get() > 0).map(
                    |[leaf, _]| {
                        let count = world.uplink_errors.get();
                        format!(
                            "   GUID {:#x} port {}: [SymbolErrorCounter == {count}]\n",
                            leaf.guid.0, leaf.port
                        )
                    },
                );
            world.bad_port().map(errors).into_iter().chain(under_load).collect::<String>()
                + "## Summary: all ports checked\n"
        }
        "opensm.log" if world.engine.is_empty() => "@@ log\n@@ end\n".into(),
        "opensm.log" => {
            let reason = if world.engine == "minhop" {
                "0x01 -> ftree: cannot build lid matrices.\n"
            } else {
                ""
            };
            format!(
                "@@ log\n0x03 -> OpenSM 5.25.1.MLNX20251030\n0x80 -> Entering MASTER state\n\
                 {reason}0x02 -> osm_ucast_mgr_process: {} tables configured on all switches\n@@ \
                 end\n",
                world.engine
            )
        }
        "sharp_am.log" => am_log(world),
        "switch" if host == top().name => {
            if world.switch_sm { "enable\n" } else { "disable\n" }.into()
        }
        "sharp_hello" => {
            return hello(world, host, &serde_json::from_value(request.arguments.clone()).ok()?);
        }
        "sharp_coll_test" | "sharp_benchmark" if world.am_started.is_none() => {
            return Some((245, "sharp_coll_init failed: Cannot create SHARP job\n".into()));
        }
        "sharp_benchmark" => "w/ SHARP\nw/o SHARP\n".into(),
        "sharp_coll_test" => {
            let is_bad = world.bad_cable.is_some_and(|(position, rail)| {
                world.compute[position].name == host
                    && request.arguments["rail"] == format!("mlx5_{rail}:1")
            });
            format!(
                "#size(bytes)  Avg lat(us)  Min lat(us)  Max lat(us)  Avg BW(Gb/s)  iters\n\
                 33554432  705.1  703.0  709.9  {:.1}  100\n",
                (if is_bad { 95.2 } else { 380.7 })
                    * super::loads::noise(world, (host, request.arguments["rail"].as_str()))
            )
        }
        _ => return None,
    };
    Some((0, printed))
}
