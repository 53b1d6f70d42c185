//! Who manages the subnet, and whether `sharp_am` is registered with it: `sminfo` and `saquery`.

use crate::base::{re, text};
use crate::facts::{Sections, capture, number};

pub const ID: &str = "sminfo";
pub const SCRIPT: &str = r#"
    echo '@@ sminfo'; t 10 sminfo -C "$ca" -P "$port" 2>&1 || { echo '@@ end'; exit; }
    echo '@@ managers'; t 10 saquery -C "$ca" -P "$port" SMIR 2>&1 && echo '@@ listed'
    records=$(t 10 saquery -C "$ca" -P "$port" SR 2>&1) && { echo '@@ services'; echo "$records" | grep -E 'ServiceName|ServiceGID'; }
    echo '@@ end'"#;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SmState {
    /// The master's port GUID.
    pub master: Option<u64>,
    /// All others that are not switched off. Until a heavy sweep, one shows as still discovering.
    pub standbys: Vec<u64>,
    /// The master did not say which others there are.
    pub is_list_missing: bool,
    /// None if the service records could not be read.
    pub am_registered: Option<bool>,
}

impl SmState {
    pub fn read(output: &str) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let info = sections.section("sminfo").unwrap_or_default();
        if !info.contains("sm guid") && !info.contains("failed: query") {
            return Err(format!("sminfo could not run: {}", text::last_line(info)));
        }
        let managers = sections.section("managers").unwrap_or_default().split("SMInfoRecord");
        let standbys = managers.filter(|record| re!(r"SMState\.+[12]").is_match(record));
        Ok(Self {
            master: capture(re!(r"sm guid (0x\w+),.*SMINFO_MASTER"), info).and_then(number),
            standbys: standbys
                .filter_map(|record| capture(re!(r"GUID\.+(0x\w+)"), record).and_then(number))
                .collect(),
            is_list_missing: sections.section("managers").is_some()
                && sections.section("listed").is_none(),
            am_registered: sections
                .section("services")
                .map(|records| records.contains("SHArP.AggregationManager")),
        })
    }
}
