//! One GPU, and what its report shows of its health.

use compact_str::CompactString;
use litemap::LiteMap;

use super::gpu_report::Report;
use super::nvlink::Links;

/// The repair of a GPU's memory by spare rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remapping {
    Settled,
    Pending,
    Failed,
}

/// Why a GPU runs slower than it is asked to. Its power cap is no fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slowdown {
    None,
    Warm,
    Hot,
    PowerBrake,
    /// The hardware does not say which.
    Hardware,
}

/// The GPUs that reach each other by NVLink between hosts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Domain {
    pub cluster: String,
    pub clique: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    pub index: u32,
    pub name: String,
    pub address: Option<String>,
    pub serial: Option<String>,
    pub compute: Option<String>,
    pub is_lost: bool,
    /// What the driver asks for, such as a reset.
    pub recovery: Option<String>,
    pub remapping: Option<Remapping>,
    pub uncorrected: Option<u64>,
    /// Its SRAM has had too many errors, or its memory cannot be repaired.
    pub is_worn_out: bool,
    pub slowdown: Option<Slowdown>,
    pub width: Option<u32>,
    pub max_width: Option<u32>,
    pub replays: Option<u64>,
    /// By the words for each.
    pub settings: LiteMap<&'static str, CompactString>,
    pub has_mig: bool,
    pub links: Option<Links>,
    /// Its state and status on the NVLink fabric, where it has one.
    pub fabric: Option<(CompactString, CompactString)>,
    /// What the fabric says is wrong with it.
    pub fabric_ailment: Option<String>,
    pub domain: Option<Domain>,
    /// The serial that all trays of a rack share.
    pub chassis: Option<String>,
}

const SETTINGS: [(&str, &str); 4] = [
    ("VBIOS", "gpu/vbios_version"),
    ("ECC mode", "ecc_mode/current_ecc"),
    ("persistence mode", "gpu/persistence_mode"),
    ("power limit", "gpu_power_readings/current_power_limit"),
];

fn recovery(report: &Report) -> Option<String> {
    let action = report.text("gpu/gpu_recovery_action").filter(|action| *action != "None");
    let resets = [
        "gpu_reset_status/reset_required",
        "ecc_errors/channel_repair_pending",
        "ecc_errors/tpc_repair_pending",
    ];
    let needs_reset = report.mentions("requires reset")
        || resets.iter().any(|key| report.flag(key) == Some(true));
    action.or(needs_reset.then_some("Reset")).map(str::to_owned)
}

fn remapping(report: &Report) -> Option<Remapping> {
    if report.flag("remapped_rows/remapped_row_failure")? {
        return Some(Remapping::Failed);
    }
    let is_pending = report.flag("remapped_rows/remapped_row_pending")?;
    Some(if is_pending { Remapping::Pending } else { Remapping::Settled })
}

fn uncorrected(report: &Report) -> Option<u64> {
    let counts = [
        "volatile/dram_uncorrectable",
        "volatile/sram_uncorrectable",
        "volatile/sram_uncorrectable_parity",
        "volatile/sram_uncorrectable_secded",
    ];
    counts.iter().filter_map(|key| report.number(key)).reduce(u64::saturating_add)
}

fn slowdown(report: &Report) -> Option<Slowdown> {
    let reasons = [
        ("reasons/hw_power_brake_slowdown", Slowdown::PowerBrake),
        ("reasons/hw_thermal_slowdown", Slowdown::Hot),
        ("reasons/hw_slowdown", Slowdown::Hardware),
        ("reasons/sw_thermal_slowdown", Slowdown::Warm),
    ];
    let active = reasons.iter().find(|(key, _)| report.flag(key) == Some(true));
    active.map(|(_, reason)| *reason).or(report.flag("reasons/hw_slowdown").map(|_| Slowdown::None))
}

fn fabric_ailment(report: &Report) -> Option<String> {
    let summary = report.text("health/summary").filter(|summary| *summary != "Healthy");
    let bandwidth = report.text("health/bandwidth").filter(|bandwidth| *bandwidth != "Full");
    summary.map(str::to_owned).or(bandwidth.map(|word| format!("{word} bandwidth")))
}

/// A GPU that is in none has zeros.
fn domain(report: &Report) -> Option<Domain> {
    let cluster = report.text("fabric/clusterUuid").filter(|id| is_set(id))?;
    Some(Domain { cluster: cluster.into(), clique: report.number("fabric/cliqueId")? })
}

fn is_set(id: &str) -> bool {
    id.contains(|digit| !"0-".contains(digit))
}

impl Gpu {
    pub fn reported(index: u32, report: &Report) -> Self {
        let owned = |key| report.text(key).map(str::to_owned);
        let lanes = |key| report.number(key).and_then(|lanes| lanes.try_into().ok());
        let wear = ["aggregate/sram_threshold_exceeded", "ecc_errors/unrepairable_memory"];
        let settings =
            SETTINGS.iter().filter_map(|(name, key)| Some((*name, report.text(key)?.into())));
        let status = owned("fabric/status").unwrap_or_default();
        Self {
            index,
            name: owned("gpu/product_name").unwrap_or_default(),
            address: Some(report.address.clone()),
            serial: owned("gpu/serial"),
            compute: None,
            is_lost: report.mentions("GPU is lost"),
            recovery: recovery(report),
            remapping: remapping(report),
            uncorrected: uncorrected(report),
            is_worn_out: wear.iter().any(|key| report.flag(key) == Some(true)),
            slowdown: slowdown(report),
            width: lanes("link_widths/current_link_width"),
            max_width: lanes("link_widths/max_link_width"),
            replays: report.number("pci/replay_counter"),
            settings: settings.collect(),
            has_mig: report.flag("mig_mode/current_mig") == Some(true),
            links: None,
            fabric: owned("fabric/state").map(|state| (state.into(), status.into())),
            fabric_ailment: fabric_ailment(report),
            domain: domain(report),
            chassis: owned("platformInfo/chassis_serial_number").filter(|serial| is_set(serial)),
        }
    }

    /// `GPU 3, 0000:9b:00, serial 1650000000001`
    pub fn label(&self) -> String {
        let serial = self.serial.as_ref().map(|serial| format!("serial {serial}"));
        let parts = [Some(format!("GPU {}", self.index)), self.address.clone(), serial];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Whole words only: GB200 contains B200.
    pub fn is_model(&self, word: &str) -> bool {
        self.name.split([' ', '-']).any(|each| each == word)
    }

    /// Its NVSwitches are in other trays of its rack.
    pub fn is_rack_scale(&self) -> bool {
        self.is_model("GB200") || self.is_model("GB300")
    }
}
