//! The command line: from arguments to an exit status.

use std::collections::BTreeMap;
use std::path::PathBuf;

use args::{Cli, Command, Common};
use clap::Parser;
use exit::{Exit, Stop};
use serde_json::json;
use session::Session;

use crate::demo::Scenario;
use crate::report::findings::Rest;
use crate::{assets, explain, report, settings};

mod args;
mod ask;
mod audit;
mod change;
mod command;
mod contact;
mod earlier;
mod exit;
mod generate;
mod hardware;
mod history;
mod inspect;
mod mend;
mod output;
mod progress;
mod records;
mod screen;
mod search;
mod session;
mod shelf;
mod task;
mod trust;

fn explain(common: &Common, files: &[PathBuf], network: Option<&str>) -> Result<Exit, Stop> {
    let mut explanations =
        files.iter().map(|file| explain::path(file)).collect::<Result<Vec<_>, _>>()?;
    if let Some(network) = network {
        explanations.iter_mut().for_each(|explanation| explanation.expect_network(network));
    }
    let worst = explanations
        .iter()
        .max_by_key(|explanation| explanation.status)
        .ok_or("no file was named")?;
    let mut fields = report::json::explanation(worst);
    if files.len() > 1 {
        let all: Vec<_> = explanations.iter().flat_map(|each| each.findings.clone()).collect();
        fields = report::json::with(fields, report::json::explained(&all));
        fields["files"] = explanations.iter().map(report::json::explanation).collect();
    }
    let mut lines = Vec::new();
    for each in &explanations {
        lines.push(format!("{}: {}", each.file, each.kind));
        lines.extend(report::findings::list(&each.findings, Rest::All));
    }
    common.print(fields, lines)?;
    Ok(worst.status.into())
}

fn scenarios(common: &Common) -> Result<(), Stop> {
    let lines = Scenario::ALL.iter().map(|scenario| format!("{scenario:<15} {}", scenario.about()));
    common.print(json!({ "scenarios": Scenario::ALL }), lines.collect())
}

fn hosts(common: &Common, expand: bool) -> Result<(), Stop> {
    let fleet = Session::new(common)?.fleet;
    let hosts =
        if common.include.is_empty() { fleet.hosts } else { fleet.hosts.minus(&fleet.implied) };
    let lines =
        if expand { hosts.iter().map(str::to_owned).collect() } else { vec![hosts.to_string()] };
    let groups = fleet.groups.iter().chain(&fleet.sourced_groups);
    let groups: BTreeMap<_, _> = groups
        .map(|(name, members)| (name, members.intersection(&hosts).names().to_vec()))
        .collect();
    let addresses: BTreeMap<_, _> =
        fleet.addresses.iter().filter(|(host, _)| hosts.contains(host)).collect();
    let fields = json!({
        "hosts": hosts,
        "names": hosts.names(),
        "count": hosts.len(),
        "groups": groups,
        "addresses": addresses,
        "warnings": fleet.warnings,
    });
    common.print(fields, lines)
}

fn execute(Cli { command, mirror, common }: Cli) -> Result<Exit, Stop> {
    assets::extend(&settings::site_files())?;
    let Some(command) = command else { return screen::live(common, &mirror) };
    match command {
        Command::Demo { list: true, .. } => scenarios(&common)?,
        Command::Demo { scenario, .. } => {
            let demo = Some(scenario.or(common.demo).unwrap_or_default());
            return screen::live(Common { demo, ..common }, &mirror);
        }
        Command::Hosts { expand } => hosts(&common, expand)?,
        Command::Explain { files, expect_network } => {
            return explain(&common, &files, expect_network.as_deref());
        }
        Command::Replay { session } => return screen::replay(&common, &session),
        Command::Audit(audit) => return audit::run(&common, &audit),
        Command::Config => output::raw(settings::DEFAULTS)?,
        Command::Generate { what, folder } => generate::run(what, &folder)?,
        command => return contact::run(&common, command),
    }
    Ok(Exit::Good)
}

pub fn main() -> u8 {
    let exit = execute(Cli::parse()).unwrap_or_else(|Stop(exit, message)| {
        output::say(&format!("sharpdeck: {message}"));
        exit
    });
    exit as u8
}
