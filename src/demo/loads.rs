//! What perftest, DCGM and a soak print on a simulated host, and what their traffic does.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use serde_json::json;

use super::faults::draw;
use super::world::{Machine, World};
use crate::facts::trial::Trial;
use crate::facts::{dcgm, perftest, soak};
use crate::remote::Request;

const HEALTHY_RATE: f64 = 391.5;
const NARROW_RATE: f64 = 214.0;
const SLOW_RATE: f64 = 281.0;
const ONE_LANE_RATE: f64 = 97.5;

/// A factor within 1% of one, which differs from run to run.
pub fn noise(world: &World, purpose: impl std::hash::Hash) -> f64 {
    0.99 + draw(world.seed, purpose, 2001) as f64 / 100_000.0
}

fn rail_number(spec: &str) -> Option<usize> {
    spec.strip_prefix("mlx5_")?.split(':').next()?.parse().ok()
}

/// A loopback uses no cable.
fn rate(world: &World, hosts: [usize; 2], rail: usize) -> f64 {
    let touches =
        |part: Option<(usize, usize)>| hosts.iter().any(|&host| part == Some((host, rail)));
    let has_cable = hosts[0] != hosts[1];
    let limits = [
        (touches(world.hardware.narrow_adapter), NARROW_RATE),
        (has_cable && touches(world.hardware.slow_rail), SLOW_RATE),
        (has_cable && touches(world.bad_cable), ONE_LANE_RATE),
    ];
    limits
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, limit)| *limit)
        .fold(HEALTHY_RATE, f64::min)
}

fn report(device: &str, gigabits: f64) -> String {
    let rule = "-".repeat(87);
    format!(
        "memory=gpu\n{rule}\n                    RDMA_Write BW Test\n Dual-port       : OFF\t\tDevice         : {device}\n{rule}\n \
         local address: LID 0x11 QPN 0x0051\n remote address: LID 0x12 QPN 0x0052\n{rule}\n \
         #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n \
         65536      {:.0}          0.00               {gigabits:.2} \t\t   {:.6}\n{rule}\n\nstatus=0\n",
        gigabits * 11_444.0,
        gigabits / 524.288
    )
}

/// Adaptive routing spreads a leaf's traffic over all its uplinks. Only a job on the whole fleet
/// leaves the leaf of a fleet that has one unit.
pub fn carry(world: &World, hosts: &[usize], rail: Option<usize>) {
    let Some([leaf, _]) = &world.hardware.dirty_uplink else { return };
    let rails = rail.map_or(0..world.wiring.hosts[0].rails.len(), |rail| rail..rail + 1);
    let leaves: HashSet<_> = rails
        .flat_map(|rail| hosts.iter().map(move |&host| world.wiring.leaf(host, rail).guid))
        .collect();
    if leaves.len() > 1 && leaves.contains(&leaf.guid.0) {
        world.uplink_errors.update(|errors| errors + 37);
    }
}

fn transfers(world: &World, trial: &Trial) -> Option<String> {
    let position = |name: &Arc<str>| world.machine(name)?.position;
    let hosts = [position(trial.runner()?)?, position(trial.receiver()?)?];
    let mut text = String::new();
    for transfer in &trial.transfers {
        let [own, _] = &transfer.rails;
        let rail = rail_number(own)?;
        carry(world, &hosts, Some(rail));
        let gigabits = rate(world, hosts, rail) * noise(world, (hosts, rail, &trial.kind));
        let _ = write!(text, "@@ {own}\n{}", report(&format!("mlx5_{rail}"), gigabits));
    }
    Some(text + "@@ end\n")
}

/// The first level runs only the software's test, which looks at the rows to be remapped.
fn diagnostic(world: &World, machine: &Machine, is_long: bool) -> (i32, String) {
    let hardware = &world.hardware;
    let tests = [
        ("Deployment", "software", hardware.unmapped_gpu, "had a row remapping pending"),
        ("Hardware", "memory", None, ""),
        ("Hardware", "diagnostic", None, ""),
        ("Integration", "pcie", None, ""),
        ("Stress", "targeted_power", hardware.hot_gpu, "was slowed down for heat"),
    ];
    let mut has_failed = false;
    let mut categories = Vec::new();
    for (category, name, faulty, words) in
        tests.into_iter().take(if is_long { tests.len() } else { 1 })
    {
        let results = (0..world.gpus_in_a_host()).map(|gpu| {
            if faulty.is_none() || faulty != machine.position.map(|host| (host, gpu)) {
                return json!({ "entity_group": "GPU", "entity_id": gpu, "status": "Pass" });
            }
            has_failed = true;
            let warning = json!({ "error_severity": 2, "warning": format!("GPU {gpu} {words}") });
            json!({ "entity_group": "GPU", "entity_id": gpu, "status": "Fail", "warnings": [warning] })
        });
        categories.push(json!({ "category": category, "tests": [{ "name": name, "results": Vec::from_iter(results) }] }));
    }
    let report = json!({ "DCGM Diagnostic": { "test_categories": categories }, "metadata": { "version": "4.4.1" } });
    (if has_failed { 226 } else { 0 }, format!("{report:#}\n"))
}

fn heat(world: &World, position: usize) -> String {
    let lines = (0..world.gpus_in_a_host()).map(|gpu| {
        let slowdown =
            if world.hardware.hot_gpu == Some((position, gpu)) { "Active" } else { "Not Active" };
        format!("clocks={gpu}, {slowdown}, Not Active\nheated={gpu} 0\n")
    });
    lines.collect()
}

pub fn answer(world: &mut World, host: &str, request: &Request) -> Option<(i32, String)> {
    let machine = world.machine(host)?;
    let trial = || serde_json::from_value::<Trial>(request.arguments.clone()).ok();
    let printed = match request.operation {
        perftest::SEND | perftest::SERVE | soak::SOAK if !world.has_tool(machine, "perftest") => {
            return Some((127, perftest::NOT_INSTALLED.into()));
        }
        dcgm::OPERATION | soak::SOAK
            if !world.has_tool(machine, "datacenter-gpu-manager-4-core") =>
        {
            return Some((127, dcgm::NOT_INSTALLED.into()));
        }
        perftest::SERVE | soak::END => String::new(),
        perftest::SEND => transfers(world, &trial()?)?,
        dcgm::OPERATION => return Some(diagnostic(world, machine, request.arguments != 1)),
        soak::SOAK => heat(world, machine.position?) + &transfers(world, &trial()?)?,
        _ => return None,
    };
    Some((0, printed))
}
