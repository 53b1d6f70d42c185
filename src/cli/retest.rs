//! `retest`: the parts that the operator names, and the findings that bear on them.

use super::exit::{Exit, Stop};
use super::inspect::begins;
use super::task::Task;
use crate::checks::View;
use crate::engine::read::Scope;
use crate::engine::retest;
use crate::facts::value;
use crate::model::{Finding, Status, Subject};
use crate::report::findings::{Rest, by_culprit};

/// Everything that can be tested again, whether or not it is a culprit now.
fn known_parts(view: &View) -> Vec<Subject> {
    let mut parts = Vec::new();
    for cable in view.survey.subnets().iter().flat_map(|subnet| subnet.history.cables()) {
        parts.push(view.cable(cable));
        let switches = cable.ends.iter().filter(|end| end.is_switch);
        parts
            .extend(switches.map(|end| Subject::Switch { name: end.node.clone(), guid: end.guid }));
    }
    for host in &view.survey.hosts {
        let gpus = value(&host.facts.gpus).map_or(0, |gpus| gpus.on_bus.max(gpus.gpus.len()));
        parts.push(host.subject());
        parts.extend((0..gpus as u32).map(|index| Subject::Gpu { host: host.name.clone(), index }));
        parts.extend(host.ports().map(|port| host.rail(port)));
    }
    parts
}

/// A cable is also known by either end.
fn is_called(part: &Subject, name: &str) -> bool {
    let ends = if let Subject::Cable(cable) = part { &cable.ends[..] } else { &[] };
    let mut names = ends.iter().map(ToString::to_string).chain([part.to_string()]);
    names.any(|own| own.eq_ignore_ascii_case(name))
}

fn checks_of(part: &Subject) -> &'static [&'static str] {
    match part {
        Subject::Gpu { .. } => &["gpu.", "nvlink."],
        Subject::Host(_) => &[],
        Subject::Switch { .. } => &["fabric.", "cabling.", "ufm."],
        _ => {
            &["fabric.link", "fabric.sweep", "fabric.strays", "cabling.", "link.", "rail.", "ufm."]
        }
    }
}

/// A fault of another part does not; that the part's host or subnet could not be read does.
fn bears_on(finding: &Finding, part: &Subject) -> bool {
    let is_of_its_host = part.host().is_some_and(|host| finding.hosts.contains(host));
    let is_of_a_subnet = matches!(finding.parts.first(), Some(Subject::Subnet { .. }));
    let is_of_the_whole = match part {
        Subject::Host(_) => is_of_its_host,
        _ if is_of_a_subnet => matches!(finding.status, Status::Pass | Status::Unknown),
        _ => is_of_its_host && finding.parts.is_empty(),
    };
    finding.parts.contains(part) || (is_of_the_whole && begins(&finding.check, checks_of(part)))
}

impl Task<'_> {
    fn parts_called(&self, names: &[String]) -> Result<Vec<Subject>, String> {
        let mut known = known_parts(&View::new(&self.engine.survey()));
        known.extend(self.engine.state().culprits.iter().flat_map(|culprit| culprit.parts.clone()));
        let mut parts = Vec::new();
        for name in names {
            let called: Vec<_> = known.iter().filter(|part| is_called(part, name.trim())).collect();
            if called.is_empty() {
                return Err(format!(
                    "`{name}` is no part of this fleet; write it as `gpu01`, `gpu01 GPU 3`, `gpu01 mlx5_2`, `leaf01` or `leaf01 port 7`"
                ));
            }
            parts.extend(crate::base::distinct(called.into_iter()).cloned());
        }
        Ok(parts)
    }

    pub async fn retest(&self, names: &[String], seconds: u64) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        let parts = self.parts_called(names)?;
        retest::retest(self.engine, &parts, seconds).await;
        let culprits = self.engine.state().culprits.clone();
        let own =
            culprits.iter().filter(|culprit| culprit.parts.iter().any(|part| parts.contains(part)));
        let symptoms: Vec<_> = own.flat_map(|culprit| &culprit.symptoms).collect();
        let is_wanted = |finding: &Finding| {
            symptoms.contains(&&finding.id) || parts.iter().any(|part| bears_on(finding, part))
        };
        let mut findings = self.findings(is_wanted);
        let is_theirs = |finding: &Finding| {
            parts.iter().filter_map(Subject::host).any(|host| finding.hosts.contains(host))
        };
        findings.retain(|finding| !finding.is_unreached() || is_theirs(finding));
        self.report(
            &findings,
            |_| serde_json::Value::Null,
            |state| by_culprit(&state.culprits, &findings, Rest::Passes),
        )
    }
}
