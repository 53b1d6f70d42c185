//! What the engine says. The record, the console and the reports are all made from these events and
//! nothing else.
//!
//! This is a stored format. A new field must be optional. Any other change needs a new [`FORMAT`],
//! a step in `journal::upgrade` and a fixture.

pub mod mask;
pub mod overlap;
mod profile;
mod summary;
mod wiring;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use profile::{Profile, Rail, Socket, Versions};
use serde::{Deserialize, Serialize};
pub use summary::{NO_MASTER, Summary, Trend};
pub use wiring::{Cabled, Switch};

use crate::base::worded;
use crate::checks::allocation::Allocation;
use crate::facts::slurm;
use crate::facts::trial::Trial;
use crate::inventory::{NodeSet, Places};
use crate::model::acceptance::Acceptance;
use crate::model::{Culprit, Finding, Measurement, Platform, Stamp, Status, Step, Waiver};
use crate::plans::{Cadence, Ending, Plan};
use crate::remote;
use crate::remote::{Failure, Peer, Reply};

pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub format: u32,
    pub version: String,
    pub session: String,
    /// UTC. Each event's `t` counts milliseconds from here.
    pub started: String,
    pub user: String,
    pub sudo_user: Option<String>,
    pub machine: String,
    pub command_line: String,
    pub ticket: Option<String>,
    /// The scenario, if the fleet is simulated.
    pub demo: Option<String>,
    /// When the capture was taken, if the hosts were read from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<String>,
    pub read_only: bool,
    pub fleet: Option<String>,
    pub colour: Option<String>,
    pub hosts: NodeSet,
    pub groups: BTreeMap<String, NodeSet>,
    /// The versions that the fleet file asks for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub expected: BTreeMap<String, String>,
    /// Where the paths of the command line count from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Who took the session over, and when. The state learns them from later events.
    #[serde(skip)]
    pub successors: Vec<(u64, Person)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    /// Also under sudo.
    pub name: String,
    pub machine: String,
}

impl std::fmt::Display for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}@{}", self.name, self.machine)
    }
}

impl Header {
    pub fn origin(&self) -> jiff::Timestamp {
        self.started.parse().unwrap_or_default()
    }

    /// Who was in charge at a moment of the session.
    pub fn operator_at(&self, millis: u64) -> Person {
        let successor = self.successors.iter().rfind(|(since, _)| *since <= millis);
        let first = || Person { name: self.operator().into(), machine: self.machine.clone() };
        successor.map_or_else(first, |(_, person)| person.clone())
    }

    /// The person who opened the session, also under sudo.
    pub fn operator(&self) -> &str {
        self.sudo_user.as_deref().unwrap_or(&self.user)
    }

    /// A moment of the session, in seconds since 1970.
    pub fn seconds(&self, millis: u64) -> i64 {
        self.origin().as_millisecond().saturating_add_unsigned(millis) / 1000
    }

    pub fn stamp(&self, millis: u64) -> Stamp {
        Stamp { by: self.operator_at(millis).name, at: self.seconds(millis) }
    }

    pub fn time(&self, millis: u64, pattern: &str) -> String {
        crate::base::clock::format(self.origin(), millis, pattern)
    }
}

worded! {
    pub enum Ended { Exited = "exited", Timeout = "timeout", Lost = "lost", Unreachable = "unreachable" }
}

/// What a command printed, and how it ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Output {
    pub outcome: Ended,
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
    /// Tells apart outputs that masking, a cut or decoding has made alike. It says nothing of secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<usize>,
    /// Why it did not exit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Output {
    /// As near to the reply as it still tells.
    pub fn reply(&self) -> Reply {
        let outcome = match (self.exit, self.outcome) {
            (Some(status), _) => remote::Outcome::Exited(status),
            (None, Ended::Timeout) => remote::Outcome::Timeout,
            (None, Ended::Lost) => remote::Outcome::Lost,
            (None, _) => remote::Outcome::NotRun(self.reason.clone().unwrap_or_default()),
        };
        let (stdout, stderr) = (self.stdout.clone(), self.stderr.clone());
        Reply { stdout, stderr, truncated: self.truncated, ..Reply::of(outcome) }
    }

    pub fn new(reply: &Reply) -> Self {
        let outcome = match reply.outcome {
            remote::Outcome::Exited(_) => Ended::Exited,
            remote::Outcome::Timeout => Ended::Timeout,
            remote::Outcome::Lost | remote::Outcome::Cancelled => Ended::Lost,
            remote::Outcome::NotRun(_) | remote::Outcome::Unreachable(_) => Ended::Unreachable,
        };
        let kept = |text: &str| text[..text.floor_char_boundary(remote::OUTPUT_CAP)].to_owned();
        let stdout = kept(&reply.stdout);
        let stderr = kept(&reply.stderr);
        let reason = reply.whole().err().filter(|_| outcome != Ended::Exited);
        Self {
            outcome,
            exit: reply.exit(),
            truncated: reply.truncated || stdout.len() < reply.stdout.len(),
            stdout,
            stderr,
            reason,
            variant: None,
        }
    }

    pub fn status(&self) -> Status {
        match self.exit {
            Some(0) => Status::Pass,
            Some(_) => Status::Fail,
            None => Status::Unknown,
        }
    }

    pub fn verdict(&self) -> String {
        let cut = if self.truncated { ", output cut" } else { "" };
        self.exit
            .map_or_else(|| self.reason.clone().unwrap_or_default(), |exit| format!("exit {exit}"))
            + cut
    }

    pub fn text(&self) -> String {
        let gap = if self.stdout.is_empty() || self.stdout.ends_with('\n') { "" } else { "\n" };
        format!("{}{gap}{}", self.stdout, self.stderr)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Opened(Arc<Header>),
    Connected {
        host: Arc<str>,
        peer: Peer,
    },
    Unreached {
        host: Arc<str>,
        failure: Failure,
    },
    /// Where the hosts and switches stand.
    Placed {
        places: Arc<Places>,
    },
    /// Stored once, and named by its id afterwards.
    Script {
        id: String,
        text: Arc<str>,
    },
    /// A fact whose parsed value changed.
    Fact {
        host: Arc<str>,
        fact: String,
        script: String,
        root: bool,
        output: Output,
        /// The lines that `output` leaves out, as the host's last output of this fact has them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        kept: Vec<overlap::Kept>,
    },
    /// A round of reads, in which everything that no `fact` mentions was unchanged.
    Read {
        hosts: NodeSet,
        full: bool,
    },
    Profile {
        host: Arc<str>,
        profile: Profile,
    },
    /// `order` names every finding that stands; `changed` has those that are new or different.
    Findings {
        platform: Platform,
        changed: Vec<Arc<Finding>>,
        order: Vec<String>,
        steps: Arc<Vec<Step>>,
        culprits: Arc<Vec<Culprit>>,
    },
    /// The values of one check that are new, different or withdrawn.
    Measured {
        check: String,
        values: Vec<Measurement>,
    },
    Swept {
        took_ms: u64,
        /// Errors a minute since the sweep before, on the worst cables, by their lower switches'
        /// ports. None if there was nothing to compare with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        errors: Option<Vec<(Socket, u64)>>,
    },
    Fabric {
        subnets: Arc<Vec<Summary>>,
        changes: Vec<String>,
        /// Those of the changes that are for the better.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        repairs: Vec<String>,
    },
    Wiring {
        subnets: Arc<Vec<Vec<Switch>>>,
    },
    Trees {
        subnets: Arc<Vec<Allocation>>,
    },
    /// What has changed in Slurm. With a gap, nothing is known of it any more.
    Slurm {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gap: Option<String>,
        /// With no node, Slurm does not know these hosts.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        nodes: Vec<(NodeSet, Option<slurm::Node>)>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        jobs: Vec<Arc<slurm::Job>>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        ended: Vec<String>,
    },
    /// What one host's repositories have of a recipe, the oldest first; or why that is not known.
    Offered {
        recipe: String,
        host: Arc<str>,
        versions: Result<Vec<String>, String>,
    },
    /// Earlier test results of these hosts no longer count.
    Stale {
        hosts: NodeSet,
        why: String,
    },
    /// On disk before anything is sent. The load's earlier trials on these hosts no longer count.
    LoadStarted {
        load: String,
        hosts: NodeSet,
    },
    Trial {
        trial: Arc<Trial>,
    },
    /// At each stage, before its loads are sent, and at the end.
    Acceptance(Arc<Acceptance>),
    Planned {
        plan: Arc<Plan>,
    },
    /// Finding to the plan that is shown beside it.
    Offers {
        offers: Arc<BTreeMap<String, String>>,
    },
    /// A plan that the operator asked for.
    Proposed {
        plan: String,
    },
    Approved {
        plan: String,
        change: String,
        how: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cadence: Option<Cadence>,
    },
    Declined {
        plan: String,
    },
    Refused {
        what: String,
        why: String,
    },
    /// On disk before anything is sent to these hosts.
    Intent {
        change: String,
        hosts: NodeSet,
    },
    Result {
        change: String,
        host: Arc<str>,
        ending: Ending,
        log: String,
    },
    /// The end of a change. `unmended` are the hosts on which its check still does not pass.
    Rechecked {
        change: String,
        unmended: NodeSet,
    },
    /// What became of a change that an earlier session left in doubt.
    Recovered {
        change: String,
        record: String,
        host: Arc<str>,
        ending: Ending,
    },
    Command {
        run: u64,
        hosts: NodeSet,
        text: String,
        sudo: bool,
    },
    Output {
        run: u64,
        host: Arc<str>,
        output: Arc<Output>,
    },
    ShellOpened {
        host: Arc<str>,
    },
    Trusted {
        host: Arc<str>,
        fingerprint: String,
        /// The fingerprints that the host had before.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replaces: Vec<String>,
    },
    Note {
        hosts: NodeSet,
        text: String,
        /// Of one that was taken over from an earlier session.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        given: Option<Stamp>,
    },
    /// Who is seeing to these hosts; nobody, if the name is empty.
    Assigned {
        hosts: NodeSet,
        owner: Arc<str>,
    },
    Waived(Waiver),
    /// It was lifted, or has come to its end.
    Unwaived(Waiver),
    /// What this earlier session left is taken over by the events that follow.
    Resumed {
        session: String,
    },
    /// Another process goes on with this record, for this operator.
    TakenOver {
        by: Person,
        command_line: String,
    },
    Notice {
        text: String,
    },
    Closed {
        signed: bool,
        /// How many were approved.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changes: Option<usize>,
    },
    /// The seal, and whatever a later version of this format adds.
    #[serde(other)]
    Other,
}
