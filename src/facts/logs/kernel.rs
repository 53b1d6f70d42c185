//! What the GPUs', the NVSwitches' and the adapters' drivers have told the kernel's log since boot.

use std::collections::BTreeSet;

use crate::base::re;
use crate::facts::gpu::Gpus;
use crate::facts::gpu_report::bus_address;
use crate::facts::ports::Ports;
use crate::facts::{Context, Fact, Known, Sections, capture, probe, value};
use crate::remote::Request;
use crate::{assets, base::text};

const OFF_THE_BUS: u32 = 79;
/// Its text names the recovery that is needed from then on.
const RECOVERY_CHANGED: u32 = 154;

/// The lines that matter, for awk and grep.
pub const NOTABLE: &str = "S?Xid [(]|fallen off the bus|mlx5_core.*(nsufficient power|Port module \
     event|ACCESS_REG|timeout|health|Fatal error|No done|Firmware over|internal error|High temperature)";

/// The journal may have lost what the ring still has, and the other way round, so both are read.
/// Of each kind of line from each device, the last is kept, without the process that it names.
const SCRIPT: &str = r#"
    readable() { t 20 journalctl -kbq -o cat -n 1 2>/dev/null | grep -q . || t 20 dmesg 2>/dev/null | grep -q '^\[ *[0-9]*\.[0-9]*\]'; }
    readable || [ "$(id -u)" = 0 ] || { echo '@@ needs root'; exit; }
    prove_filters
    echo '@@ lines'
    { ! has journalctl || { t 40 journalctl -kbq -o short-monotonic 2>/dev/null; printf '\n@ %s journalctl\n' $?; }
      ! has dmesg || { t 20 dmesg 2>/dev/null; printf '\n@ %s dmesg\n' $?; }; } | awk -v notable="$notable" '
      /^@ / { print "source", $3, $2, lines + 0; lines = 0; next }
      /^\[ *[0-9]+\.[0-9]+\]/ { lines++ }
      /Linux version [0-9]/ { booted = 1 }
      $0 ~ notable {
        sub(/^.*kernel: /, ""); sub(/^\[[^]]*\] */, ""); sub(/pid=[^,]*, (name=[^,]*, )?/, ""); gsub(/\(pid [0-9]+\)/, "")
        key = $0
        if (match($0, /Xid \([^)]*\): [0-9]+/)) key = substr($0, RSTART, RLENGTH) ($0 ~ / Fatal/) ($0 ~ /previous Xid/)
        else if (match($0, /[0-9a-f]+:..:..\../)) { gsub(/0x[0-9a-f]+|[0-9]+/, "", key); key = substr($0, RSTART, RLENGTH) key }
        if (!(key in last) && count < 400) order[++count] = key
        last[key] = substr($0, 1, 200)
      }
      END { for (i = 1; i <= count; i++) print last[order[i]]; if (booted) print "Linux version" }'
    echo '@@ end'"#;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Xid {
    /// On the bus, without the function.
    pub address: String,
    pub number: u32,
    /// Where the line itself says whether it is.
    pub is_fatal: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelLog {
    pub xids: BTreeSet<Xid>,
    /// The NVSwitches'.
    pub sxids: BTreeSet<Xid>,
    /// An adapter's function on the bus, and the cause of a signature of the kind `mlx5`.
    pub adapters: BTreeSet<(String, &'static str)>,
    pub reaches_boot: bool,
}

fn is_fatal(line: &str) -> Option<bool> {
    let word = capture(re!(r"(?i)\b(non-?fatal|fatal)\b"), line)?;
    Some(word.eq_ignore_ascii_case("fatal"))
}

impl KernelLog {
    fn add_xid(&mut self, address: String, number: u32, line: &str) {
        let cause = capture(re!(r"caused by previous Xid (\d+)"), line);
        let number = cause.and_then(|number| number.parse().ok()).unwrap_or(number);
        if number == RECOVERY_CHANGED {
            self.xids.retain(|old| (&old.address, old.number) != (&address, number));
            if line.contains("to 0x0 ") {
                return;
            }
        }
        self.xids.insert(Xid { address, number, is_fatal: is_fatal(line) });
    }

    fn add(&mut self, line: &str) -> Option<()> {
        if let Some(parts) = re!(r"(S?)Xid \((?:PCI:)?([\w:.]+)\): (\d+)").captures(line) {
            let address = bus_address(&parts[2]);
            let number = parts[3].parse().ok()?;
            if parts[1].is_empty() {
                self.add_xid(address, number, line);
            } else {
                // The lines that follow it have only its severity and data.
                self.sxids.insert(Xid { address, number, is_fatal: Some(is_fatal(line)?) });
            }
        } else if let Some(parts) =
            re!(r"NVSwitch (?:non-)?fatal error (\d+) .* bus id (\S+)").captures(line)
        {
            let number = parts[1].parse().ok()?;
            self.sxids.insert(Xid {
                address: bus_address(&parts[2]),
                number,
                is_fatal: is_fatal(line),
            });
        } else if line.contains("fallen off the bus") {
            let address = capture(re!(r"(\w{4}:\w\w:\w\w)"), line).unwrap_or_default();
            self.add_xid(bus_address(address), OFF_THE_BUS, "");
        } else {
            let address = capture(re!(r"mlx5_core (\w+:\w\w:\w\w\.\d)"), line)?;
            let (signature, _) = assets::get().diagnose("mlx5", line)?;
            self.adapters.insert((address.into(), &signature.cause));
        }
        Some(())
    }

    /// The fabric manager's log repeats the NVSwitches' lines, and reads too.
    pub fn read(lines: &str) -> Self {
        let mut log = Self { reaches_boot: lines.contains("Linux version"), ..Self::default() };
        let in_three_lines = re!(r"(The NVIDIA GPU \S+)\n.*\n.*(fallen off the bus)");
        in_three_lines.replace_all(lines, "$1 $2").lines().for_each(|line| _ = log.add(line));
        log
    }

    pub fn request(_: Context, gpus: &Known<Gpus>, ports: &Known<Ports>) -> Option<Request> {
        let has_gpus = value(gpus).is_some_and(Gpus::any);
        let has_ports = value(ports).is_some_and(|ports| !ports.0.is_empty());
        let request = || probe(Self::ID, &format!("notable='{NOTABLE}'{SCRIPT}")).within(110);
        (has_gpus || has_ports).then(request)
    }
}

impl Fact for KernelLog {
    const ID: &'static str = "kernel.log";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let lines = Sections::complete(output)?.section("lines").unwrap_or_default();
        // Each has its status, and how many lines it gave.
        if re!(r"(?m)^source \w+ 0 [1-9]").is_match(lines) {
            return Ok(Self::read(lines));
        }
        let tried: Vec<_> = re!(r"(?m)^source (\w+)")
            .captures_iter(lines)
            .map(|source| source[1].to_owned())
            .collect();
        Err(match &tried[..] {
            [] => "the kernel's log cannot be read; install util-linux for dmesg".into(),
            tried => {
                format!("the kernel's log cannot be read: {} gave none", text::some_of(tried, 2))
            }
        })
    }
}
