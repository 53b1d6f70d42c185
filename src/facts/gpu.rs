//! GPUs, their driver, and what goes with it.

pub use super::gpu_device::{Domain, Gpu, Remapping, Slowdown};
use super::gpu_report::{self, bus_address};
use super::{Context, Fact, Sections, capture, nvlink, probe};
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpus {
    pub gpus: Vec<Gpu>,
    /// What `nvidia-smi` said instead of, or beside, its table.
    pub complaint: Option<String>,
    /// Why they have only the fields of the table.
    pub report_gap: Option<String>,
    pub nvlink_gap: Option<String>,
    pub on_bus: usize,
    /// Of those on the bus, in the order in which the driver numbers them.
    pub addresses: Vec<String>,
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
            for d in /sys/bus/pci/devices/*; do get "$d/vendor"; [ "$x" = 0x10de ] && get "$d/class" && echo "pci=$x ${d##*/}"; done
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
              echo '@@ report'; t 40 $smi -q -x 2>&1 | digest
              echo '@@ nvlink'; { t 20 $smi nvlink -s 2>&1; printf '\nstatus %s\n' $?; } | count_links
            }
            echo '@@ end'"#;
        let filters = format!(
            "digest() {{ {}; }}\ncount_links() {{ {}; }}",
            gpu_report::digest_command(),
            nvlink::DIGEST
        );
        let script = format!("{FIND_SMI}\n{filters}{script}");
        context.role.has_shell().then(|| probe(Self::ID, &script).within(115))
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
        let on_bus = sections.values("pci").filter(|class| class.starts_with("0x03"));
        let addresses: Vec<_> = on_bus.map(bus_address).collect();
        let mut found = Self {
            on_bus: addresses.len(),
            addresses,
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
        found.add_reports(sections.section("report").unwrap_or_default());
        found.add_links(sections.section("nvlink").unwrap_or_default());
        Ok(found)
    }
}

impl Gpus {
    /// The report has the GPUs in the table's order.
    fn add_reports(&mut self, digest: &str) {
        let reports = gpu_report::of_digest(digest);
        let Some(reports) = reports.filter(|reports| reports.len() == self.gpus.len()) else {
            self.report_gap = Some("`nvidia-smi -q` gave no whole report".into());
            return;
        };
        for (gpu, report) in self.gpus.iter_mut().zip(&reports) {
            let listed = std::mem::take(gpu);
            let reported = Gpu::reported(listed.index, report);
            *gpu = Gpu {
                name: listed.name,
                compute: listed.compute,
                width: listed.width,
                max_width: listed.max_width,
                uncorrected: listed.uncorrected,
                recovery: reported.recovery.clone().or(listed.recovery),
                ..reported
            };
        }
    }

    /// The tool prints nothing of a GPU without NVLink.
    fn add_links(&mut self, output: &str) {
        let mut links = nvlink::read(output);
        if links.is_empty() && !output.trim_end().ends_with("status 0") {
            self.nvlink_gap = Some("`nvidia-smi nvlink -s` failed".into());
        }
        self.gpus.iter_mut().for_each(|gpu| gpu.links = links.remove(&gpu.index));
    }

    /// One that the driver has lost is known by its place on the bus.
    pub fn at(&self, address: &str) -> Option<Gpu> {
        let listed = self.gpus.iter().find(|gpu| gpu.address.as_deref() == Some(address));
        listed.cloned().or_else(|| {
            let index = self.addresses.iter().position(|each| each == address)? as u32;
            Some(Gpu { index, address: Some(address.into()), ..Gpu::default() })
        })
    }

    pub fn is_rack_scale(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.is_rack_scale() || gpu.domain.is_some())
    }

    pub fn any(&self) -> bool {
        self.on_bus > 0 || !self.gpus.is_empty()
    }

    pub fn is_model(&self, word: &str) -> bool {
        self.gpus.first().is_some_and(|gpu| gpu.is_model(word))
    }
}
