//! Which hosts the panes show, and in what order.

use std::cmp::Ordering;

use crate::base::{re, text, version, worded};
use crate::checks::ATTRIBUTES;
use crate::inventory::{Evaluator, NodeSet, natural};
use crate::model::Status;
use crate::state::State;

/// What hosts can be sorted by, after their names.
pub const SORTS: &[&str] =
    &["name", "status", "rung", "os", "kernel", "driver", "nccl", "gib", "ofed", "sharp"];
/// What can be compared, besides the versions.
const FACTS: &[&str] = &["role", "status", "rung", "owner", "rack", "slurm", "job", "user"];

worded! { enum Condition { Drained = "drained", Down = "down", Idle = "idle", Busy = "busy", Waived = "waived" } }
worded! { enum Relation { Is = "=", IsNot = "!=", Below = "<", AtMost = "<=", Above = ">", AtLeast = ">=" } }

#[derive(Clone, Debug)]
enum Term {
    Status(Status),
    Condition(Condition),
    Fact { name: String, relation: Relation, value: String },
    Hosts(NodeSet),
    Part(String),
    Not(Box<Term>),
    Any(Vec<Term>),
}

/// Words that must all hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: String,
    terms: Vec<Term>,
}

fn values(state: &State, index: usize, fact: &str) -> Vec<String> {
    let host = &state.hosts[index];
    let name = &state.names().names()[index];
    let only = match fact {
        "job" => return state.slurm.jobs_on(name).map(|job| job.id.clone()).collect(),
        "user" => return state.slurm.jobs_on(name).map(|job| job.user.clone()).collect(),
        "role" => Some(host.profile.role.to_string()),
        "status" => host.profile.status.map(|status| status.to_string()),
        "rung" => Some(host.profile.rung.to_string()),
        "owner" => host.owner.as_deref().map(Into::into),
        "rack" => state.places.of(name).map(|place| place.rack.clone()),
        "slurm" => state.slurm.node(index).map(|node| node.state.clone()),
        _ => host.profile.attributes.get(fact).cloned(),
    };
    only.into_iter().collect()
}

impl Relation {
    /// `2.27.5` is `2.27`, and so neither below it nor above.
    fn holds(self, found: &str, value: &str) -> bool {
        let is_equal = found.split(' ').any(|word| version::meets(word, value));
        let number = found.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let order =
            if is_equal { Ordering::Equal } else { natural(number.unwrap_or(found), value) };
        match self {
            Self::Is => is_equal,
            Self::IsNot => !is_equal,
            Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Above => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

impl Condition {
    fn holds(self, state: &State, index: usize) -> bool {
        let node = state.slurm.node(index);
        match self {
            Self::Drained => node.is_some_and(|node| node.is_drained()),
            Self::Down => node.is_some_and(|node| node.state.starts_with("down")),
            Self::Idle => node.is_some_and(|node| node.state.starts_with("idle")),
            Self::Busy => node.is_some_and(|node| node.is_in_a_job()),
            Self::Waived => state
                .waivers
                .iter()
                .any(|waiver| waiver.hosts.contains(&state.names().names()[index])),
        }
    }
}

impl Term {
    fn of_keyword(word: &str) -> Option<Self> {
        word.parse().map(Self::Status).or_else(|_| word.parse().map(Self::Condition)).ok()
    }

    fn parse(word: &str, state: &State) -> Result<Self, String> {
        if let Some(rest) = word.strip_prefix('!').filter(|rest| !rest.starts_with('!')) {
            return Self::parse(rest, state).map(|term| Self::Not(Box::new(term)));
        }
        if let Some(parts) = re!(r"^(\w+)(!=|<=?|>=?|=)(.*)$").captures(word) {
            let name = parts[1].to_lowercase();
            let known = [ATTRIBUTES, FACTS].concat();
            if !known.contains(&name.as_str()) {
                return Err(format!("the fact {}", text::not_one_of(&parts[1], known)));
            }
            return Ok(Self::Fact {
                name,
                relation: parts[2].parse()?,
                value: parts[3].to_lowercase(),
            });
        }
        if let Some(keywords) = word.split(',').map(Self::of_keyword).collect() {
            return Ok(Self::Any(keywords));
        }
        if re!(r"^[\w.-]+$").is_match(word) && !state.names().contains(word) {
            return Ok(Self::Part(word.to_lowercase()));
        }
        let groups =
            state.header.groups.iter().map(|(name, hosts)| (name.clone(), hosts.to_string()));
        Evaluator::new(&groups.collect(), state.names().clone()).evaluate(word).map(Self::Hosts)
    }

    fn admits(&self, state: &State, index: usize) -> bool {
        let name = &state.names().names()[index];
        match self {
            Self::Status(status) => state.statuses[index] == Some(*status),
            Self::Condition(condition) => condition.holds(state, index),
            Self::Hosts(hosts) => hosts.contains(name),
            Self::Part(part) => name.to_lowercase().contains(part),
            Self::Not(term) => !term.admits(state, index),
            Self::Any(terms) => terms.iter().any(|term| term.admits(state, index)),
            // `nccl=` finds the hosts that have none.
            Self::Fact { name, relation, value } if value.is_empty() => {
                values(state, index, name).is_empty() == (*relation == Relation::Is)
            }
            Self::Fact { name, relation, value } => values(state, index, name)
                .iter()
                .any(|found| relation.holds(&found.to_lowercase(), value)),
        }
    }
}

impl Filter {
    pub fn parse(text: &str, state: &State) -> Result<Self, String> {
        let terms = text.split_whitespace().map(|word| Term::parse(word, state));
        Ok(Self { text: text.trim().into(), terms: terms.collect::<Result<_, _>>()? })
    }

    /// Positions in the fleet.
    pub fn apply(&self, state: &State, sort: &str) -> Vec<usize> {
        let all = 0..state.hosts.len();
        let mut shown: Vec<_> =
            all.filter(|&index| self.terms.iter().all(|term| term.admits(state, index))).collect();
        let attribute = |index: &usize| {
            state.hosts[*index].profile.attributes.get(sort).map_or("", String::as_str)
        };
        match sort {
            "name" => {}
            "status" => shown.sort_by_key(|&index| std::cmp::Reverse(state.statuses[index])),
            "rung" => shown.sort_by_key(|&index| state.hosts[index].profile.rung),
            _ => shown.sort_by(|left, right| natural(attribute(left), attribute(right))),
        }
        shown
    }
}
