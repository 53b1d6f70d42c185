//! The watcher: one long script on a host, which says when a fact is worth reading again.

use super::adapters::CABLE_COUNTERS;
use super::logs::{kernel, opensm};
use super::services::DAEMONS;
use super::{Facts, value};
use crate::base::text::quote;
use crate::remote::{Lane, Request};

pub const OPERATION: &str = "watch";
/// Its exit status where it would see more as root.
pub const NEEDS_ROOT: i32 = 77;
/// It shows that it lives at least this often, and so ends this soon after its connection.
const LONGEST_BEAT_SECONDS: u64 = 5;
/// A counter is a query to the adapter's firmware, and a host has thousands of processes, so both
/// are left out of most looks.
const LOOKS_A_SEARCH: u64 = 6;
const YEAR_SECONDS: u64 = 365 * 24 * 3600;

/// What has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue {
    Ports,
    Counters,
    Daemons,
    KernelLog,
    ManagerLog,
}

impl Cue {
    pub const ALL: [Self; 5] =
        [Self::Ports, Self::Counters, Self::Daemons, Self::KernelLog, Self::ManagerLog];

    /// As the script prints it.
    pub fn letter(self) -> u8 {
        match self {
            Self::Ports => b'p',
            Self::Counters => b'c',
            Self::Daemons => b's',
            Self::KernelLog => b'k',
            Self::ManagerLog => b'f',
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Login {
    /// It ends with [`NEEDS_ROOT`] if the login user cannot see all.
    AsksForRoot,
    Root,
    /// It watches what the login user can see.
    MakesDo,
}

pub fn beat_seconds(period: u64) -> u64 {
    period.min(LONGEST_BEAT_SECONDS)
}

fn manager_log(facts: &Facts) -> Option<String> {
    Some(opensm::path(value(&facts.services)?, value(&facts.configs)?))
}

/// It looks at least every `period` seconds. bash is the one shell that can wait without a process.
pub fn request(facts: &Facts, period: u64, login: Login) -> Request {
    let kernel_lines = if facts.kernel_log.is_some() { kernel::NOTABLE } else { "" };
    let variables = [
        ("beats_a_look", (period.min(YEAR_SECONDS) / beat_seconds(period)).to_string()),
        ("beat", beat_seconds(period).to_string()),
        ("looks_a_search", LOOKS_A_SEARCH.to_string()),
        ("counters", CABLE_COUNTERS.join(" ")),
        ("daemons", DAEMONS.into()),
        ("kernel_lines", kernel_lines.into()),
        ("manager_lines", opensm::REWIRING.into()),
        ("manager_log", manager_log(facts).unwrap_or_default()),
        ("needs_root", NEEDS_ROOT.to_string()),
        ("may_ask", if login == Login::AsksForRoot { "yes" } else { "" }.into()),
    ];
    let variables = variables.map(|(name, value)| format!("{name}={}\n", quote(&value))).concat();
    let program = variables + include_str!("watch.sh");
    // As a variable, the program stays out of the host's list of processes, and needs no pipeline
    // with a shell to wait for it.
    let script = format!(
        "unset BASH_ENV; export PATH=\"$PATH:/usr/sbin:/sbin\" LC_ALL=C watcher={}\n\
         exec bash --norc -c 'eval \"$watcher\"' sharpdeck-watch",
        quote(&program)
    );
    Request {
        root: login == Login::Root,
        lane: Lane::Watcher,
        ..Request::read(OPERATION, script).within(YEAR_SECONDS)
    }
}
