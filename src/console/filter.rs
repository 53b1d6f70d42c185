//! Which hosts the panes show, and in what order.

use crate::base::{re, text, version};
use crate::checks::ATTRIBUTES;
use crate::inventory::{Evaluator, NodeSet, natural};
use crate::model::Status;
use crate::state::{HostState, State};

/// What hosts can be sorted by, after their names.
pub const SORTS: &[&str] =
    &["name", "status", "rung", "os", "kernel", "driver", "nccl", "gib", "ofed", "sharp"];

#[derive(Clone, Debug)]
enum Term {
    Status(Status),
    Fact { name: String, value: String, is_equal: bool },
    Hosts(NodeSet),
    Part(String),
}

/// Words that must all hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: String,
    terms: Vec<Term>,
}

fn fact(host: &HostState, name: &str) -> Option<String> {
    match name {
        "role" => Some(host.profile.role.to_string()),
        "status" => Some(host.profile.status?.to_string()),
        "rung" => Some(host.profile.rung.to_string()),
        "owner" => host.owner.as_deref().map(Into::into),
        _ => host.profile.attributes.get(name).cloned(),
    }
}

impl Term {
    fn parse(word: &str, state: &State) -> Result<Self, String> {
        if let Some(parts) = re!(r"^(\w+)(!?)=(.*)$").captures(word) {
            let name = parts[1].to_lowercase();
            let known = [ATTRIBUTES, &["role", "status", "rung", "owner"]].concat();
            if !known.contains(&name.as_str()) {
                return Err(format!("the fact {}", text::not_one_of(&parts[1], known)));
            }
            return Ok(Self::Fact {
                name,
                value: parts[3].to_lowercase(),
                is_equal: parts[2].is_empty(),
            });
        }
        if let Ok(status) = word.parse() {
            return Ok(Self::Status(status));
        }
        if re!(r"^[\w.-]+$").is_match(word) && !state.names().contains(word) {
            return Ok(Self::Part(word.to_lowercase()));
        }
        let groups =
            state.header.groups.iter().map(|(name, hosts)| (name.clone(), hosts.to_string()));
        Evaluator::new(&groups.collect(), state.names().clone()).evaluate(word).map(Self::Hosts)
    }
}

impl Filter {
    pub fn parse(text: &str, state: &State) -> Result<Self, String> {
        let terms = text.split_whitespace().map(|word| Term::parse(word, state));
        Ok(Self { text: text.trim().into(), terms: terms.collect::<Result<_, _>>()? })
    }

    fn admits(&self, name: &str, host: &HostState) -> bool {
        self.terms.iter().all(|term| match term {
            Term::Status(status) => host.profile.status == Some(*status),
            Term::Hosts(hosts) => hosts.contains(name),
            Term::Part(part) => name.to_lowercase().contains(part),
            Term::Fact { name, value, is_equal } => match fact(host, name)
                .map(|found| found.to_lowercase())
            {
                Some(found) => {
                    (!value.is_empty() && found.split(' ').any(|word| version::meets(word, value)))
                        == *is_equal
                }
                // `nccl=` finds the hosts that have none.
                None => value.is_empty() && *is_equal,
            },
        })
    }

    /// Positions in the fleet. None stands for all of them, in order.
    pub fn apply(&self, state: &State, sort: &str) -> Option<Vec<usize>> {
        if self.terms.is_empty() && sort == "name" {
            return None;
        }
        let mut shown: Vec<_> = state
            .names()
            .iter()
            .enumerate()
            .filter(|(index, name)| self.admits(name, &state.hosts[*index]))
            .map(|(index, _)| index)
            .collect();
        let attribute = |index: &usize| {
            state.hosts[*index].profile.attributes.get(sort).map_or("", String::as_str)
        };
        match sort {
            "name" => {}
            "status" => {
                shown.sort_by_key(|&index| std::cmp::Reverse(state.hosts[index].profile.status))
            }
            "rung" => shown.sort_by_key(|&index| state.hosts[index].profile.rung),
            _ => shown.sort_by(|left, right| natural(attribute(left), attribute(right))),
        }
        Some(shown)
    }
}
