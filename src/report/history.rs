//! Who changed what on which hosts: a line for each change, as an auditor asks for it.

use serde::Serialize;

use super::csv;
use crate::base::{group_by, text};
use crate::events::Header;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::Outcome;
use crate::state::{Change, Run, State};

#[derive(Clone, Serialize)]
pub struct Deed {
    pub time: String,
    pub user: String,
    pub ticket: Option<String>,
    pub session: String,
    pub demo: Option<String>,
    /// None for a free-form command.
    pub change: Option<String>,
    pub title: String,
    pub hosts: NodeSet,
    /// Each as `name old → new`, where it has such a form.
    pub moves: Vec<String>,
    pub status: Status,
    pub result: String,
    /// The change that it reverses.
    pub undoes: Option<String>,
}

fn blank(header: &Header, at: u64, title: String) -> Deed {
    Deed {
        time: header.time(at, "%FT%T%.3fZ"),
        user: header.operator_at(at).name,
        ticket: header.ticket.clone(),
        session: header.session.clone(),
        demo: header.demo.clone(),
        change: None,
        title,
        hosts: NodeSet::default(),
        moves: Vec::new(),
        status: Status::Skip,
        result: String::new(),
        undoes: None,
    }
}

/// One for each set of hosts, among those that it was sent to, that got the same and ended alike.
pub fn of_change(header: &Header, change: &Change, wanted: &NodeSet) -> Vec<Deed> {
    let mut alike = Vec::new();
    let endings = change.endings();
    for (hosts, ending) in endings.iter().filter(|(_, ending)| ending.outcome != Outcome::Planned) {
        let sent =
            hosts.iter().filter(|name| wanted.contains(name) && change.sent.contains_key(*name));
        alike.extend(sent.map(|name| ((change.plan.moves_on(name), ending), name)));
    }
    let deeds = group_by(alike).into_iter().map(|((moves, ending), hosts)| Deed {
        change: Some(change.id.clone()),
        hosts: hosts.into_iter().collect(),
        moves,
        status: ending.outcome.status(),
        result: ending.to_string(),
        undoes: change.plan.undoes.clone(),
        ..blank(header, change.at, change.plan.title.clone())
    });
    deeds.collect()
}

pub fn of_changes(state: &State, wanted: &NodeSet) -> Vec<Deed> {
    state.changes.iter().flat_map(|change| of_change(&state.header, change, wanted)).collect()
}

pub fn of_command(header: &Header, run: &Run, wanted: &NodeSet) -> Vec<Deed> {
    let title = format!("{} {}", if run.sudo { '#' } else { '$' }, run.text);
    let ended = run.hosts.iter().zip(&run.outputs).filter(|(name, _)| wanted.contains(name));
    let alike = ended.map(|(name, output)| match output {
        Some(output) => ((output.status(), output.verdict()), name),
        None => ((Status::Unknown, "no result".into()), name),
    });
    let deeds = group_by(alike).into_iter().map(|((status, result), hosts)| Deed {
        hosts: hosts.into_iter().collect(),
        status,
        result,
        ..blank(header, run.at, title.clone())
    });
    deeds.collect()
}

impl Deed {
    /// Its title and its moves.
    pub fn what(&self) -> String {
        match self.moves.is_empty() {
            true => self.title.clone(),
            false => format!("{}: {}", self.title, text::some_of(&self.moves, 3)),
        }
    }

    /// To the second, without the letters.
    pub fn when(&self) -> String {
        self.time.chars().take(19).map(|c| if c == 'T' { ' ' } else { c }).collect()
    }

    pub fn line(&self) -> String {
        let demo = if self.demo.is_some() { "DEMO " } else { "" };
        let line = format!(
            "{}  {demo}{}  {}  {}  {}  {} {}",
            self.when(),
            self.user,
            self.ticket.as_deref().unwrap_or("-"),
            text::shorten(self.hosts.folded(), 60),
            self.what(),
            self.status.glyph(),
            self.result,
        );
        // No text may pass for another line.
        line.replace('\n', " ")
    }
}

/// A row for each host and change.
pub fn csv(deeds: &[Deed]) -> String {
    let rows = deeds.iter().flat_map(|deed| {
        deed.hosts.iter().map(|host| {
            let demo = if deed.demo.is_some() { "DEMO " } else { "" };
            [
                deed.time.clone(),
                host.into(),
                deed.user.clone(),
                deed.ticket.clone().unwrap_or_default(),
                deed.title.clone(),
                deed.moves.join("; "),
                deed.result.clone(),
                deed.change.clone().unwrap_or_default(),
                format!("{demo}{}", deed.session),
            ]
        })
    });
    csv::table(
        ["time", "host", "user", "ticket", "title", "moves", "result", "change", "session"],
        rows,
    )
}
