//! The subcommands for the machine room: fabric and topology, with plans and work orders.

use std::path::{Path, PathBuf};

use super::args::{FabricOptions, Shape};
use super::exit::{Exit, Stop};
use super::inspect::begins;
use super::output;
use super::task::Task;
use crate::cabling::Plan;
use crate::capture::{self, Capture};
use crate::checks::cabling;
use crate::dump::{self, Dump};
use crate::engine::read::Scope;
use crate::engine::retest;
use crate::model::Status;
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
}
