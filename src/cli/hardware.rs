//! The subcommands for the machine room: fabric, topology and retest, with plans and work orders.

use std::path::{Path, PathBuf};

use super::args::{FabricOptions, Shape};
use super::exit::{Exit, Stop};
use super::inspect::begins;
use super::output;
use super::task::Task;
use crate::cabling::Plan;
use crate::capture::{self, Capture};
use crate::checks::{View, cabling};
use crate::dump::{self, Dump};
use crate::engine::read::Scope;
use crate::engine::retest;
use crate::facts::value;
use crate::model::{Finding, Status, Subject};
use crate::report;
use crate::report::findings::{Rest, by_culprit, worst};
use crate::report::slurm_topology::Layout;

const OF_THE_FABRIC: [&str; 11] = [
    "fabric.",
    "cabling.",
    "link.",
    "ufm.",
    "sm.master",
    "sm.onboard",
    "rail.cabling",
    "rail.pcie",
    "rail.driver",
    "rail.firmware_drift",
    "sharp.trees",
];

pub fn load_plan(files: &[PathBuf]) -> Result<Option<Plan>, String> {
    let mut plan = Plan::default();
    for path in files {
        let bytes = dump::unpack(path)?;
        let text = crate::base::text::decode(&bytes);
        if capture::is_one(&text) {
            let earlier =
                Capture::read(&text).map_err(|why| format!("{} {why}", path.display()))?;
            for topology in earlier.topologies() {
                plan.add_topology(&Dump::read(path, topology.as_bytes())?.topology);
            }
        } else if dump::looks_like_one(&bytes) {
            plan.add_topology(&Dump::read(path, &bytes)?.topology);
        } else {
            plan.add_file(&path.display().to_string(), &bytes)?;
        }
    }
    if !files.is_empty() && plan.cables.is_empty() {
        return Err("--plan: these files name adapters, but plan no cable".into());
    }
    Ok((!files.is_empty()).then_some(plan))
}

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
    pub fn write_work_order(&self, path: Option<&Path>) -> Result<(), Stop> {
        let Some(path) = path else { return Ok(()) };
        let order = report::work_order::for_file(&self.engine.state(), path);
        Ok(output::new_file(path, &order)?)
    }

    pub async fn fabric(&self, options: &FabricOptions) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        if options.accept_wiring && !self.common.dry_run {
            retest::accept_wiring(self.engine);
        }
        let findings = self.findings(|finding| match finding.check.as_str() {
            // That the trees cannot be read is said once.
            "sharp.tree_mode" | "sharp.tree_roots" => finding.status != Status::Unknown,
            check => begins(check, &OF_THE_FABRIC),
        });
        if let Some(foreign) =
            findings.iter().find(|finding| finding.code == cabling::plan::FOREIGN)
        {
            return Err(foreign.summary.clone().into());
        }
        self.write_work_order(options.order.work_order.as_deref())?;
        if options.csv {
            output::raw(&report::csv::cables(&self.engine.state()))?;
            return Ok(worst(&findings).into());
        }
        let fields = |state: &_| {
            let mut fields = report::json::fabric(state);
            if let Some(comparison) = cabling::plan::compare(&self.engine.survey()) {
                fields["cabling"] = report::wiring::differences(&comparison);
            }
            fields
        };
        self.report(&findings, fields, |state| {
            let mut notable = findings.clone();
            notable.retain(|finding| {
                finding.needs_attention()
                    || (finding.check == cabling::plan::CHECK.id && finding.status == Status::Pass)
                    || (state.subnets.is_empty() && finding.check == "sm.master")
            });
            let verdicts = by_culprit(&state.culprits, &notable, Rest::All);
            [report::fabric::lines(state), verdicts].concat()
        })
    }

    /// Half a fabric would mislead Slurm, so an incomplete sweep prints nothing.
    pub async fn topology(&self, shape: Shape) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        let survey = self.engine.survey();
        let unknown = |why: &str| Err(Stop(Exit::Unknown, why.into()));
        match survey
            .subnets()
            .iter()
            .find(|subnet| subnet.whole().is_none())
            .map(|subnet| &subnet.topology)
        {
            Some(Err(why)) => return unknown(&format!("the sweep failed: {why}")),
            Some(Ok(_)) => {
                return unknown("the sweep is incomplete; `sharpdeck fabric` says where");
            }
            None if survey.subnets().is_empty() => {
                return unknown("no host has an InfiniBand link to sweep from");
            }
            None => {}
        }
        let for_slurm = match shape {
            Shape::Slurm => Layout::tree,
            Shape::SlurmBlock => Layout::blocks,
            Shape::SlurmYaml => Layout::yaml,
            Shape::Csv => return output::raw(&report::wiring::sheet(&survey)).map(|()| Exit::Good),
            Shape::Dot => return output::raw(&report::wiring::dot(&survey)).map(|()| Exit::Good),
        };
        let layout = Layout::of(&survey);
        if layout.is_empty() {
            return unknown(
                "no compute host is known to be on this fabric; name the hosts with -w",
            );
        }
        output::raw(&for_slurm(&layout))?;
        if !layout.unplaced.is_empty() {
            return unknown(&format!(
                "left out, as no rail of theirs was seen: {}",
                layout.unplaced
            ));
        }
        Ok(Exit::Good)
    }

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
