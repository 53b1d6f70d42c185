//! The script that makes a capture of one host where sharpdeck may not run. Its reads are the live
//! ones, with the shell choosing their paths.

use super::format::{FORMAT, TITLE};
use crate::base::text::quote;
use crate::facts::fabric::TOOLS;
use crate::facts::logs::opensm::{self, SmLog};
use crate::facts::logs::sharp_am::{self, AmLog};
use crate::facts::managers::{self, Configs};
use crate::facts::{Context, Fact, Facts, PRELUDE, SOURCES};
use crate::inventory::Role;
use crate::settings::Settings;

/// What the five steps and the versions need. The rest is "not run".
const OF_EVERY_HOST: [&str; 6] = ["system", "ports", "services", "packages", "gpus", "libraries"];

const HEAD: &str = r#"#!/bin/sh
# Prints what sharpdeck would read on this host. It changes nothing, and contacts no other host.
# Run it as root on the subnet manager's host and on a compute host, and send both outputs:
#     sh capture.sh >"$(uname -n).capture"
# Beside a subnet manager it also sweeps the fabric once, without clearing any counter.
"#;

const ASK: &str = r#"errors=$(mktemp) || exit; trap 'rm -f "$errors"' EXIT
mark() { tr -d '\r' | sed -e 's|://[^/ ]*@|://[masked:credentials]@|g' -e "s/^/$1/"; }
ask() { echo "= read $*"; said=$(exec 8>&1; "read_$(echo "$1" | tr . _)" 2>"$errors" </dev/null); status=$?
  printf '%s\n' "$said" | mark '|'; mark '!' <"$errors"; printf '\n= exit %s\n' $status; }
"#;

const OF_A_MANAGER: &str = r#"pid_of() { grep -lsx "$1" /proc/[0-9]*/comm | head -n 1 | cut -d/ -f3; }
option() { tr '\0' '\n' 2>/dev/null <"/proc/$(pid_of "$1")/cmdline" | tr = '\n' | awk -v short="$2" -v long="$3" 'take { print; exit } { take = $0 == short || $0 == long }' | grep ^/; }
setting() { awk -v key="$2" '$1 == key { last = $NF } END { print last }' "$1" 2>/dev/null | grep ^/; }
pid=$(pid_of opensm); unit=sharp_am
if [ -d /opt/ufm/files ]; then conf=/opt/ufm/files/conf logs=/opt/ufm/files/log; else conf=/etc logs=/var/log; fi
if [ -n "$pid$(pid_of sharp_am)" ] || [ $conf != /etc ] || [ -s $logs/opensm.log ] || [ -s $logs/sharp_am.log ]; then
  opensm=$(option opensm -F --config || echo $conf/opensm/opensm.conf)
  am=$(option sharp_am -O --config_file || echo $conf/sharp/sharp_am.cfg)
  ask configs
  log=$(option opensm -f --log_file || setting "$opensm" log_file || echo $logs/opensm.log); ask opensm.log
  log=$(setting "$am" log_file || echo $logs/sharp_am.log); ask sharp_am.log
  for p in /sys/class/infiniband/*/ports/*; do
    grep -qs InfiniBand "$p/link_layer" && grep -qs LinkUp "$p/phys_state" || continue
    port=${p##*/} ca=${p%/ports/*}; ca=${ca##*/}
    for tool in $sweep; do ask "$tool" "\"$ca:$port\""; done
  done
fi
echo '= end'
"#;

fn function(id: &str, script: &str) -> String {
    let body = script.strip_prefix(PRELUDE).unwrap_or(script);
    let lines: String = body.trim().lines().map(|line| format!("  {}\n", line.trim())).collect();
    format!("read_{}() {{\n{lines}}}\n", id.replace('.', "_"))
}

pub fn emit() -> String {
    let settings = &Settings::shipped();
    let context = Context { role: Role::Compute, settings, am: None, nccl_path: None };
    let sources = SOURCES.iter().filter(|source| OF_EVERY_HOST.contains(&source.id));
    let requests = sources.filter_map(|source| (source.request)(&Facts::default(), context));
    let mut script = format!("{HEAD}{PRELUDE}{ASK}");
    script.extend(requests.map(|request| function(request.operation, &request.script)));
    let of_managers = [
        (Configs::ID, managers::SCRIPT),
        (SmLog::ID, opensm::SCRIPT),
        (AmLog::ID, sharp_am::SCRIPT),
    ];
    script.extend(of_managers.map(|(id, body)| function(id, body)));
    script.extend(TOOLS.iter().map(|tool| function(tool.id, &(tool.script)(settings))));
    let keys = quote(&managers::KEYS.join("|"));
    let sweep = TOOLS.iter().map(|tool| tool.id).collect::<Vec<_>>().join(" ");
    let facts = OF_EVERY_HOST.join(" ");
    script += &format!(
        "keys={keys} sweep='{sweep}'\n\
         echo '{TITLE} {FORMAT}'; echo \"= site {{\\\"taken\\\":$(date +%s)}}\"; echo \"= host $(uname -n)\"\n\
         for fact in {facts}; do ask \"$fact\"; done\n"
    );
    script + OF_A_MANAGER
}
