//! What a simulated host prints of its GPUs, its adapters and its kernel's log.

use super::scenario::Scenario;
use super::wiring::TRAYS;
use super::world::{Machine, World};

const DRIVER: &str = "580.95.05";
const HEALTHY_GPU: &str = "gpu/vbios_version=96.00.CF.00.01|gpu/persistence_mode=Enabled|gpu/gpu_recovery_action=None|\
     pci/replay_counter=0|reasons/hw_slowdown=Not Active|ecc_mode/current_ecc=Enabled|\
     remapped_rows/remapped_row_failure=No|\
     gpu_power_readings/current_power_limit=700.00 W|fabric/state=Completed|fabric/status=Success";

fn for_each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// The digest gives only what differs from the GPU before.
fn report(world: &World, position: usize, index: usize) -> String {
    let mut line = format!("gpu=00000000:1{index}:00.0|gpu/serial=165{:010}", position * 8 + index);
    if index == 0 {
        line += &format!("|{HEALTHY_GPU}");
    }
    if world.scenario == Scenario::Nvl72 && index == 0 {
        let rack = position / TRAYS + 1;
        let clique = if world.hardware.outside_its_domain == Some(position) { 7 } else { 32766 };
        line += &format!(
            "|fabric/clusterUuid=0a000000-0000-0000-0000-{rack:012}|fabric/cliqueId={clique}\
             |platformInfo/chassis_serial_number=182{rack:010}"
        );
    }
    let is_pending = world.hardware.unmapped_gpu == Some((position, index));
    line + if is_pending {
        "|remapped_rows/remapped_row_pending=Yes"
    } else {
        "|remapped_rows/remapped_row_pending=No"
    }
}

pub fn gpus(world: &World, machine: &Machine, position: usize) -> String {
    let (model, compute) = match world.scenario {
        Scenario::GibSkew => ("H200", "9.0"),
        Scenario::Nvl72 => ("GB200", "10.0"),
        _ => ("H100 80GB HBM3", "9.0"),
    };
    let count = world.gpus_in_a_host();
    let mut bus = for_each(count, |index| format!("pci=0x030200 0000:1{index}:00.0"));
    let has_nvswitch = world.scenario != Scenario::Nvl72;
    if has_nvswitch {
        bus += "pci=0x068000 0000:07:00.0\n";
    }
    if !world.has_started(machine, "nvidia-open") {
        return bus;
    }
    if has_nvswitch && world.has_tool(machine, "nvidia-fabricmanager") {
        bus += &format!("fabricmanager=Fabric Manager version is : {DRIVER}\n");
    }
    let table =
        for_each(count, |index| format!("{index}, NVIDIA {model}, {DRIVER}, 16, 16, 0, {compute}"));
    let report = for_each(count, |index| report(world, position, index));
    let links = for_each(count, |index| format!("GPU {index}:\n18 links up"));
    format!(
        "{bus}module=NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {DRIVER}\nstatus=0\n\
         @@ nvidia-smi\n{table}@@ report\n{report}whole\n@@ nvlink\n{links}status 0\n"
    )
}

pub fn adapters(world: &World, machine: &Machine) -> String {
    for_each(world.ports_of(machine).len(), |rail| {
        let is_narrow = machine
            .position
            .is_some_and(|host| world.hardware.narrow_adapter == Some((host, rail)));
        let lanes = if is_narrow { 8 } else { 16 };
        format!(
            "adapter=mlx5_{rail}|MT_1|32.0 GT/s|{lanes}|32.0 GT/s|16\ncounters=mlx5_{rail}:1|0|0|0|0|0|0"
        )
    })
}

pub fn optics(world: &World, machine: &Machine) -> String {
    let ports = world.ports_of(machine);
    let links = for_each(ports.len(), |rail| {
        let is_bad = world.bad_port() == Some(ports[rail]);
        let light =
            if is_bad { "\nRx Power Current [dBm] : 1.9,-6.4,2.0,1.8 [-9.9..7.0]" } else { "" };
        format!(
            "@@ mlx5_{rail}\nState : Active{light}\nVendor Serial Number : MT{:08X}\nExit : 0",
            ports[rail] as u32
        )
    });
    format!("tool=mlxlink\n{links}")
}

pub const KERNEL_LOG: &str = "@@ lines\nsource journalctl 0 2914\nLinux version\n";
