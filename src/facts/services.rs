//! The daemons that run on a host, and how the fabric's managers are deployed there.

use super::{Context, Fact, Facts, Pace, Sections, capture, probe};
use crate::base::{re, worded};
use crate::remote::Request;

worded! {
    pub enum Ufm { BareMetal = "bare_metal", Docker = "docker", Ha = "ha" }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub name: String,
    pub pid: u32,
    pub is_root: bool,
    /// Whether it has outlived `am_stable_seconds`.
    pub is_stable: bool,
    pub memlock: String,
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Services {
    pub processes: Vec<Process>,
    /// Those of ours that systemd or init.d knows.
    pub units: Vec<String>,
    pub ufm: Option<Ufm>,
}

impl Fact for Services {
    const ID: &'static str = "services";
    const PACE: Pace = Pace::Quick;

    fn request(_: &Facts, context: Context) -> Option<Request> {
        // A unit's state misleads ("active (exited)" with the daemon dead), so processes are what counts.
        let script = r#"
            read -r up _ </proc/uptime
            for f in $(grep -lsxE 'opensm|sharp_am|slurmd|nv-fabricmanage' /proc/[0-9]*/comm); do
              p=${f%/comm}; get "$f"; name=$x; get "$p/stat"; set -- $x; [ $# -gt 22 ] && [ "$3" != Z ] || continue
              uid=$(awk '/^Uid:/ {print $3}' "$p/status"); lock=$(awk '/locked memory/ {print $4}' "$p/limits")
              echo "process=$name|$1|$uid|$((${up%.*} - ${22} / 100))|$lock|$(tr '\0\n' '  ' <"$p/cmdline")"
            done 2>/dev/null
            for u in opensmd opensm sharp_am ufmd ufm-enterprise; do
              [ -e "/etc/init.d/$u" ] || [ -e "/etc/systemd/system/$u.service" ] || [ -e "/usr/lib/systemd/system/$u.service" ] && echo "unit=$u"
            done
            has ufm_ha_cluster && echo unit=ufm_ha_cluster
            echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, script))
    }

    fn parse(output: &str, context: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let processes = sections.values("process").filter_map(|line| {
            let [name, pid, uid, age, memlock, arguments] = line.splitn(6, '|').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Process {
                name: name.into(),
                pid: pid.parse().ok()?,
                is_root: uid.parse::<u32>().ok()? == 0,
                is_stable: age.parse::<u64>().ok()? >= context.settings.am_stable_seconds,
                memlock: memlock.into(),
                arguments: arguments.split_whitespace().map(str::to_owned).collect(),
            })
        });
        let units: Vec<_> = sections.values("unit").map(str::to_owned).collect();
        let kinds = [("ufm_ha_cluster", Ufm::Ha), ("ufmd", Ufm::BareMetal), ("ufm-enterprise", Ufm::Docker)];
        let ufm = kinds.iter().find(|(unit, _)| units.iter().any(|each| each == unit)).map(|(_, kind)| *kind);
        Ok(Self { processes: processes.collect(), units, ufm })
    }
}

/// Starts no process, so it can go before any command. It prints something only on a host that may manage the fabric.
pub fn traces_of_managers() -> Request {
    let script = r#"for f in /opt/ufm /run/opensm* /run/sharp_am* /var/log/opensm* /var/log/sharp_am*; do [ -e "$f" ] && echo "$f"; done; :"#;
    Request { lane: crate::remote::Lane::Command, ..Request::new("traces", script) }
}

impl Services {
    pub fn running(&self, name: &str) -> Option<&Process> {
        self.processes.iter().find(|process| process.name == name)
    }

    pub fn has_unit(&self, name: &str) -> bool {
        self.units.iter().any(|unit| unit == name)
    }

    /// NVIDIA's OpenSM is `opensmd`; a distribution's is `opensm`.
    pub fn sm_unit(&self) -> Option<&'static str> {
        ["opensmd", "opensm"].into_iter().find(|unit| self.has_unit(unit))
    }

    pub fn manages_fabric(&self) -> bool {
        self.ufm.is_some() || self.running("opensm").is_some() || self.running("sharp_am").is_some()
    }

    /// The absolute path after one of `flags` on a daemon's command line. `sharp_am` allows a `-` before it.
    pub fn path_argument(&self, name: &str, flags: &[&str]) -> Option<String> {
        let words: Vec<_> = self.running(name)?.arguments.iter().flat_map(|word| word.split('=')).collect();
        let pair = words.windows(2).find(|pair| flags.contains(&pair[0]))?;
        capture(re!(r"^-?(/.+)"), pair[1]).map(str::to_owned)
    }
}
