//! What the scripts that run on hosts share.

use crate::remote::Request;

/// What every script may use: `has PROGRAM`, `get FILE` (its first line, into `x`) and `t SECONDS
/// COMMAND`.
pub const PRELUDE: &str = r#"PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin:/opt/ufm/opensm/sbin:/opt/ufm/opensm/bin; LC_ALL=C; export PATH LC_ALL
has() { command -v "$1" >/dev/null 2>&1; }
get() { x=; [ ! -r "$1" ] || read -r x 2>/dev/null <"$1"; }
t() { if has timeout; then timeout -k 2 "$@"; else shift; "$@"; fi; }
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
