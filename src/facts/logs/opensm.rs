//! OpenSM's log. It names the routing engine in effect, which need not be the one configured.

use crate::base::re;
use crate::base::text::quote;
use crate::facts::fabric::diagnosis::table;
use crate::facts::fact::Known;
use crate::facts::managers::Configs;
use crate::facts::services::Services;
use crate::facts::{Context, Fact, Sections, capture, keyfile, probe, value};
use crate::remote::Request;

/// Its lines on a change of the fabric: the traps of a link's state and of its errors, a port that
/// comes into service or leaves it, and a sweep that has set the subnet up anew.
pub const REWIRING: &str =
    "num:(64|65|128|129|130|131) |Removed port|SUBNET UP|Entering (MASTER|STANDBY)";

/// It needs `log` and `pid`.
/// The line is written only on a full reroute, which may be several rotations ago. The
/// newest file is read first, and half a file counts for nothing: its last word on the
/// engine may be missing.
pub const SCRIPT: &str = r#"
    # A log that has not been written since this OpenSM started is another one's.
    newest=$(ls -t "$log" "$log".* "$log"-* 2>/dev/null | head -n 1)
    [ -z "$newest" ] || ! age "$pid" || [ $(($(date +%s) - $(stat -Lc %Y "$newest"))) -le $((x + 5)) ] || { echo '@@ end'; exit; }
    echo '@@ log'
    { echo "$log"; ls -t "$log".* "$log"-* | head -n 8; } 2>/dev/null | {
      lines=
      while read -r f; do
        part=$(case $f in (*.gz) gzip -cd "$f";; (*) cat "$f";; esac 2>/dev/null |
        t 20 grep -aE -e '-> OpenSM [0-9]|Entering (MASTER|STANDBY)|tables configured|cannot build|no root nodes|cannot find or setup')
        [ $? -le 1 ] || break
        lines=$(printf '%s\n' "$part" "$lines")
        case $part in *'-> OpenSM '*) break;; esac
      done
      printf '%s\n' "$lines" | grep . | tail -n 30
    }
    echo '@@ database'
    [ "${log%/*}/opensm-smdb.dump" -ot "/proc/$pid" ] || sed -n '/^START_SM$/,/^END_SM$/p' "${log%/*}/opensm-smdb.dump" 2>/dev/null
    echo '@@ end'"#;

/// As of the last start in the log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SmLog {
    pub version: Option<String>,
    pub engine: Option<String>,
    /// Why an engine was passed over.
    pub reason: Option<String>,
    pub is_standby: bool,
}

pub fn path(services: &Services, configs: &Configs) -> String {
    let configured = || keyfile::get(&configs.opensm.text, None, "log_file").map(str::to_owned);
    let default = match services.ufm {
        Some(_) => "/opt/ufm/files/log/opensm.log",
        None => "/var/log/opensm.log",
    };
    let given = services.path_argument("opensm", &["-f", "--log_file"]);
    given.or_else(configured).unwrap_or(default.into())
}

impl SmLog {
    pub fn request(
        _: Context,
        services: &Known<Services>,
        configs: &Known<Configs>,
    ) -> Option<Request> {
        let services = value(services)?;
        let path = path(services, value(configs)?);
        let pid = services.running("opensm").map_or(0, |process| process.pid);
        Some(probe(Self::ID, &format!("log={} pid={pid}{SCRIPT}", quote(&path))).by_root())
    }
}

impl Fact for SmLog {
    const ID: &'static str = "opensm.log";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let log = Self::read(sections.section("log").unwrap_or_default());
        let rows = table(sections.section("database").unwrap_or_default(), "SM", ["RoutingEngine"]);
        let dumped = rows
            .first()
            .and_then(|[engine]| capture(re!(r"^\W*(\w+)\W*$"), engine))
            .map(str::to_owned);
        Ok(Self { engine: log.engine.or(dumped), ..log })
    }
}

impl SmLog {
    pub fn read(text: &str) -> Self {
        let mut log = Self::default();
        for line in text.lines() {
            if let Some(version) = capture(re!(r"OpenSM (\d\S*)"), line) {
                log = Self { version: Some(version.into()), ..Self::default() };
            } else if let Some(engine) =
                capture(re!(r"(\w+) tables configured on all switches"), line)
            {
                log.engine = Some(engine.into());
            } else if let Some(state) = capture(re!(r"Entering (MASTER|STANDBY)"), line) {
                log.is_standby = state == "STANDBY";
            } else if let Some(reason) = capture(
                re!(
                    r"(no root nodes were found|\w+: cannot build lid matrices|cannot find or setup routing engine \S+)"
                ),
                line,
            ) {
                log.reason.get_or_insert(reason.into());
            }
        }
        log
    }
}
