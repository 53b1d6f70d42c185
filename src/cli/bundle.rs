//! `bundle`.

use std::path::Path;

use serde_json::json;

use super::exit::{Exit, Stop, status_of};
use super::task::Task;
use crate::base::text;
use crate::bundle::Gathering;
use crate::engine::read::Scope;
use crate::plans::install::order::Order;
use crate::report;

impl Task<'_> {
    pub async fn bundle(&self, order: &Order, folder: &Path) -> Result<Exit, Stop> {
        self.survey(Scope::Hosts).await;
        let gathering = Gathering::run(self.engine, order, folder, self.common.dry_run).await?;
        let mut lines = report::text::endings(&gathering.endings);
        lines.extend(gathering.notes.iter().map(|note| format!("! {note}")));
        let endings = report::json::endings(&gathering.endings, None);
        let exit = status_of(&gathering.endings).into();
        let notes = gathering.notes.clone();
        let is_kept = exit != Exit::Failed && !self.common.dry_run && !gathering.is_empty();
        let manifest =
            is_kept.then(|| gathering.keep()).transpose().map_err(|why| Stop(Exit::Failed, why))?;
        lines.push(match &manifest {
            Some(manifest) => format!(
                "wrote {}, with {}; its bundle.json has the SHA-256 {}",
                folder.display(),
                text::count(manifest.files.len(), "file"),
                manifest.sha256
            ),
            None => "Nothing was written.".into(),
        });
        let own = json!({
            "bundle": manifest.as_ref().map(|_| folder),
            "sha256": manifest.map(|manifest| manifest.sha256),
            "notes": notes,
        });
        self.print(report::json::with(endings, own), lines)?;
        Ok(exit)
    }
}
