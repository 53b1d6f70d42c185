//! What is read from hosts. Each source is a short script, a pure parser and a type; nothing here judges or does I/O.

pub mod acs;
pub mod appliance;
pub mod bench;
pub mod busy;
pub mod cards;
pub mod container;
pub mod fabric;
pub mod firewall;
pub mod gpu;
pub mod hello;
pub mod keyfile;
pub mod launch;
pub mod libraries;
pub mod logs;
pub mod managers;
pub mod packages;
pub mod ports;
pub mod reach;
pub mod services;
pub mod slurm;
pub mod switch;
pub mod system;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::inventory::Role;
use crate::remote::{Reply, Request};
use crate::settings::Settings;

/// What every script may use: `has PROGRAM`, `get FILE` (its first line, into `x`) and `t SECONDS COMMAND`.
const PRELUDE: &str = r#"PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin:/opt/ufm/opensm/sbin:/opt/ufm/opensm/bin; LC_ALL=C; export PATH LC_ALL
has() { command -v "$1" >/dev/null 2>&1; }
get() { x=; [ ! -r "$1" ] || read -r x 2>/dev/null <"$1"; }
t() { if has timeout; then timeout -k 2 "$@"; else shift; "$@"; fi; }
"#;

/// Defines `trusted PATH`, which ends the script if root is about to run something that another user could alter.
pub const TRUSTED: &str = r#"trusted() { [ "$(id -u)" = 0 ] || return 0; p=$(readlink -f "$1") || return 0
  while [ -n "$p" ]; do
    [ -z "$(find "$p" -maxdepth 0 \( ! -user 0 -o -perm /022 ! -perm -1000 \) 2>/dev/null)" ] ||
      { echo "not run as root: an ordinary user can write $p"; exit 126; }
    p=${p%/*}
  done; }
"#;

/// A read whose script may use the prelude.
pub fn probe(operation: &'static str, script: &str) -> Request {
    Request::new(operation, format!("{PRELUDE}{}\n", script.trim()))
}

/// None until it has been read, or where it does not apply; then the value, or why there is none.
pub type Known<T> = Option<Result<T, String>>;

pub fn value<T>(known: &Known<T>) -> Option<&T> {
    known.as_ref()?.as_ref().ok()
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Pace {
    /// Cheap enough to repeat every few seconds.
    Quick,
    /// Read at the start, after a change, and on request.
    Full,
    /// Read only before work that needs it.
    OnDemand,
}

/// What a source may know besides its host's other facts.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub role: Role,
    pub settings: &'a Settings,
    /// Where clients should find `sharp_am`, once that is known.
    pub am: Option<&'a reach::Endpoint>,
    pub nccl_path: Option<&'a str>,
}

pub trait Fact: Sized + PartialEq {
    const ID: &'static str;
    const NEEDS: &'static [&'static str] = &[];
    const PACE: Pace = Pace::Full;

    /// None where the fact does not apply.
    fn request(facts: &Facts, context: Context) -> Option<Request>;
    fn parse(output: &str, context: Context) -> Result<Self, String>;
}

pub struct Source {
    pub id: &'static str,
    pub needs: &'static [&'static str],
    pub pace: Pace,
    pub request: fn(&Facts, Context) -> Option<Request>,
    /// Stores the reply, or forgets the fact, and says whether its value changed.
    pub store: fn(&mut Facts, Option<&Reply>, Context) -> bool,
}

macro_rules! facts {
    ($($field:ident: $type:ty),+ $(,)?) => {
        /// Everything known about one host.
        #[derive(Clone, Default)]
        pub struct Facts {
            $(pub $field: Known<$type>,)+
            /// By rail, and by whether streaming was asked for.
            pub hello: BTreeMap<(String, bool), Result<hello::Hello, String>>,
            /// Whether each site check held.
            pub site: BTreeMap<String, Result<bool, String>>,
        }

        /// Slow tools come last, so that one that hangs costs no other fact.
        pub const SOURCES: &[Source] = &[$(Source {
            id: <$type>::ID,
            needs: <$type>::NEEDS,
            pace: <$type>::PACE,
            request: <$type>::request,
            store: |facts, reply, context| {
                let new = reply.map(|reply| reply.whole().and_then(|output| <$type>::parse(output, context)));
                std::mem::replace(&mut facts.$field, new) != facts.$field
            },
        }),+];
    };
}

facts! {
    system: system::System,
    ports: ports::Ports,
    services: services::Services,
    packages: packages::Packages,
    gpus: gpu::Gpus,
    libraries: libraries::Libraries,
    switch: switch::OnboardSm,
    appliance: appliance::Appliance,
    cards: cards::Cards,
    configs: managers::Configs,
    firewall: firewall::Firewall,
    sm_log: logs::opensm::SmLog,
    am_log: logs::sharp_am::AmLog,
    nccl_log: logs::nccl::NcclLog,
    acs: acs::Acs,
    reach: reach::Reach,
    busy: busy::Busy,
}

/// A script's output: `key=value` lines, then sections that each begin with a line `@@ name`.
pub struct Sections<'a> {
    head: &'a str,
    sections: Vec<(&'a str, &'a str)>,
}

impl<'a> Sections<'a> {
    pub fn new(output: &'a str) -> Self {
        let (head, rest) = match output.strip_prefix("@@ ") {
            Some(rest) => ("", Some(rest)),
            None => {
                output.split_once("\n@@ ").map_or((output, None), |(head, rest)| (head, Some(rest)))
            }
        };
        let sections = rest
            .into_iter()
            .flat_map(|rest| rest.split("\n@@ "))
            .map(|section| section.split_once('\n').unwrap_or((section, "")));
        Self { head, sections: sections.collect() }
    }

    pub fn values(&self, key: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.head
            .lines()
            .filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
            .map(str::trim)
    }

    /// The first value that is not empty.
    pub fn value(&self, key: &'a str) -> Option<&'a str> {
        self.values(key).find(|value| !value.is_empty())
    }

    pub fn text(&self, key: &'a str) -> Option<String> {
        self.value(key).map(str::to_owned)
    }

    pub fn section(&self, name: &str) -> Option<&'a str> {
        self.sections.iter().find(|section| section.0 == name).map(|section| section.1)
    }

    /// Scripts end with `@@ end`, so that empty output is never taken for "nothing found".
    pub fn complete(output: &'a str) -> Result<Self, String> {
        let sections = Self::new(output);
        sections
            .section("end")
            .map(|_| sections)
            .ok_or_else(|| "the probe's output was not understood".into())
    }
}

/// The first group of the first match.
pub fn capture<'a>(pattern: &regex::Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

/// A number in decimal, or in hexadecimal after `0x`.
pub fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}
