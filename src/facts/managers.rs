//! The configuration of the subnet manager, UFM and `sharp_am` on a management host.

use super::{Context, Fact, Facts, Sections, capture, probe, value};
use crate::base::{re, text::quote};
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
    pub opensm_version: Option<String>,
    pub ufm_version: Option<String>,
    /// The standby of an HA pair, where UFM is stopped and its files are unmounted by design.
    pub is_standby: bool,
}

impl Fact for Configs {
    const ID: &'static str = "configs";
    const NEEDS: &'static [&'static str] = &["services"];

    fn request(facts: &Facts, context: Context) -> Option<Request> {
        let services = value(&facts.services).filter(|_| context.role == Role::Management)?;
        let (opensm, am) = match services.ufm {
            Some(_) => ("/opt/ufm/files/conf/opensm/opensm.conf", "/opt/ufm/files/conf/sharp/sharp_am.cfg"),
            None => ("/etc/opensm/opensm.conf", "/etc/sharp/sharp_am.cfg"),
        };
        let opensm = services.path_argument("opensm", &["--config", "-F"]).unwrap_or(opensm.into());
        let am = services.path_argument("sharp_am", &["-O", "--config_file"]).unwrap_or(am.into());
        let script = r#"
            has opensm && echo "opensm=$(t 5 opensm --version 2>&1 | grep -m1 OpenSM)"
            get /opt/ufm/version/release; echo "ufm=$x"
            echo "hostname=$(uname -n)"
            has ufm_ha_cluster && { echo '@@ ha'; t 20 ufm_ha_cluster status 2>&1; }
            show() { echo "@@ $1"; echo "$2"; if [ -e "$2" ]; then sha256sum <"$2" && cat "$2" && echo || exit; fi; }
            show opensm "$opensm"; show ufm /opt/ufm/files/conf/gv.cfg; show am "$am"
            echo '@@ end'"#;
        Some(
            probe(Self::ID, &format!("opensm={}; am={}{script}", quote(&opensm), quote(&am)))
                .with([opensm, am])
                .by_root(),
        )
    }

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let file = |name| {
            let mut parts = sections.section(name).unwrap_or_default().splitn(3, '\n');
            let path = parts.next().unwrap_or_default().into();
            let sha256 = parts.next().and_then(|line| capture(re!(r"^(\w{64})"), line)).map(str::to_owned);
            ConfigFile { path, sha256, text: parts.next().unwrap_or_default().into() }
        };
        let active =
            sections.section("ha").and_then(|status| capture(re!(r"(?:Masters|Promoted): \[ ([^\s.]+)"), status));
        Ok(Self {
            opensm: file("opensm"),
            ufm: file("ufm"),
            am: file("am"),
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
