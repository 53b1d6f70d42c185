//! The lines of a job's output that matter, and cutting a log down to them on its host.

use crate::base::text::quote;

/// Only lines with one of these are looked at; nearly all of a large log has none. The search is
/// fast while there are under 64, and none begins like a common word of NCCL's.
#[rustfmt::skip]
pub const MARKS: &[&str] = &[
    "WARN ", "Using ", "L version ", "Initializing gIB", "nranks ", "nRanks ", "cudaDriverVersion", " initialized on ",
    "Disabled for HCA", "IFNAME set", "rror", "RROR", "ailed", "ailure", "atchdog", "imeout", "imed out", "xception",
    "undefined symbol", "(required by ", "out of memory", "Traceback", "terminate called", "signal", "core dumped",
    "ation fault", "oom-kill", "oom_kill", "Killed", "exit code", "non-zero", "MPI_ABORT", "Invalid number of",
    "NVRM: ", "mlx5_core ", "tree_type:", "busbw", "Got completion", "closed by remote", "Duplicate GPU", "interface found",
    "init.cc:", "init.cu:", "group.cc:", "enqueue.cc:",
];

/// How much of a log's ranks is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranks {
    /// Where each ran, and whether it got through its start.
    Each,
    /// Only how many there were.
    Count,
}

/// Defines `digest FILE...`. Of lines that differ only in their numbers it keeps three for each
/// host, so that no size of job hides its end; and one line for each rank that timed out.
pub fn function(ranks: Ranks) -> String {
    let marks: String = MARKS.iter().map(|mark| format!(" -e {}", quote(mark))).collect();
    let each_rank = u8::from(ranks == Ranks::Each);
    let sieve = r#"'
      { key = $0; most = 3; host = "" }
      match($0, /[A-Za-z0-9_.-]+:[0-9]+:[0-9]+ \[/) { host = substr($0, RSTART, RLENGTH); sub(/:.*/, "", host); key = substr($0, RSTART + RLENGTH) }
      /NCCL INFO/ && !/Using network|NCCL version|gIB v|nranks |nNodes 1 |Disabled for HCA|IFNAME|Bootstrap|NET\/IB : Using|Watchdog|:[0-9]+ -> [1-6]/ { next }
      /Using network|NCCL version|gIB v/ { sub(/^[^]]*\]/, "", key); if (!seen[host key]++) print substr($0, 1, 500); next }
      { gsub(/[0-9a-f]*[0-9][0-9a-f]*/, "", key); key = host substr(key, 1, 120) }
      match($0, /Rank [0-9]+\] Watchdog caught/) { key = substr($0, RSTART, RLENGTH); most = 1; if (match($0, /\[rank[0-9]+\]/)) key = substr($0, RSTART, RLENGTH) }
      match($0, /rank [0-9]+ nranks [0-9]+/) { key = substr($0, RSTART, RLENGTH) ($0 ~ /Init START/); most = 1; if (!each_rank) { sub(/rank [0-9]+/, "", key); if (/Init START/) next } }
      is_last_error || seen[key]++ < most { print substr($0, 1, 500) }
      { is_last_error = /Last error:$/ }'"#;
    format!(
        "digest() {{ {{ t 100 grep -ahF -A1 --no-group-separator{marks} -- \"$@\"; [ $? -le 1 ] || \
         broken 'grep did not get to its end'; }} | awk -v each_rank={each_rank} {sieve}; }}\n"
    )
}
