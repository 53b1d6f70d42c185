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

impl Filter {
    pub fn parse(text: &str, state: &State) -> Result<Self, String> {
        let groups = state
            .header
            .groups
            .iter()
            .map(|(name, hosts)| (name.clone(), hosts.to_string()))
            .collect();
        let names = || ATTRIBUTES.iter().copied().chain(["role", "status", "rung", "owner"]);
        let term = |word: &str| match (re!(r"^(\w+)(!?)=(.*)$").captures(word), word.parse()) {
            (Some(parts), _) if !names().any(|name| name.eq_ignore_ascii_case(&parts[1])) => {
                Err(format!("the fact {}", text::not_one_of(&parts[1], names())))
            }
            (Some(parts), _) => Ok(Term::Fact {
                name: parts[1].to_lowercase(),
                value: parts[3].to_lowercase(),
                is_equal: parts[2].is_empty(),
            }),
            (_, Ok(status)) => Ok(Term::Status(status)),
            _ if re!(r"^[\w.-]+$").is_match(word) && !state.names().contains(word) => {
                Ok(Term::Part(word.to_lowercase()))
            }
            _ => Evaluator::new(&groups, state.names().clone()).evaluate(word).map(Term::Hosts),
        };
        Ok(Self {
            text: text.trim().into(),
            terms: text.split_whitespace().map(term).collect::<Result<_, _>>()?,
        })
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
