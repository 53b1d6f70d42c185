//! `explain`, on files or on a Slurm job.

use std::path::PathBuf;

use serde_json::json;

use super::args::Common;
use super::exit::{Exit, Stop};
use super::task::Task;
use crate::engine::job;
use crate::engine::read::Scope;
use crate::explain::{self, Explanation, steps};
use crate::model::Status;
use crate::report;

const REPORT_IT: &str = "If sharpdeck should understand this, send the text with a bug report. \
     Take out what is private first.";

fn lines(each: &Explanation) -> Vec<String> {
    let kinds: Vec<_> = each.kinds.iter().map(|kind| kind.word()).collect();
    let mut lines = vec![format!("{}: {}", each.file, kinds.join(", "))];
    lines.extend(report::findings::explained(&each.findings));
    lines
}

pub fn files(common: &Common, files: &[PathBuf], network: Option<&str>) -> Result<Exit, Stop> {
    let mut explanations =
        files.iter().map(|file| explain::path(file)).collect::<Result<Vec<_>, _>>()?;
    if let Some(network) = network {
        explanations.iter_mut().for_each(|explanation| explanation.expect_network(network));
    }
    let first =
        explanations.iter().min_by_key(|each| each.precedence()).ok_or("no file was named")?;
    let all: Vec<_> = explanations.iter().flat_map(|each| each.findings.clone()).collect();
    let mut fields = report::json::explanation(first);
    if files.len() > 1 {
        fields = report::json::with(fields, report::json::explained(&all));
        fields["files"] = explanations.iter().map(report::json::explanation).collect();
    }
    let mut told: Vec<_> = explanations.iter().flat_map(lines).collect();
    if let Some(triage) = steps::triage(&all) {
        fields = report::json::with(fields, report::json::steps(&triage.steps));
        fields["ask_next"] = json!(triage.next);
        told.push("SHARP's five steps".into());
        told.extend(triage.steps.iter().map(|step| report::findings::step_line(step, &[])));
        told.extend(triage.next.map(|next| format!("Ask next for {next}.")));
    }
    told.extend((first.status == Status::Unknown).then(|| REPORT_IT.to_owned()));
    common.print(fields, told)?;
    Ok(first.status.into())
}

impl Task<'_> {
    pub async fn explain_job(&self, id: &str) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        let found = job::explain(self.engine, id).await.map_err(|why| Stop(Exit::Unknown, why))?;
        let about = json!({
            "job": { "id": id, "state": found.job.state, "hosts": found.job.hosts },
            "suspects": found.suspects,
            "now": report::json::explained(&found.now)["findings"],
        });
        let fields = report::json::with(report::json::explanation(&found.explanation), about);
        self.print(fields, report::job::lines(&found))?;
        Ok(found.explanation.status.into())
    }
}
