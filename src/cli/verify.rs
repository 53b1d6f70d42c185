//! `verify`.

use serde_json::Value;

use super::args::{Feed, Verify};
use super::exit::{Exit, Stop};
use super::inspect::{begins, hold_to_account, rest_of};
use super::output;
use super::task::Task;
use crate::engine::read::{self, Scope};
use crate::model::{Finding, Lack, Platform};
use crate::plans::install::order::Order;
use crate::report::findings::{Rest, by_culprit, worst};
use crate::report::image::ImageVerdict;
use crate::state::State;
use crate::{checks, report};

fn scope_of(only: &[String]) -> Scope {
    let mut asked = checks::catalogue().filter(|check| begins(check.id, only));
    let needs_fabric =
        asked.any(|check| check.platform == Some(Platform::InfiniBand) || check.id == "rail.state");
    if needs_fabric { Scope::HostsAndFabric } else { Scope::Hosts }
}

impl Task<'_> {
    fn verified(&self, only: &[String]) -> Vec<Finding> {
        let mut findings = self.findings(|finding| begins(&finding.check, only));
        let has_no_answer = findings.iter().all(|finding| finding.unrun.is_some());
        hold_to_account(&mut findings, |unrun| match unrun.lack {
            Lack::Reading => unrun.is_required || has_no_answer,
            Lack::Load(_) => has_no_answer,
            Lack::Connection | Lack::Hosts | Lack::SecondSweep => false,
        });
        findings
    }

    pub fn feed(&self, format: Feed, findings: &[Finding]) -> Result<(), Stop> {
        let state = self.engine.state();
        output::raw(&match format {
            Feed::Prometheus => report::prometheus::write(&state, findings),
            Feed::Junit => report::junit::write(&state, findings),
        })
    }

    /// `supply` is where a fix that installs something gets it.
    pub async fn verify(&self, options: &Verify, supply: &Order) -> Result<Exit, Stop> {
        let only = &options.only[..];
        read::choose_image(self.engine, options.image.clone());
        self.survey(scope_of(only)).await;
        let is_wanted = |finding: &Finding| begins(&finding.check, only);
        let mut mended = None;
        if options.fix {
            mended = Some(self.mend(supply, async || (), is_wanted).await);
        }
        let findings = self.verified(only);
        if options.changes {
            return self.report_changes(&findings, options).await;
        }
        if let Some(format) = options.format {
            return self.feed(format, &findings).map(|()| worst(&findings).into());
        }
        let rest = match (options.all, only) {
            (true, _) => Rest::All,
            (false, []) => Rest::Brief,
            (false, _) => rest_of(&findings),
        };
        let image =
            options.image.as_deref().map(|name| ImageVerdict::of(name, &self.findings(|_| true)));
        let fields = |state: &State| {
            report::json::with(
                report::json::hosts(state),
                image.as_ref().map_or(Value::Null, ImageVerdict::json),
            )
        };
        self.report_mended(&findings, mended, fields, |state| {
            let mut lines = by_culprit(&state.culprits, &findings, rest);
            if only.is_empty() {
                lines.push(report::text::tally(state));
            }
            lines.extend(image.as_ref().map(ImageVerdict::line));
            lines
        })
    }
}
