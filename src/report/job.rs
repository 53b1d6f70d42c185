//! An explained Slurm job, in words.

use super::findings;
use crate::engine::job::Report;

pub fn lines(report: &Report) -> Vec<String> {
    let Report { id, job, explanation, suspects, now, unread } = report;
    let mut lines =
        vec![format!("Job {id}: {} on {}", job.state, job.hosts), explanation.file.clone()];
    lines.extend(findings::explained(&explanation.findings));
    lines.extend((!suspects.is_empty()).then(|| format!("Its output points at {suspects}.")));
    if !now.is_empty() {
        lines.push("Its hosts and their cables now".into());
        lines.extend(findings::explained(now));
    } else if unread.len() < job.hosts.len() {
        lines.push("No check finds a fault in its hosts or their cables now.".into());
    }
    lines.extend(
        (!unread.is_empty()).then(|| format!("Not among the targets, and so not read: {unread}")),
    );
    lines
}
