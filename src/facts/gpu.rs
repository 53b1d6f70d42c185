//! GPUs, their driver, and what goes with it.

use super::{Context, Fact, Facts, Sections, capture, probe};
use crate::base::{re, text};
use crate::remote::Request;

#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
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

impl Fact for Gpus {
    const ID: &'static str = "gpus";

    fn request(_: &Facts, context: Context) -> Option<Request> {
        // One field that the driver does not know fails the whole query, and R470 has no compute_cap.
        let script = r#"
            for d in /sys/bus/pci/devices/*; do get "$d/vendor"; [ "$x" = 0x10de ] && get "$d/class" && echo "pci=$x"; done
            get /proc/driver/nvidia/version; echo "module=$x"
            [ -e /sys/module/nvidia_peermem ] || [ -e /sys/kernel/mm/memory_peers/nv_mem ] && echo peermem=loaded
            has nvidia-smi || { echo '@@ end'; exit; }
            has modinfo && modinfo nvidia-peermem >/dev/null 2>&1 && echo peermem=available
            has nv-fabricmanager && echo "fabricmanager=$(t 5 nv-fabricmanager --version 2>&1)"
            q() { t 20 nvidia-smi --format=csv,noheader,nounits "--query-gpu=index,name,driver_version,pcie.link.width.current,pcie.link.width.max,ecc.errors.uncorrected.volatile.total$1" 2>&1; }
            table=$(q ,compute_cap); status=$?; [ $status != 2 ] || { table=$(q); status=$?; }
            echo "status=$status"; echo '@@ nvidia-smi'; echo "$table"; echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, script).within(55))
    }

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
        for line in sections.section("nvidia-smi").unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
            let cells: Vec<_> = line.split(", ").map(str::trim).collect();
            match (cells[0].parse(), &cells[..]) {
                (Ok(index), [_, name, driver, width, max_width, uncorrected, compute @ ..]) => {
                    found.driver.get_or_insert_with(|| (*driver).to_owned());
                    let compute =
                        compute.first().filter(|cell| cell.parse::<f32>().is_ok()).map(|&cell| cell.to_owned());
                    let (width, max_width, uncorrected) =
                        (width.parse().ok(), max_width.parse().ok(), uncorrected.parse().ok());
                    found.gpus.push(Gpu { index, name: (*name).into(), width, max_width, uncorrected, compute });
                }
                _ => drop(found.complaint.get_or_insert_with(|| text::shorten(line.trim(), 120))),
            }
        }
        Ok(found)
    }
}

impl Gpus {
    pub fn any(&self) -> bool {
        self.on_bus > 0 || !self.gpus.is_empty()
    }

    /// Whole words only: GB200 contains B200.
    pub fn is_model(&self, word: &str) -> bool {
        self.gpus.first().is_some_and(|gpu| gpu.name.split([' ', '-']).any(|each| each == word))
    }
}
