//! `verify --changes`: what differs from the last such run on the same fleet.

use std::path::Path;

use serde_json::json;

use super::args::{Common, Verify};
use super::exit::{Exit, Stop};
use super::output;
use super::task::Task;
use crate::base::distinct;
use crate::engine::hook;
use crate::engine::memory::{Memory, Store};
use crate::inventory::NodeSet;
use crate::model::Finding;
use crate::report;

/// Runs with the same of these follow one another. A file's hosts may come and go.
fn series(common: &Common, hosts: &NodeSet, options: &Verify) -> String {
    let whole = |path: &Option<_>| path.as_deref().and_then(|path: &Path| path.canonicalize().ok());
    let targets = match whole(&common.inventory) {
        Some(file) => format!("{file:?} {:?} {:?}", common.include, common.exclude),
        None => hosts.to_string(),
    };
    let ground = (common.demo.is_some(), common.capture.is_some(), whole(&common.ssh_config));
    format!("{targets} {ground:?} {:?} {:?}", options.only, options.image)
}

impl Task<'_> {
    pub async fn report_changes(
        &self,
        findings: &[Finding],
        options: &Verify,
    ) -> Result<Exit, Stop> {
        let engine = self.engine;
        // A demo and a capture keep no memory of their own.
        let memory = Memory::new(Store::of_this_user()?, engine.recorder.clone());
        let series = series(self.common, &engine.fleet.hosts, options);
        let mut standing = memory.recall_run(&series);
        let shifts = standing.advance(&engine.state(), findings);
        self.print(
            json!({ "changes": shifts.iter().map(report::json::shift).collect::<Vec<_>>() }),
            shifts.iter().map(ToString::to_string).collect(),
        )?;
        let complaints = hook::tell(engine, &shifts).await;
        distinct(complaints.iter()).for_each(|complaint| output::say(complaint));
        memory.keep_run(&series, &standing).map_err(|why| Stop(Exit::Unknown, why))?;
        Ok(if shifts.is_empty() { Exit::Good } else { Exit::Failed })
    }
}
