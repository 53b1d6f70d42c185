//! The names of all that a scenario has planted, for comparing with the culprits.

use std::sync::Arc;

use super::faults::{cable, cable_of};
use super::scenario::Scenario;
use super::wiring::MANAGER;
use super::world::{Machine, World};
use crate::model::Subject;

fn of_hosts(world: &World, machine: &Machine) -> Option<Subject> {
    let lacks_sharp =
        world.scenario != Scenario::GibSkew && !machine.packages.contains_key("sharp");
    let has_other_gib = machine.packages.get("nccl-gib").is_some_and(|version| version == "1.1.0");
    let is_outside =
        world.hardware.outside_its_domain.is_some_and(|host| Some(host) == machine.position);
    let is_faulty = machine.dead.is_some()
        || machine.has_old_kernel
        || machine.is_ipoib_down
        || lacks_sharp
        || has_other_gib
        || is_outside;
    is_faulty.then(|| Subject::Host(machine.name.as_str().into()))
}

pub fn planted(world: &World) -> Vec<Subject> {
    let hardware = &world.hardware;
    let name = |host: usize| Arc::from(world.compute[host].name.as_str());
    let rails = [hardware.narrow_adapter, hardware.slow_rail].into_iter().flatten();
    let gpus = [hardware.unmapped_gpu, hardware.hot_gpu].into_iter().flatten();
    let mut faults = hardware.miscabled.clone();
    faults.extend(rails.map(|(host, rail)| Subject::Rail {
        host: name(host),
        port: format!("mlx5_{rail}").into(),
    }));
    faults.extend(gpus.map(|(host, gpu)| Subject::Gpu { host: name(host), index: gpu as u32 }));
    faults.extend(hardware.dirty_uplink.clone().map(cable));
    faults.extend(world.bad_cable.and_then(|part| cable_of(&world.wiring, part)));
    faults.extend(world.compute.iter().filter_map(|machine| of_hosts(world, machine)));
    if world.scenario == Scenario::MissingAn {
        faults.push(world.unlucky_leaf().as_switch());
    }
    if world.ufm.is_some() && world.am_started.is_none() {
        faults.push(Subject::Subnet { host: MANAGER.into(), port: None });
    }
    faults
}
