//! What `nvidia-smi -q` says of each GPU: as XML, as text, or as the digest that a host makes of
//! the XML.

use std::collections::HashMap;

use super::capture;
use crate::base::{re, text};

/// Each field by its parent and name in the XML, and in the text. Names repeat under other parents.
const FIELDS: &[(&str, &[&str])] = &[
    ("gpu/product_name", &["GPU/Product Name"]),
    ("gpu/serial", &["GPU/Serial Number"]),
    ("gpu/vbios_version", &["GPU/VBIOS Version"]),
    ("gpu/persistence_mode", &["GPU/Persistence Mode"]),
    ("gpu/gpu_recovery_action", &["GPU/GPU Recovery Action"]),
    ("gpu_reset_status/reset_required", &["GPU Reset Status/Reset Required"]),
    ("mig_mode/current_mig", &["MIG Mode/Current"]),
    ("platformInfo/chassis_serial_number", &["Platform Info/Chassis Serial Number"]),
    ("link_widths/max_link_width", &["Link Width/Max"]),
    ("link_widths/current_link_width", &["Link Width/Current"]),
    ("pci/replay_counter", &["PCI/Replays Since Reset"]),
    ("reasons/hw_slowdown", &["Reasons/HW Slowdown"]),
    ("reasons/hw_thermal_slowdown", &["Reasons/HW Thermal Slowdown"]),
    ("reasons/hw_power_brake_slowdown", &["Reasons/HW Power Brake Slowdown"]),
    ("reasons/sw_thermal_slowdown", &["Reasons/SW Thermal Slowdown"]),
    ("ecc_mode/current_ecc", &["ECC Mode/Current", "Ecc Mode/Current"]),
    ("volatile/dram_uncorrectable", &["Volatile/DRAM Uncorrectable"]),
    ("volatile/sram_uncorrectable", &["Volatile/SRAM Uncorrectable"]),
    ("volatile/sram_uncorrectable_parity", &["Volatile/SRAM Uncorrectable Parity"]),
    ("volatile/sram_uncorrectable_secded", &["Volatile/SRAM Uncorrectable SEC-DED"]),
    ("aggregate/sram_threshold_exceeded", &["Aggregate/SRAM Threshold Exceeded"]),
    ("ecc_errors/channel_repair_pending", &["ECC Errors/Channel Repair Pending"]),
    ("ecc_errors/tpc_repair_pending", &["ECC Errors/TPC Repair Pending"]),
    ("ecc_errors/unrepairable_memory", &["ECC Errors/Unrepairable Memory"]),
    ("remapped_rows/remapped_row_pending", &["Remapped Rows/Pending"]),
    ("remapped_rows/remapped_row_failure", &["Remapped Rows/Remapping Failure Occurred"]),
    ("gpu_power_readings/current_power_limit", &["GPU Power Readings/Current Power Limit"]),
    ("fabric/state", &["Fabric/State"]),
    ("fabric/status", &["Fabric/Status"]),
    ("fabric/cliqueId", &["Fabric/CliqueId"]),
    ("fabric/clusterUuid", &["Fabric/ClusterUUID"]),
    ("health/summary", &["Health/Summary"]),
    ("health/bandwidth", &["Health/Bandwidth"]),
];

/// The digest has a line for each GPU. It gives only what differs from the GPU before, and an empty
/// value where that one had a field and this one has none. Older drivers say `throttle` for `event`.
const DIGEST: &str = r#"
    BEGIN { count = split(wanted, keys, " ") }
    { sub(/^[ \t]+/, ""); gsub(/clocks_(event|throttle)_reason_/, ""); gsub(/clocks_(event|throttle)_/, ""); split($0, part, /[<>]/) }
    /^<gpu id=/ { split($0, quoted, "\""); line = "gpu=" quoted[2]; parents[depth = 1] = "gpu"; split("", now); next }
    $0 == "</gpu>" { for (i = 1; i <= count; i++) if (now[keys[i]] "" != last[keys[i]] "") line = line "|" keys[i] "=" (last[keys[i]] = now[keys[i]]); print line; next }
    $0 == "</nvidia_smi_log>" { print "whole" }
    /^<\// { depth--; next }
    /^<[^<]*>$/ { parents[++depth] = part[2]; next }
    /^</ { now[parents[depth] "/" part[2]] = part[3] }"#;

/// A filter from the XML to the digest. The processes, among all else, stay on the host.
pub fn digest_command() -> String {
    let wanted: Vec<_> = FIELDS.iter().map(|(key, _)| *key).collect();
    format!("awk -v wanted='{}' {}", wanted.join(" "), text::quote(DIGEST))
}

/// One GPU's fields.
#[derive(Clone, Debug, Default)]
pub struct Report<'a> {
    /// As the kernel writes it, without the function: `0000:9b:00`.
    pub address: String,
    fields: HashMap<&'static str, &'a str>,
}

pub fn bus_address(written: &str) -> String {
    let address = capture(re!(r"(\w{4}:\w\w:\w\w)(?:\.\d)?$"), written.trim());
    address.unwrap_or(written).to_lowercase()
}

impl<'a> Report<'a> {
    fn at(address: &str) -> Self {
        Self { address: bus_address(address), ..Self::default() }
    }

    fn set(&mut self, path: &str, value: &'a str) {
        let field = FIELDS.iter().find(|(key, titles)| *key == path || titles.contains(&path));
        self.fields.extend(field.map(|(key, _)| (*key, value.trim())));
    }

    /// None where nvidia-smi gives a reason in place of a value.
    pub fn text(&self, key: &str) -> Option<&'a str> {
        debug_assert!(FIELDS.iter().any(|(known, _)| *known == key), "{key}");
        let no_value = re!(
            r"^$|N/A|GPU is lost|requires reset|Insufficient Perm|deprecated|Unknown Error|Not Supported"
        );
        self.fields.get(key).copied().filter(|value| !no_value.is_match(value))
    }

    /// Without its unit: `16x` is 16.
    pub fn number(&self, key: &str) -> Option<u64> {
        capture(re!(r"^(\d+)"), self.text(key)?)?.parse().ok()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)? {
            "Yes" | "Active" | "Enabled" => Some(true),
            "No" | "Not Active" | "Disabled" => Some(false),
            _ => None,
        }
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.fields.values().any(|value| value.contains(words))
    }
}

/// None unless the XML had ended.
pub fn of_digest(digest: &str) -> Option<Vec<Report<'_>>> {
    let mut reports = Vec::<Report>::new();
    for line in digest.lines().filter_map(|line| line.strip_prefix("gpu=")) {
        let mut cells = line.split('|');
        let fields = reports.last().map(|last| last.fields.clone()).unwrap_or_default();
        let mut report = Report { fields, ..Report::at(cells.next()?) };
        cells
            .filter_map(|cell| cell.split_once('='))
            .for_each(|(key, value)| report.set(key, value));
        reports.push(report);
    }
    digest.lines().any(|line| line == "whole").then_some(reports)
}

/// nvidia-smi writes one element on each line, so a copy that was cut or grepped still reads.
pub fn of_xml(xml: &str) -> Vec<Report<'_>> {
    let mut reports = Vec::new();
    let mut parents = Vec::new();
    for tag in re!(r#"<(/?)(\w+)(?: id="([^"]*)")?>(?:([^<\n]*)</\w+>)?"#).captures_iter(xml) {
        let name =
            re!(r"^clocks_(?:event|throttle)_(?:reason_)?").replace(&tag[2], "").into_owned();
        match (tag.get(3), tag.get(4), reports.last_mut()) {
            _ if !tag[1].is_empty() => _ = parents.pop(),
            (Some(id), ..) if name == "gpu" => {
                reports.push(Report::at(id.as_str()));
                parents = vec![name];
            }
            (_, Some(value), Some(report)) => {
                let parent = parents.last().map_or("", String::as_str);
                report.set(&format!("{parent}/{name}"), value.as_str());
            }
            (_, Some(_), None) => {}
            (_, None, _) => parents.push(name),
        }
    }
    reports
}

/// A title's fields are indented under it.
pub fn of_text(text: &str) -> Vec<Report<'_>> {
    let mut reports = Vec::new();
    let mut titles = Vec::<(usize, &str)>::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        titles.retain(|(depth, _)| *depth < indent);
        if let Some(address) = capture(re!(r"^\s*GPU (\w+:\w\w:\w\w\.\d)\s*$"), line) {
            reports.push(Report::at(address));
            titles = vec![(indent, "GPU")];
        } else if let Some((name, value)) = line.split_once(" : ") {
            let parent = titles.last().map_or("", |(_, title)| title);
            let path = format!("{parent}/{}", name.trim());
            reports.last_mut().into_iter().for_each(|report| report.set(&path, value));
        } else {
            let title = line.trim();
            titles.push((indent, if title.ends_with(" Reasons") { "Reasons" } else { title }));
        }
    }
    reports
}
