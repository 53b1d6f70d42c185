//! The configuration of the subnet manager, UFM and `sharp_am` on a management host.

use std::collections::BTreeMap;

use super::services::Services;
use super::{Context, Fact, Known, Sections, capture, ports, probe, value};
use crate::base::re;
use crate::base::text::quote;
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigFile {
    pub path: String,
    /// None if the file does not exist.
    pub sha256: Option<String>,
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
        let script = r#"
            has opensm && echo "opensm=$(t 5 opensm --version 2>&1 | grep -m1 OpenSM)"
            get /opt/ufm/version/release
[ -n "$x" ] || [ ! -d /opt/ufm/files ] || ! has docker || x=$(t 10 docker exec ufm cat /opt/ufm/version/release 2>/dev/null)
echo "ufm=$x"
key() { awk -v key="$1" '$1 == key { last = $2 } END { if (last != "(null)") print last }' "$opensm" 2>/dev/null | tr -d '\r'; }
grep -qsiE '^[^#]*sharp[-_]enabled' "$(key device_configuration_file)" && echo by_switch=yes
            echo "hostname=$(uname -n)"
            has ufm_ha_cluster && { echo '@@ ha'; t 20 ufm_ha_cluster status 2>&1; }
            show() { echo "@@ $1"; echo "$2"; if [ -e "$2" ]; then sha256sum <"$2" && cat "$2" && echo || exit; fi; }
            show opensm "$opensm"; show ufm /opt/ufm/files/conf/gv.cfg; show am "$am"
roots=$(key root_guid_file); [ -z "$roots" ] || show roots "$roots"
echo '@@ addresses'; ip -o address
            echo '@@ end'"#;
        Some(
            probe(Self::ID, &format!("opensm={}; am={}{script}", quote(&opensm), quote(&am)))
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
