//! What apt or dnf says that a transaction would do to each package.

use std::fmt;

use super::query::answer;
use crate::base::{re, worded};
use crate::plans::Ending;
use crate::remote::Reply;

worded! {
    pub enum Sign { Added = "+", Replaced = "~", Removed = "-" }
}

/// What a transaction would do to one package. A version is empty where it is not told.
#[derive(Clone, PartialEq)]
pub struct Effect {
    pub sign: Sign,
    pub name: String,
    pub old: String,
    pub new: String,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sign, name, old, new } = self;
        let arrow = if old.is_empty() || new.is_empty() { "" } else { " → " };
        write!(f, "{sign} {name} {old}{arrow}{new}")
    }
}

fn apt_effect(line: &str) -> Option<Effect> {
    let parts = re!(r"^(?:Inst|Remv) ([^\s:]+)\S*(?: \[(\S+)\])?(?: \((\S+))?").captures(line)?;
    let [old, new] =
        [2, 3].map(|number| parts.get(number).map_or("", |part| part.as_str()).to_owned());
    let sign = match (old.is_empty(), new.is_empty()) {
        (_, true) => Sign::Removed,
        (true, false) => Sign::Added,
        (false, false) => Sign::Replaced,
    };
    Some(Effect { sign, name: parts[1].into(), old, new })
}

/// A row of dnf's table, under the heading that gave `sign`.
fn dnf_effect(sign: Sign, line: &str) -> Option<Effect> {
    let row = re!(r"^ (\S+)(?:\s+\S+\s+(\S+))?").captures(line)?;
    let version = row.get(2).map_or("", |version| version.as_str()).to_owned();
    let (old, new) =
        if sign == Sign::Removed { (version, String::new()) } else { (String::new(), version) };
    Some(Effect { sign, name: row[1].into(), old, new })
}

pub fn effects(reply: &Reply) -> Result<Vec<Effect>, Ending> {
    const HEADINGS: [(&str, Sign); 4] = [
        ("Installing", Sign::Added),
        ("Upgrading", Sign::Replaced),
        ("Downgrading", Sign::Replaced),
        ("Removing", Sign::Removed),
    ];
    let sections = answer(reply)?;
    let mut effects = Vec::new();
    let mut heading = None;
    for line in sections.section("answer").unwrap_or_default().lines() {
        if line.starts_with(' ') {
            effects.extend(heading.and_then(|sign| dnf_effect(sign, line)));
        } else {
            heading =
                HEADINGS.into_iter().find(|(word, _)| line.starts_with(word)).map(|(_, sign)| sign);
            effects.extend(apt_effect(line));
        }
    }
    Ok(effects)
}
