//! GPUs, their driver, and what goes with it.

use super::{Context, Fact, Sections, capture, probe};
use crate::base::{re, text};
use crate::remote::Request;

/// Sets `$smi` to the command that runs `nvidia-smi`, if there is one. Kubernetes nodes keep it off
/// the path: GKE in a folder of its own, and the GPU Operator in its driver container's root.
pub const FIND_SMI: &str = r#"smi= gke=/home/kubernetes/bin/nvidia operator=/run/nvidia/driver
if has nvidia-smi; then smi=nvidia-smi
elif [ -x $gke/bin/nvidia-smi ]; then smi="env LD_LIBRARY_PATH=$gke/lib64 $gke/bin/nvidia-smi"
elif [ ! -x $operator/usr/bin/nvidia-smi ]; then :
elif [ "$(id -u)" = 0 ]; then smi="chroot $operator nvidia-smi"
else smi="env LD_LIBRARY_PATH=$operator/usr/lib/$(uname -m)-linux-gnu:$operator/usr/lib64 $operator/usr/bin/nvidia-smi"; fi"#;

/// What stands in a cell that could not be read. `[N/A]` and `[Not Supported]` are no errors.
const ERRORS: [&str; 3] = ["[Unknown Error]", "[GPU is lost]", "ERR!"];

/// The repair of a GPU's memory by spare rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remapping {
    Settled,
    Pending,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    /// What the driver asks for, such as a reset.
    pub recovery: Option<String>,
    pub remapping: Option<Remapping>,
    /// Its state and status on the NVLink fabric, where it has one.
    pub fabric: Option<(String, String)>,
    pub index: u32,
    pub name: String,
    pub width: Option<u32>,
    pub max_width: Option<u32>,
    pub uncorrected: Option<u64>,
    pub compute: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpus {
    pub gpus: Vec<Gpu>,
    /// What `nvidia-smi` said instead of, or beside, its table.
    pub complaint: Option<String>,
    pub on_bus: usize,
    pub has_nvswitch: bool,
    pub driver: Option<String>,
    pub is_open_driver: bool,
    pub peermem_loaded: bool,
    pub peermem_available: bool,
    pub fabric_manager: Option<String>,
}

impl Gpus {
    pub fn request(context: Context) -> Option<Request> {
        // One field that the driver does not know fails the whole query, and R470 has no
        // compute_cap.
        let script = r#"
            for d in /sys/bus/pci/devices/*; do get "$d/vendor"; [ "$x" = 0x10de ] && get "$d/class" && echo "pci=$x"; done
            get /proc/driver/nvidia/version; echo "module=$x"
            [ -e /sys/module/nvidia_peermem ] || [ -e /sys/kernel/mm/memory_peers/nv_mem ] && echo peermem=loaded
            [ -n "$smi" ] || { echo '@@ end'; exit; }
            has modinfo && modinfo nvidia-peermem >/dev/null 2>&1 && echo peermem=available
            has nv-fabricmanager && echo "fabricmanager=$(t 5 nv-fabricmanager --version 2>&1)"
            q() { t 20 $smi --format=csv,noheader,nounits "$1" 2>&1; }
            basics=--query-gpu=index,name,driver_version,pcie.link.width.current,pcie.link.width.max,ecc.errors.uncorrected.volatile.total
            table=$(q $basics,compute_cap,pstate); status=$?; [ $status != 2 ] || { table=$(q $basics,pstate); status=$?; }
            echo "status=$status"; echo '@@ nvidia-smi'; echo "$table"
            [ $status -ge 124 ] || {
              echo '@@ recovery'; q --query-gpu=index,gpu_recovery_action
              echo '@@ fabric'; q --query-gpu=index,fabric.state,fabric.status
              echo '@@ rows'; q --query-remapped-rows=remapped_rows.pending,remapped_rows.failure
            }
            echo '@@ end'"#;
        context
            .role
            .has_shell()
            .then(|| probe(Self::ID, &format!("{FIND_SMI}{script}")).within(115))
    }
}

impl Fact for Gpus {
    const ID: &'static str = "gpus";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        if matches!(sections.value("status"), Some("124" | "137")) {
            return Err("nvidia-smi hangs".into());
        }
        let module = sections.value("module").unwrap_or_default();
        let dotted = |text| capture(re!(r"\s(\d{3}\.\d+(?:\.\d+)?)\b"), text).map(str::to_owned);
        let mut found = Self {
            on_bus: sections.values("pci").filter(|class| class.starts_with("0x03")).count(),
            has_nvswitch: sections.values("pci").any(|class| class.starts_with("0x0680")),
            driver: dotted(module),
            is_open_driver: module.contains("Open Kernel Module"),
            peermem_loaded: sections.value("peermem") == Some("loaded"),
            peermem_available: sections.value("peermem").is_some(),
            fabric_manager: sections.value("fabricmanager").and_then(dotted),
            ..Self::default()
        };
        for line in sections
            .section("nvidia-smi")
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.trim().is_empty())
        {
            let cells: Vec<_> = line.split(", ").map(str::trim).collect();
            match (cells[0].parse(), &cells[..]) {
                (Ok(index), [_, name, driver, width, max_width, uncorrected, compute @ ..]) => {
                    found.driver.get_or_insert_with(|| (*driver).to_owned());
                    if let Some(error) = cells.iter().find(|cell| ERRORS.contains(cell)) {
                        found.complaint.get_or_insert(format!("GPU {index} reads as {error}"));
                    }
                    let compute = compute
                        .first()
                        .filter(|cell| cell.parse::<f32>().is_ok())
                        .map(|&cell| cell.to_owned());
                    found.gpus.push(Gpu {
                        index,
                        name: (*name).into(),
                        width: width.parse().ok(),
                        max_width: max_width.parse().ok(),
                        uncorrected: uncorrected.parse().ok(),
                        compute,
                        recovery: line.contains("requires reset").then(|| "Reset".into()),
                        ..Gpu::default()
                    });
                }
                _ => _ = found.complaint.get_or_insert_with(|| text::shorten(line.trim(), 120)),
            }
        }
        if let Some(status) = sections.value("status").filter(|status| *status != "0")
            && found.complaint.is_none()
        {
            return Err(format!("nvidia-smi ended with status {status}"));
        }
        found.add_health(&sections);
        Ok(found)
    }
}

impl Gpus {
    /// The fields that older drivers refuse. Each answer has one row for each GPU, in the same
    /// order.
    fn add_health(&mut self, sections: &Sections) {
        let count = self.gpus.len();
        let rows = |name| {
            let lines = sections
                .section(name)
                .unwrap_or_default()
                .lines()
                .filter(|line| !line.trim().is_empty());
            let rows: Vec<Vec<_>> =
                lines.map(|line| line.split(", ").map(str::trim).collect()).collect();
            if rows.len() == count { rows } else { Vec::new() }
        };
        for (gpu, row) in self.gpus.iter_mut().zip(rows("recovery")) {
            if let [_, action] = row[..]
                && re!(r"(?i)reset|reboot|drain|recover").is_match(action)
            {
                gpu.recovery.get_or_insert(action.into());
            }
        }
        for (gpu, row) in self.gpus.iter_mut().zip(rows("fabric")) {
            if let [_, state, status] = row[..]
                && re!(r"(?i)^(completed|in progress|not started)$").is_match(state)
            {
                gpu.fabric = Some((state.into(), status.into()));
            }
        }
        for (gpu, row) in self.gpus.iter_mut().zip(rows("rows")) {
            gpu.remapping = match row[..] {
                [_, "1" | "Yes"] => Some(Remapping::Failed),
                ["1" | "Yes", _] => Some(Remapping::Pending),
                ["0" | "No", "0" | "No"] => Some(Remapping::Settled),
                _ => None,
            };
        }
    }
    pub fn any(&self) -> bool {
        self.on_bus > 0 || !self.gpus.is_empty()
    }

    /// Whole words only: GB200 contains B200.
    pub fn is_model(&self, word: &str) -> bool {
        self.gpus.first().is_some_and(|gpu| gpu.name.split([' ', '-']).any(|each| each == word))
    }
}
