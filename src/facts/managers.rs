//! The configuration of the subnet manager, UFM and `sharp_am` on a management host.

use std::collections::BTreeMap;

use super::services::Services;
use super::{Context, Fact, Known, Sections, capture, ports, probe, value};
use crate::base::re;
use crate::base::text::quote;
use crate::inventory::Role;
use crate::remote::Request;

/// The settings that checks and fixes need. No other line leaves the host, as these files also hold
/// keys and passwords.
pub const KEYS: &[&str] = &[
    "device_configuration_file",
    "dor_hyper_cube_mode",
    "dynamic_tree_algorithm",
    "dynamic_tree_allocation",
    "fabric_interface",
    "guid",
    "ib_port_guid",
    "ignore_sm_guids",
    "log_file",
    "max_trees_to_build",
    "root_guid_file",
    "routing_engine",
    "sa_enhanced_trust_model",
    "sharp_allocation_enabled",
    "sharp_enabled",
    "smx_protocol",
    "smx_sock_interface",
    "smx_sock_port",
];

/// It needs `keys`, and the paths `opensm` and `am`.
pub const SCRIPT: &str = r#"
    has opensm && echo "opensm=$(t 5 opensm --version 2>&1 | grep -m1 OpenSM)"
    get /opt/ufm/version/release
    [ -n "$x" ] || [ ! -d /opt/ufm/files ] || ! has docker || x=$(t 10 docker exec ufm cat /opt/ufm/version/release 2>/dev/null)
    echo "ufm=$x"
    key() { awk -v key="$1" '$1 == key { last = $2 } END { if (last != "(null)") print last }' "$opensm" 2>/dev/null | tr -d '\r'; }
    grep -qsiE '^[^#]*sharp[-_]enabled' "$(key device_configuration_file)" && echo by_switch=yes
    port=$(! has nft || nft list ruleset 2>/dev/null | sed -n 's/.*dport \([0-9]*\) accept comment "sharpdeck".*/\1/p' | head -n 1)
    [ -z "$port" ] || grep -rqs "dport.*$port" /etc/nftables* /etc/sysconfig/nftables.conf || echo "unsaved=$port"
    echo "hostname=$(uname -n)"
    has ufm_ha_cluster && { echo '@@ ha'; t 20 ufm_ha_cluster status 2>&1; }
    show() { echo "@@ $1"; echo "$2"; [ ! -e "$2" ] || { must sha256sum <"$2"; grep -aiE "$3" "$2"; [ $? -le 1 ] || broken "$2 could not be read"; echo; }; }
    wanted="^[[:space:]]*(\[|($keys)([[:space:]=]|\$))"
    show opensm "$opensm" "$wanted"; show ufm /opt/ufm/files/conf/gv.cfg "$wanted"; show am "$am" "$wanted"
    roots=$(key root_guid_file); [ -z "$roots" ] || show roots "$roots" ^
    echo '@@ addresses'; must ip -o address
    echo '@@ end'"#;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigFile {
    pub path: String,
    /// None if the file does not exist.
    pub sha256: Option<String>,
    /// Its section headings, and the lines of [`KEYS`].
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configs {
    pub opensm: ConfigFile,
    pub ufm: ConfigFile,
    pub am: ConfigFile,
    /// The `root_guid_file` that opensm.conf names.
    pub roots: Option<ConfigFile>,
    /// Whether its `device_configuration_file` sets SHARP for chosen switches.
    pub chooses_sharp_by_switch: bool,
    /// A port that our fix opened in nftables, and that no file of its rules names.
    pub unsaved_port: Option<String>,
    /// By interface.
    pub addresses: BTreeMap<String, String>,
    pub opensm_version: Option<String>,
    pub ufm_version: Option<String>,
    /// The standby of an HA pair, where UFM is stopped and its files are unmounted by design.
    pub is_standby: bool,
}

impl Configs {
    pub fn request(context: Context, services: &Known<Services>) -> Option<Request> {
        let services = value(services).filter(|_| context.role == Role::Management)?;
        let (opensm, am) = match services.ufm {
            Some(_) => {
                ("/opt/ufm/files/conf/opensm/opensm.conf", "/opt/ufm/files/conf/sharp/sharp_am.cfg")
            }
            None => ("/etc/opensm/opensm.conf", "/etc/sharp/sharp_am.cfg"),
        };
        let opensm = services.path_argument("opensm", &["--config", "-F"]).unwrap_or(opensm.into());
        let am = services.path_argument("sharp_am", &["-O", "--config_file"]).unwrap_or(am.into());
        Some(
            probe(
                Self::ID,
                &format!(
                    "keys={}; opensm={}; am={}{SCRIPT}",
                    quote(&KEYS.join("|")),
                    quote(&opensm),
                    quote(&am)
                ),
            )
            .with([opensm, am])
            .by_root(),
        )
    }
}

impl Fact for Configs {
    const ID: &'static str = "configs";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let file = |name| {
            let mut parts = sections.section(name).unwrap_or_default().splitn(3, '\n');
            let path = parts.next().unwrap_or_default().into();
            let sha256 =
                parts.next().and_then(|line| capture(re!(r"^(\w{64})"), line)).map(str::to_owned);
            ConfigFile { path, sha256, text: parts.next().unwrap_or_default().into() }
        };
        let active = sections
            .section("ha")
            .and_then(|status| capture(re!(r"(?:Masters|Promoted): \[ ([^\s.]+)"), status));
        Ok(Self {
            opensm: file("opensm"),
            ufm: file("ufm"),
            am: file("am"),
            roots: sections.section("roots").map(|_| file("roots")),
            chooses_sharp_by_switch: sections.value("by_switch").is_some(),
            unsaved_port: sections.text("unsaved"),
            addresses: ports::addresses(sections.section("addresses").unwrap_or_default()),
            opensm_version: sections
                .value("opensm")
                .and_then(|line| capture(re!(r"OpenSM (\S+)"), line))
                .map(str::to_owned),
            ufm_version: sections
                .value("ufm")
                .and_then(|line| capture(re!(r"(\d+\.\d+[\d.]*)"), line))
                .map(str::to_owned),
            is_standby: active.is_some_and(|active| {
                sections.value("hostname").and_then(|name| name.split('.').next()) != Some(active)
            }),
        })
    }
}
