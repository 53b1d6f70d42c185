//! Changes on the simulated fleet: each operation moves the state that the facts are printed from.

use std::collections::HashMap;

use super::world::{Job, World};
use crate::assets;
use crate::assets::NCCL_TESTS;
use crate::base::hash;
use crate::facts::keyfile;
use crate::facts::system::AWAITS_REBOOT;
use crate::plans::install::query::{self, Query};
use crate::plans::ops::Service;
use crate::plans::{Op, job};
use crate::remote::Request;

fn offers(package: &str) -> &'static [&'static str] {
    match package {
        "libnccl2" | "libnccl-dev" => {
            &["2.26.2-1+cuda12.8", "2.27.5-1+cuda12.9", "2.28.9-1+cuda13.0"]
        }
        "nccl-gib" => &["1.1.0", "1.1.2"],
        "nccl-gib-plugins" => &["1.1.2"],
        "sharp" => &["3.13.0-1"],
        "nvidia-open" | "nvidia-fabricmanager" | "nvidia-imex" => &["580.95.05-1"],
        "cuda-toolkit" => &["12.9.1-1", "13.0.2-1"],
        "datacenter-gpu-manager-4-core" => &["4.4.1-1"],
        "nvidia-container-toolkit" => &["1.18.0-1"],
        "perftest" => &["25.07.0-1"],
        "opensm" => &["5.25.1-1"],
        _ => &["3.2.0-1"],
    }
}

/// The exit status and the message, if it fails.
fn run(
    world: &mut World,
    host: &str,
    op: &Op,
    files: &mut HashMap<String, [Option<String>; 2]>,
) -> Result<(), (i32, String)> {
    let read = |world: &World, path: &str| {
        world.machine(host).and_then(|machine| machine.files.get(path).cloned())
    };
    let kept = |world: &World, change: &str, path: &str| {
        world.jobs.get(&(host.into(), change.into())).and_then(|job| job.files.get(path).cloned())
    };
    let (path, new) = match op {
        Op::ExpectFile { path, sha256 } if read(world, path).map(hash::sha256) != *sha256 => {
            return Err((76, format!("{path} has changed since the plan was made")));
        }
        Op::ExpectKept { change, path }
            if kept(world, change, path)
                .is_some_and(|versions| !versions.contains(&read(world, path))) =>
        {
            return Err((76, format!("{path} has changed since")));
        }
        Op::SetKey { path, section, key, value } => (
            path,
            Some(keyfile::set(
                &read(world, path).unwrap_or_default(),
                section.as_deref(),
                key,
                value,
            )),
        ),
        Op::Write { path, text } => (path, Some(text.clone())),
        Op::Delete { path } => (path, None),
        Op::Restore { change, path } => {
            (path, kept(world, change, path).map_or(read(world, path), |[before, _]| before))
        }
        _ => return act(world, host, op).ok_or((1, "this operation is not simulated".into())),
    };
    files.entry(path.clone()).or_insert([read(world, path), None])[1] = new.clone();
    world.machine_mut(host).map(|machine| match new {
        Some(text) => machine.files.insert(path.clone(), text),
        None => machine.files.remove(path),
    });
    Ok(())
}

fn act(world: &mut World, host: &str, op: &Op) -> Option<()> {
    match op {
        Op::Link { up, .. } => world.machine_mut(host)?.is_ipoib_down = !up,
        Op::Stop { service: Service::Ufm(_) } => {
            (world.is_sm_running, world.am_started) = (false, None)
        }
        Op::Stop { .. } => world.am_started = None,
        Op::Start { service: Service::Ufm(_) } | Op::Revive { service: Service::Ufm(_) } => {
            world.start_ufm()
        }
        Op::Start { .. } | Op::Resume { .. } | Op::Revive { .. } => world.start_am(),
        Op::AwaitReboot { recipe, on } => {
            let files = &mut world.machine_mut(host)?.files;
            let path = format!("{AWAITS_REBOOT}{recipe}");
            if *on {
                files.insert(path, String::new())
            } else {
                files.remove(&path)
            };
        }
        Op::Reboot => {
            let machine = world.machine_mut(host)?;
            machine.reboots += 1;
            machine.booted_with = machine.packages.keys().cloned().collect();
            machine.files.retain(|path, _| !path.starts_with(AWAITS_REBOOT));
        }
        Op::Unpack { folder, .. } if folder.ends_with(NCCL_TESTS) => {
            let version = assets::get().tarball[NCCL_TESTS].version.clone();
            world.machine_mut(host)?.packages.insert(NCCL_TESTS.into(), version);
        }
        Op::RemoveUnpacked { folder } if folder.ends_with(NCCL_TESTS) => {
            _ = world.machine_mut(host)?.packages.remove(NCCL_TESTS)
        }
        Op::SwitchSm { on } => world.switch_sm = *on,
        Op::Packages(transaction) => {
            let packages = &mut world.machine_mut(host)?.packages;
            packages.retain(|name, _| transaction.moves.iter().all(|each| each.name != *name));
            packages.extend(
                transaction
                    .moves
                    .iter()
                    .filter_map(|each| Some((each.name.clone(), each.to.clone()?))),
            );
        }
        Op::Hold { names, on } => {
            let held = &mut world.machine_mut(host)?.held;
            held.retain(|name| !names.contains(name));
            held.extend(names.iter().filter(|_| *on).cloned());
        }
        Op::ExpectFile { .. }
        | Op::ExpectKept { .. }
        | Op::ExpectChange { .. }
        | Op::Source(_)
        | Op::Refresh { .. }
        | Op::Ldconfig
        | Op::Enable { .. }
        | Op::Download { .. }
        | Op::Upload { .. }
        | Op::BuildTests { .. }
        | Op::RemoveUnneeded { .. }
        | Op::MarkAutomatic { .. }
        | Op::Autoclean { .. } => {}
        Op::Drain { nodes, reason } => {
            for node in nodes.iter() {
                world.machine_mut(node)?.drained = reason.clone();
            }
        }
        Op::UndoDrain { change } => {
            if let Op::Drain { nodes, .. } =
                world.jobs.get(&(host.into(), change.clone()))?.ops.first()?.clone()
            {
                act(world, host, &Op::Drain { nodes, reason: None })?;
            }
        }
        _ => return None,
    }
    Some(())
}

fn simulate(query: &Query) -> String {
    let line = |each: &crate::plans::ops::Move| {
        let from = each.from.as_ref().map_or(String::new(), |from| format!(" [{from}]"));
        each.to.as_ref().map_or(format!("Remv {}{from}\n", each.name), |to| {
            format!("Inst {}{from} ({to} vendor [amd64])\n", each.name)
        })
    };
    query.transaction.iter().flat_map(|transaction| &transaction.moves).map(line).collect()
}

/// `latency` also sets how long a change seems to take.
pub fn answer(
    world: &mut World,
    host: &str,
    request: &Request,
    latency: u64,
) -> Option<(i32, String)> {
    let arguments = request.arguments.clone();
    let printed = match request.operation {
        query::OFFERS => format!(
            "@@ answer\n{}@@ end\n",
            offers(arguments["package"].as_str()?)
                .iter()
                .map(|offer| format!("version {offer}\n"))
                .collect::<String>()
        ),
        query::SIMULATE => {
            format!("@@ answer\n{}@@ end\n", simulate(&serde_json::from_value(arguments).ok()?))
        }
        "change.fetch" | job::UPLOAD => String::new(),
        "switch.change" => {
            act(world, host, &serde_json::from_value(arguments).ok()?).map(|()| String::new())?
        }
        job::START => {
            let job = serde_json::from_value::<job::Job>(arguments).ok()?;
            let mut files = HashMap::new();
            let (guards, rest): (Vec<_>, Vec<_>) =
                job.ops.iter().partition(|op| op.commands().is_empty());
            let (exit, log) = guards
                .into_iter()
                .chain(rest)
                .try_for_each(|op| run(world, host, op, &mut files))
                .err()
                .unwrap_or_default();
            let ends = world.now
                + latency as i64
                    * if job.ops.iter().any(|op| matches!(op, Op::Packages(_))) { 12 } else { 3 };
            world
                .jobs
                .insert((host.into(), job.change), Job { ends, exit, log, ops: job.ops, files });
            String::new()
        }
        job::FOLLOW => match world.jobs.get(&(host.into(), arguments.as_str()?.into())) {
            Some(job) if world.now < job.ends => format!(
                "state=running\nstep=1/1\n@@ log\npmstatus:x:{}:x\nsimulated work\n@@ end\n",
                100 - (job.ends - world.now) * 8 / latency as i64
            ),
            Some(job) => format!("exit={}\n@@ log\n{}\n@@ end\n", job.exit, job.log),
            None => "state=absent\n@@ end\n".into(),
        },
        _ => return None,
    };
    Some((0, printed))
}
