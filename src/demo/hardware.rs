//! What a simulated host prints of its GPUs, its adapters and its kernel's log.

use super::world::{Machine, Scenario, World};

const DRIVER: &str = "580.95.05";
const HEALTHY_GPU: &str = "gpu/vbios_version=96.00.CF.00.01|gpu/persistence_mode=Enabled|gpu/gpu_recovery_action=None|\
     pci/replay_counter=0|reasons/hw_slowdown=Not Active|ecc_mode/current_ecc=Enabled|\
     remapped_rows/remapped_row_pending=No|remapped_rows/remapped_row_failure=No|\
     gpu_power_readings/current_power_limit=700.00 W|fabric/state=Completed|fabric/status=Success";

fn for_each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

pub fn gpus(world: &World, position: usize) -> String {
    let model = if world.scenario == Scenario::GibSkew { "H200" } else { "H100 80GB HBM3" };
    let bus = for_each(8, |index| format!("pci=0x030200 0000:1{index}:00.0"));
    let table = for_each(8, |index| format!("{index}, NVIDIA {model}, {DRIVER}, 16, 16, 0, 9.0"));
    let report = for_each(8, |index| {
        let shared = if index == 0 { HEALTHY_GPU } else { "" };
        format!("gpu=00000000:1{index}:00.0|gpu/serial=165{:010}|{shared}", position * 8 + index)
    });
    let links = for_each(8, |index| format!("GPU {index}:\n18 links up"));
    format!(
        "{bus}pci=0x068000 0000:07:00.0\nmodule=NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  \
         {DRIVER}\nfabricmanager=Fabric Manager version is : {DRIVER}\nstatus=0\n@@ nvidia-smi\n\
         {table}@@ report\n{report}whole\n@@ nvlink\n{links}status 0\n"
    )
}

pub fn adapters(world: &World, machine: &Machine) -> String {
    for_each(world.ports_of(machine).len(), |rail| {
        format!(
            "adapter=mlx5_{rail}|MT_1|32.0 GT/s|16|32.0 GT/s|16\ncounters=mlx5_{rail}:1|0|0|0|0|0|0"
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
