//! The daemons that run on a host, and how the fabric's managers are deployed there.

use std::collections::BTreeMap;

use compact_str::CompactString;
use litemap::LiteMap;

use super::{Context, Fact, Pace, Sections, capture, probe};
use crate::base::re;
use crate::remote::Request;

pub const UFM_UNIT: &str = "ufm-enterprise";
/// As the kernel shortens their names.
pub const DAEMONS: &str = "opensm|sharp_am|slurmd|nv-fabricmanage|nvlsm|kubelet";

/// How UFM is deployed. A pair's members may be containers too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ufm {
    pub in_container: bool,
    pub is_paired: bool,
}

/// What systemd says about a unit, in its own words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnitState {
    pub load: CompactString,
    pub enablement: CompactString,
    pub active: CompactString,
    pub result: CompactString,
    pub restarts: u32,
}

impl UnitState {
    fn read(text: &str) -> Self {
        let properties = Sections::new(text);
        let property = |name| CompactString::from(properties.value(name).unwrap_or_default());
        Self {
            load: property("LoadState"),
            enablement: property("UnitFileState"),
            active: property("ActiveState"),
            result: property("Result"),
            restarts: property("NRestarts").parse().unwrap_or(0),
        }
    }

    pub fn is_masked(&self) -> bool {
        self.load == "masked" || self.enablement.starts_with("masked")
    }

    pub fn is_loaded(&self) -> bool {
        self.load == "loaded" && !self.is_masked()
    }

    /// Why its daemon does not run, where systemd knows more than that it was stopped.
    pub fn trouble(&self) -> Option<String> {
        if self.is_masked() {
            Some("its unit is masked".into())
        } else if !["", "success"].contains(&self.result.as_str()) {
            Some(format!("its unit failed ({})", self.result))
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    /// The systemd service that it runs in.
    pub unit: Option<String>,
    pub name: String,
    pub pid: u32,
    pub is_root: bool,
    /// A signal has stopped it.
    pub is_frozen: bool,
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
    /// Empty without systemd.
    pub states: LiteMap<CompactString, UnitState>,
    pub ufm: Option<Ufm>,
    /// The TCP ports that listen beside a running `sharp_am`.
    pub listening: Vec<u16>,
    /// Whether `sharp_am` is on the path, in its package's folder, or where its unit looks for it.
    pub has_am_program: bool,
}

impl Services {
    pub fn request(context: Context) -> Option<Request> {
        // A unit's state misleads ("active (exited)" with the daemon dead), so processes are what
        // counts.
        let script = r#"
            see_all; read -r up _ </proc/uptime
            # Only the options that a check needs leave the host: others, such as --smkey, are secrets.
            options() {
              set -f; take=; for word in $(tr '\0\n' '  ' <"$1"); do
                case $take$word in
                  -[FfgORa]|--config|--config_file|--log_file|--guid|--routing_engine|--root_guid_file) printf '%s ' "$word"; take=+;;
                  +*|-[FfgORa]*|--config=*|--config_file=*|--log_file=*|--guid=*|--routing_engine=*|--root_guid_file=*) printf '%s ' "$word"; take=;;
                esac
              done
            }
            # grep must at least find itself.
            found=$(grep -lsxE "grep|$daemons" /proc/self/comm /proc/[0-9]*/comm)
            case $found in /proc/self/comm*) ;; *) broken 'the processes could not be searched';; esac
            for f in ${found#/proc/self/comm}; do
              p=${f%/comm}; get "$f"; name=$x; [ "$name" != grep ] || continue
              get "$p/stat"; set -- $x; [ $# -gt 22 ] && [ "$3" != Z ] || continue
              uid= lock=
              while read -r key _ value _; do [ "$key" != Uid: ] || uid=$value; done <"$p/status"
              while read -r _ key _ value _; do [ "$key" != locked ] || lock=$value; done <"$p/limits"
              echo "process=$name|$1|$uid|$((${up%.*} - ${22} / 100))|$lock|$(options "$p/cmdline")"
              [ "$3" != T ] || echo "frozen=$1"
              while read -r g; do case $g in */system.slice/*.service*) g=${g%%.service*}; echo "within=$1|${g##*/}";; esac; done <"$p/cgroup"
              [ "$name" != sharp_am ] || cat "$p/net/tcp" "$p/net/tcp6" | awk '$4 == "0A" { sub(/.*:/, "", $2); print "listening=" $2 }'
            done 2>/dev/null
            units=
            for u in opensmd opensm sharp_am ufmd ufm-enterprise nvidia-fabricmanager; do
              for f in "/etc/init.d/$u" "/etc/systemd/system/$u.service" "/usr/lib/systemd/system/$u.service" "/lib/systemd/system/$u.service"; do
                [ -e "$f" ] && { echo "unit=$u"; units="$units $u"; break; }
              done
            done
            has ufm_ha_cluster && echo unit=ufm_ha_cluster
            case $units in *sharp_am*)
              for f in sharp_am /opt/mellanox/sharp/bin/sharp_am $(grep -hso '/[^ "]*/bin/sharp_am' /etc/init.d/sharp_am /etc/systemd/system/sharp_am.service); do
                has "$f" && echo am_program=yes
              done
            esac
            [ ! -d /run/systemd/system ] || for u in $units; do
              echo "@@ $u"; t 10 systemctl show -p LoadState,UnitFileState,ActiveState,Result,NRestarts "$u.service"
            done
            echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, &format!("daemons='{DAEMONS}'{script}")))
    }
}

impl Fact for Services {
    const ID: &'static str = "services";
    const PACE: Pace = Pace::Quick;

    fn parse(output: &str, context: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let within: BTreeMap<_, _> =
            sections.values("within").filter_map(|line| line.split_once('|')).collect();
        let processes = sections.values("process").filter_map(|line| {
            let [name, pid, uid, age, memlock, arguments] =
                line.splitn(6, '|').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Process {
                unit: within.get(pid).map(|unit| (*unit).to_owned()),
                name: name.into(),
                pid: pid.parse().ok()?,
                is_frozen: sections.values("frozen").any(|frozen| frozen == pid),
                is_root: uid.parse::<u32>().ok()? == 0,
                is_stable: age.parse::<u64>().ok()? >= context.settings.am_stable_seconds,
                memlock: memlock.into(),
                arguments: arguments.split_whitespace().map(str::to_owned).collect(),
            })
        });
        let units: Vec<_> = sections.values("unit").map(str::to_owned).collect();
        let has = |unit: &str| units.iter().any(|each| each == unit);
        // On bare metal the unit wraps `ufmd`. Under Docker that script is inside the container.
        let deployment =
            Ufm { in_container: has(UFM_UNIT) && !has("ufmd"), is_paired: has("ufm_ha_cluster") };
        let ufm = (deployment.is_paired || has("ufmd") || has(UFM_UNIT)).then_some(deployment);
        let states = units.iter().filter_map(|unit| {
            Some((CompactString::from(unit), UnitState::read(sections.section(unit)?)))
        });
        let states = states.filter(|(_, state)| !state.load.is_empty()).collect();
        let listening = sections
            .values("listening")
            .filter_map(|port| u16::from_str_radix(port, 16).ok())
            .collect();
        Ok(Self {
            processes: processes.collect(),
            units,
            states,
            ufm,
            listening,
            has_am_program: sections.value("am_program").is_some(),
        })
    }
}

/// Starts no process, so it can go before any command. It prints something only on a host that may
/// manage the fabric.
pub fn traces_of_managers() -> Request {
    let script = r#"for f in /opt/ufm /run/opensm* /run/sharp_am* /var/log/opensm* /var/log/sharp_am*; do [ -e "$f" ] && echo "$f"; done; :"#;
    Request { lane: crate::remote::Lane::Command, ..Request::read("traces", script) }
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

    pub fn state(&self, unit: &str) -> Option<&UnitState> {
        self.states.get(unit)
    }

    /// Why systemd could not stop a daemon and start it again.
    pub fn obstacle(&self, unit: &str, daemon: &str) -> Option<String> {
        let state = self.state(unit)?;
        let is_outside =
            self.running(daemon).is_some_and(|process| process.unit.as_deref() != Some(unit));
        if state.is_masked() {
            Some(format!(
                "{unit} is masked, so it could not be started; `systemctl unmask {unit}` first"
            ))
        } else if !state.is_loaded() {
            Some(format!(
                "{unit} could not be started: systemd says that its unit is {}",
                state.load
            ))
        } else if is_outside {
            Some(format!(
                "{daemon} was started outside {unit}.service, so that unit cannot stop it"
            ))
        } else {
            None
        }
    }

    /// The value of one of `flags` on a daemon's command line: after a space or `=`, or joined to a
    /// short flag.
    pub fn argument(&self, name: &str, flags: &[&str]) -> Option<&str> {
        let words = &self.running(name)?.arguments;
        let value_at = |at: usize, flag: &str| match words[at].strip_prefix(flag)? {
            "" => words.get(at + 1).map(String::as_str),
            joined if flag.starts_with("--") => joined.strip_prefix('='),
            joined => Some(joined),
        };
        (0..words.len()).rev().find_map(|at| flags.iter().find_map(|flag| value_at(at, flag)))
    }

    /// `sharp_am` allows a `-` before the path.
    pub fn path_argument(&self, name: &str, flags: &[&str]) -> Option<String> {
        capture(re!(r"^[=-]?(/.+)"), self.argument(name, flags)?).map(str::to_owned)
    }
}
