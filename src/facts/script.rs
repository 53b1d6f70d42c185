//! What the scripts that run on hosts share.

use crate::remote::Request;

/// What every script may use:
///
/// - `has PROGRAM`, `t SECONDS COMMAND`, `get FILE` (its first line, into `x`) and `age PID` (its
///   seconds, into `x`).
/// - `must COMMAND`, whose failure makes the whole output count for nothing, even from inside a
///   pipe. The usual filters do the same with a status over 2, unless their pipe was closed.
/// - `prove_filters`, for a script in which finding nothing is good news.
/// - `see_all`, which asks to be run again as root where `hidepid` hides other users' processes.
pub const PRELUDE: &str = r#"PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin:/opt/ufm/opensm/sbin:/opt/ufm/opensm/bin; LC_ALL=C; export PATH LC_ALL
has() { command -v "$1" >/dev/null 2>&1; }
get() { x=; [ ! -r "$1" ] || read -r x 2>/dev/null <"$1"; }
t() { if has timeout; then timeout -k 2 "$@"; else shift; "$@"; fi; }
exec 8>&1
broken() { printf '\n@@ broken\n%s\n@@ after\n' "$*" >&8; }
must() { "$@" || { set -- $? "$1"; broken "$2 ended with status $1"; return "$1"; }; }
filter() { command "$@"; set -- $? "$1"; [ "$1" -le 2 ] || [ "$1" = 141 ] || broken "$2 ended with status $1"; return "$1"; }
for x in awk cat cut find grep head sed sort tail tr; do eval "$x() { filter $x \"\$@\"; }"; done
prove_filters() { [ "$(echo ok | t 10 grep ok | command awk 1 | command sed '' | command sort | command tr a b | command head -n 1 | command cat)" = ok ] || broken 'grep, awk or another filter gives wrong answers'; }
see_all() { get /proc/1/comm; [ -n "$x" ] || { echo '@@ needs root'; exit; }; }
age() { get "/proc/$1/stat"; set -- ${x##*") "}; get /proc/uptime; [ $# -gt 19 ] && x=$((${x%%.*} - ${20} / 100)); }
"#;

/// Defines `trusted PATH`, which ends the script if root is about to run something that another
/// user could alter.
pub const TRUSTED: &str = r#"trusted() { [ "$(id -u)" = 0 ] || return 0; p=$(readlink -f "$1") || return 0
  while [ -n "$p" ]; do
    [ -z "$(find "$p" -maxdepth 0 \( ! -user 0 -o -perm /022 ! -perm -1000 \) 2>/dev/null)" ] ||
      { echo "not run as root: an ordinary user can write $p"; exit 126; }
    p=${p%/*}
  done; }
"#;

/// A read whose script may use the prelude.
pub fn probe(operation: &'static str, script: &str) -> Request {
    Request::read(operation, format!("{PRELUDE}{}\n", script.trim()))
}

/// The same, for a script that takes a tree or a GPU.
pub fn load(operation: &'static str, script: &str) -> Request {
    Request::load(operation, format!("{PRELUDE}{}\n", script.trim()))
}

/// All that a script prints if `see_all` ends it.
pub const NEEDS_ROOT: &str = "@@ needs root\n";

/// Ends the processes whose environment has `$mark`, and prints a line for each.
pub const END_MARKED: &str = r#"
    marked() { grep -lsazxF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
    found=$(marked); [ -n "$found" ] || exit 0
    echo "$found"; kill -TERM $found; sleep 2; kill -KILL $(marked); :"#;
