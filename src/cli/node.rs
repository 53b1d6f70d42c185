//! `verify --node`: one host's own health, for Slurm to act on.

use serde_json::Value;

use super::args::Verify;
use super::exit::{Exit, Stop};
use super::inspect::begins;
use super::task::Task;
use crate::base::text;
use crate::engine::read;
use crate::model::{Finding, Status};
use crate::report::findings::worst;

/// The checks that need nothing but the host.
const ITS_OWN: &[&str] = &[
    "host.",
    "package.",
    "ofed.",
    "gpu.",
    "nvlink.",
    "rail.",
    "nccl.",
    "gib.",
    "sharp.library",
    "sharp.drift",
    "site.",
];

/// These rest on the subnet's manager, on other hosts, or on some job's log.
const NOT_ITS_OWN: &[&str] =
    &["rail.ipoib", "rail.cabling", "nvlink.domain", "nvlink.imex", "nccl.log", "gib.used"];

/// Slurm shows a reason in a table.
const LONGEST_LINE: usize = 200;

fn is_its_own(finding: &Finding) -> bool {
    let is_for_the_subnet = finding.suspect == crate::model::Suspect::Subnet;
    begins(&finding.check, ITS_OWN) && !begins(&finding.check, NOT_ITS_OWN) && !is_for_the_subnet
}

/// A warning takes no node out, and is not told.
fn reason(findings: &[Finding]) -> Option<String> {
    let status = Some(worst(findings)).filter(|status| *status > Status::Warn)?;
    let mut gravest = findings.iter().filter(|finding| finding.status == status);
    let first = gravest.next()?;
    let lead = if status == Status::Unknown { "unknown: " } else { "" };
    let line = format!("{lead}{}: {}", first.check, first.summary).replace('\n', " ");
    let more = match gravest.count() {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    Some(text::shorten(&line, LONGEST_LINE) + &more)
}

impl Task<'_> {
    pub async fn verify_node(&self, options: &Verify) -> Result<Exit, Stop> {
        read::read_briefly(self.engine).await;
        let findings = self.findings(|finding| {
            is_its_own(finding) && finding.unrun.is_none() && begins(&finding.check, &options.only)
        });
        if let Some(format) = options.format {
            return self.feed(format, &findings).map(|()| worst(&findings).into());
        }
        self.report(&findings, |_| Value::Null, |_| reason(&findings).into_iter().collect())
    }
}
