//! One change on one host: running it, undoing it, and seeing what the host holds.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::catalogue::{Change, FLEET_FILES, SITE_CHECK};
use crate::Lab;
use crate::matrix::TOOLS;
use crate::support::{Home, Ran};

const FILES: &str = r#"
    find /etc /opt /usr/local/gib /usr/share/lab /usr/sbin/policy-rc.d* /usr/lib64/libnccl* /var/tmp \
        ! -type d ! -name ld.so.cache ! -name mtab ! -path '*/.gnupg/*' ! -path '/opt/ufm/files/log/*' -printf '%p %m %u %l\n' 2>/dev/null >/run/listing
    cut -d' ' -f1 /run/listing | xargs cksum 2>/dev/null | awk 'NR == FNR { sum[$3] = $1; next } { print "file", $0, sum[$1] }' - /run/listing
    dpkg-query -W -f 'package ${db:Status-Abbrev} ${Package} ${Version}\n' | grep -v '^package .[nc]'
    ! grep -q rocky /etc/os-release || rpm -qa --qf 'package %{NAME} %{VERSION}\n' | grep -v gpg-pubkey; true"#;

const LIVE: &str = r#"
    { for name in opensm sharp_am; do pgrep -x -r D,R,S $name >/dev/null && echo $name; done
      ls -d /sys/module/nvidia_peermem /run/flag /run/package-started-a-service; ip -br link show up | cut -d' ' -f1
      nft -s list ruleset | grep dport; } 2>/dev/null | sed 's/^/live /'"#;

const HOOKS: &str =
    "cd /usr/local/bin; chmod +x cut-point; ln -s cut-point sync; ln -s cut-point mv
    echo '/usr/local/bin/cut-point preinst' >/etc/lab-preinst
    echo 'pre-invoke=/usr/local/bin/cut-point dpkg' >/etc/dpkg/dpkg.cfg.d/cut";

/// A line for each file, with its mode, owner and checksum, each package, and what is running.
pub type Snapshot = BTreeSet<String>;

pub trait Rig {
    fn home(&self) -> &Home;
    fn shell(&self, host: &str, script: &str) -> String;
}

impl Rig for Lab {
    fn home(&self) -> &Home {
        self
    }

    fn shell(&self, host: &str, script: &str) -> String {
        self.on(host, script)
    }
}

pub struct Run {
    pub record: String,
    pub ran: Ran,
}

pub struct Bench<'a, R> {
    pub rig: R,
    pub change: &'a Change,
    records: Cell<usize>,
}

pub fn ensure(holds: bool, what: &str, ran: &Ran) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{what}; exit {:?}\n{}{}", ran.code, ran.out, ran.err)) }
}

pub fn same(what: &str, found: &Snapshot, wanted: &Snapshot, ran: &Ran) -> Result<(), String> {
    let extra = Vec::from_iter(found - wanted);
    let missing = Vec::from_iter(wanted - found);
    ensure(found == wanted, &format!("{what} has {extra:?} and lacks {missing:?}"), ran)
}

impl<'a> Bench<'a, Lab> {
    pub fn in_lab(change: &'a Change) -> Self {
        let bench = Self::new(Lab::start(1, change.lab), change);
        bench.rig.write("config/sharpdeck/checks/own.toml", SITE_CHECK);
        FLEET_FILES.iter().for_each(|(name, text)| bench.rig.write(name, text));
        bench
            .rig
            .write("config/sharpdeck/config.toml", "am_stable_seconds = 0\nlock_seconds = 1\n");
        bench
    }
}

impl<'a, R: Rig> Bench<'a, R> {
    pub fn new(rig: R, change: &'a Change) -> Self {
        let bench = Self { rig, change, records: Cell::new(0) };
        bench.plant();
        let hook = shlex::try_quote(include_str!("cut-point")).unwrap();
        bench.on(&format!("printf %s {hook} >/usr/local/bin/cut-point; {HOOKS}"));
        bench
    }

    pub fn plant(&self) {
        for (host, script) in &self.change.fault {
            self.rig.shell(host, &format!("{TOOLS}{script}"));
        }
    }

    pub fn on(&self, script: &str) -> String {
        self.rig.shell(self.change.host, script)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.on(&format!("{FILES}{LIVE}")).lines().map(str::to_owned).collect()
    }

    /// Runs `action` at the place that `at` names. See `cut-point`.
    pub fn arm(&self, at: &str, action: &str) {
        let action = shlex::try_quote(action).unwrap();
        self.on(&format!("rm -rf /run/cut; mkdir /run/cut; cd /run/cut; echo {at} >at; printf %s {action} >do; : >seen"));
    }

    /// Returns the places that were passed.
    pub fn disarm(&self) -> Vec<String> {
        self.on("rm /run/cut/at; cat /run/cut/seen").lines().map(str::to_owned).collect()
    }

    /// A new record's name, and the whole command line.
    pub fn line(&self, command: &str) -> [String; 2] {
        self.records.update(|count| count + 1);
        let record = format!("r{}", self.records.get());
        let line =
            format!("{command} {} --yes --allow-disruption --record {record}", self.change.targets);
        [record, line]
    }

    pub fn run(&self, command: &str) -> Run {
        let [record, line] = self.line(command);
        Run { ran: self.rig.home().run(&line), record }
    }

    /// How the session's first change first ended, as `changed` or `failed no_space`.
    pub fn ending(&self, run: &Run) -> String {
        let events = self.rig.home().events(&run.record);
        let ending =
            events.iter().find(|event| event["type"] == "result").map(|event| &event["ending"]);
        let word = |key| ending.and_then(|ending| ending[key].as_str()).unwrap_or_default();
        format!("{} {}", word("outcome"), word("cause")).trim().into()
    }

    /// Undoes sessions, newest first, and finds the host as it was.
    pub fn undo(&self, records: &[&str], before: &Snapshot) -> Result<(), String> {
        let mut last = None;
        for record in records.iter().rev() {
            let Run { ran, .. } = self.run(&format!("undo {record}"));
            ensure(ran.code == Some(0), "the undo failed", &ran)?;
            last = Some(ran);
        }
        same("the undone host", &self.snapshot(), before, &last.unwrap())
    }
}
