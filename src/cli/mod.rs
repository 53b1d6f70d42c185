//! The command line: from arguments to an exit status.

use std::collections::BTreeMap;

use args::{Cli, Command, Common};
use clap::Parser;
use exit::{Exit, Stop};
use serde_json::json;
use session::Session;

use crate::demo::Scenario;
use crate::{assets, settings};

mod accept;
mod args;
mod ask;
mod audit;
mod bundle;
mod capture;
mod change;
mod changes;
mod command;
mod contact;
mod earlier;
mod exit;
mod explain;
mod generate;
mod hardware;
mod history;
mod inspect;
mod mend;
mod node;
mod output;
mod progress;
mod records;
mod retest;
mod screen;
mod search;
mod session;
mod shelf;
mod take_over;
mod targets;
mod task;
mod trust;
mod verify;
mod vocabulary;
mod watch;

fn scenarios(common: &Common) -> Result<(), Stop> {
    let lines = Scenario::ALL.iter().map(|scenario| format!("{scenario:<15} {}", scenario.about()));
    let mut listed = Vec::new();
    for &scenario in Scenario::ALL.iter().filter(|_| common.json) {
        let faults = common.simulation(scenario)?.faults();
        let faults =
            faults.iter().map(|fault| json!({ "kind": fault.kind(), "name": fault.to_string() }));
        listed.push(json!({ "name": scenario, "about": scenario.about(), "faults": Vec::from_iter(faults) }));
    }
    common.print(json!({ "scenarios": listed }), lines.collect())
}

fn hosts(common: &Common, expand: bool) -> Result<(), Stop> {
    let session = Session::new(common)?;
    session.say_warnings();
    let fleet = session.fleet;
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

fn execute(Cli { command, supplier, mut common }: Cli) -> Result<Exit, Stop> {
    common.local |= common.for_image;
    assets::extend(&settings::site_files())?;
    let Some(command) = command else { return screen::live(common, &supplier) };
    match command {
        Command::Demo { list: true, .. } => scenarios(&common)?,
        Command::Demo { scenario, .. } => {
            let demo = Some(scenario.or(common.demo).unwrap_or_default());
            return screen::live(Common { demo, ..common }, &supplier);
        }
        Command::Hosts { expand } => hosts(&common, expand)?,
        Command::Capture { emit: Some(_), .. } => output::raw(&crate::capture::script::emit())?,
        Command::Explain { files, expect_network, job: None } => {
            return explain::files(&common, &files, expect_network.as_deref());
        }
        Command::Replay { session } => return screen::replay(&common, &session),
        Command::Attach { session, take_over } => {
            let path = session.map_or_else(|| watch::newest(&common), Ok)?;
            let attach = if take_over { take_over::take_over } else { watch::watch };
            return attach(&common, &path);
        }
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
