//! The files that the console writes for people: CSV, the work order and the handover.

use std::path::PathBuf;

use super::actions::Action;
use super::app::{App, Effect};
use crate::{report, settings};

impl App {
    /// The one that was named, or else a new one in the current folder.
    fn path(&self, named: &str, kind: &str, extension: &str) -> PathBuf {
        let time = self.context.state.header.time(self.context.now, "%Y%m%d-%H%M%S");
        let usual = format!("sharpdeck-{kind}-{time}.{extension}");
        settings::expand_home(if named.is_empty() { &usual } else { named })
    }

    pub fn write_work_order(&mut self, named: &str, extension: &str) {
        let path = self.path(named, "work-order", extension);
        let order = report::work_order::for_file(&self.context.state, &path);
        self.effects.push(Effect::Write(path, order));
    }

    pub fn export(&mut self, named: &str) {
        let state = &self.context.state;
        let (kind, csv) = match self.context.tab {
            Action::Fabric => ("work-order", report::work_order::csv(state)),
            _ => ("checks", report::csv::checks(state, None)),
        };
        self.effects.push(Effect::Write(self.path(named, kind, "csv"), csv));
    }

    pub fn write_handover(&mut self, named: &str) {
        let state = &self.context.state;
        let page =
            report::html::handover(state, None, &state.runs.iter().cloned().collect::<Vec<_>>());
        self.effects.push(Effect::Write(self.path(named, "handover", "html"), page));
    }
}
