//! The fixes on a management host: edits to its managers' files, inside one stop and start.

use super::fixes::read;
use super::ops::{Op, Service, UfmControl};
use super::{Ending, Outcome, Work};
use crate::base::text;
use crate::checks::routing::{self, Roots};
use crate::checks::{Fix, Host, Site, Survey, sm};
use crate::facts::fabric::topology::{Topology, guid_text};
use crate::facts::keyfile;
use crate::facts::managers::{ConfigFile, Configs};
use crate::facts::services::{Services, UFM_UNIT, Ufm};
use crate::inventory::NodeSet;

type Keys<'a> = Vec<(&'a str, String)>;

/// Sets keys in one config file, guarded by its hash, and shows the diff.
fn edit(work: &mut Work, file: &ConfigFile, section: Option<&str>, keys: &[(&str, String)]) {
    let keys: Vec<_> = keys
        .iter()
        .filter(|(key, value)| keyfile::get(&file.text, section, key) != Some(value))
        .collect();
    if keys.is_empty() {
        return;
    }
    let old = file.text.lines().map(|line| format!("{line}\n")).collect::<String>();
    let new = keys
        .iter()
        .fold(old.clone(), |text, (key, value)| keyfile::set(&text, section, key, value));
    work.preview.push(format!("@@ {}", file.path));
    work.preview.extend(text::diff(&old, &new, "", "").lines().skip(3).map(str::to_owned));
    work.ops.push(Op::ExpectFile { path: file.path.clone(), sha256: file.sha256.clone() });
    let set = |(key, value): &(&str, String)| Op::SetKey {
        path: file.path.clone(),
        section: section.map(str::to_owned),
        key: (*key).into(),
        value: value.clone(),
    };
    work.ops.extend(keys.into_iter().map(set));
}

/// Aggregation nodes on the spines defeat OpenSM's own search for the roots, so the engine always gets a file.
fn routing_keys(survey: &Survey, host: &Host, work: &mut Work) -> Result<Keys<'static>, Ending> {
    let site = &Site::of(survey, host);
    for [one, other] in site.topology().map(Topology::without_common_top).unwrap_or_default() {
        work.preview.push(format!(
            "! No route will join {} and {}: no switch is above both.",
            one.name, other.name
        ));
    }
    let mut keys = vec![("routing_engine", routing::TREE_ENGINES.into())];
    match routing::predict(survey, site, host).map_err(Ending::unknown)? {
        Roots::Kept(file) => {
            work.preview.push(format!("The roots stay those of {}.", file.path));
            work.ops.push(Op::ExpectFile { path: file.path.clone(), sha256: file.sha256.clone() });
        }
        Roots::Written { path, guids } => {
            let nodes = guids.iter().filter_map(|guid| site.topology().ok()?.by_port(*guid));
            let names: NodeSet = nodes.map(|node| node.name.as_str()).collect();
            work.preview.push(format!(
                "The roots are the top {}: {names}",
                text::count(guids.len(), "switch")
            ));
            work.write(&path, guids.into_iter().map(|guid| guid_text(guid) + "\n").collect());
            keys.push(("root_guid_file", path));
        }
    }
    Ok(keys)
}

/// The edits that need the subnet manager restarted.
fn sm_edits(
    survey: &Survey,
    host: &Host,
    configs: &Configs,
    is_ufm: bool,
    fixes: &[&Fix],
) -> Result<Work, Ending> {
    let mut work = Work::default();
    let mut keys = Keys::new();
    if fixes.contains(&&Fix::EnableSharp) {
        if sm::opensm_verdict(&configs.opensm.text).fix.is_some() {
            keys.push(("sharp_enabled", "2".into()));
        }
        if is_ufm
            && sm::ufm_verdict(&configs.ufm.text, configs.ufm_version.as_deref()).fix.is_some()
        {
            edit(&mut work, &configs.ufm, Some("Sharp"), &[("sharp_enabled", "true".into())]);
        }
    }
    if fixes.contains(&&Fix::SetRouting) {
        keys.extend(routing_keys(survey, host, &mut work)?);
    }
    edit(&mut work, &configs.opensm, None, &keys);
    Ok(work)
}

fn refusal(cause: &str, why: impl Into<String>) -> Ending {
    Ending::new(Outcome::Failed, cause, why.into())
}

/// A service that can be stopped and started again as it runs now.
fn unit(services: &Services, name: &str, daemon: &str) -> Result<Service, Ending> {
    if let Some(why) = services.obstacle(name, daemon) {
        return Err(refusal("cannot_restart", why));
    }
    Ok(match daemon {
        _ if services.state(name).is_some() => Service::Systemd { unit: name.into() },
        "sharp_am" => Service::SharpAm,
        _ => Service::Opensm { unit: name.into() },
    })
}

fn whole_ufm(services: &Services, ufm: Ufm) -> Result<Service, Ending> {
    if ufm.is_paired {
        return Ok(Service::Ufm(UfmControl::Ha));
    }
    match services.state(UFM_UNIT) {
        Some(state) if !state.is_loaded() => {
            Err(refusal("cannot_restart", format!("{UFM_UNIT} is {}", state.load)))
        }
        Some(state) if state.active != "active" && services.running("opensm").is_some() => {
            Err(refusal(
                "cannot_restart",
                format!("UFM runs, but not as {UFM_UNIT}, so that unit cannot stop it"),
            ))
        }
        Some(_) => Ok(Service::Systemd { unit: UFM_UNIT.into() }),
        None if ufm.in_container => Ok(Service::Ufm(UfmControl::Docker)),
        None => Ok(Service::Ufm(UfmControl::BareMetal)),
    }
}

/// In the order in which they start.
fn services_to_restart(
    services: &Services,
    wants_sm: bool,
    wants_am: bool,
) -> Result<Vec<Service>, Ending> {
    let mut touched = Vec::new();
    match services.ufm {
        Some(ufm) if wants_sm => touched.push(whole_ufm(services, ufm)?),
        Some(ufm) if wants_am => {
            touched.push(Service::UfmSharp(if ufm.in_container {
                UfmControl::Docker
            } else {
                UfmControl::BareMetal
            }));
        }
        Some(_) => {}
        None => {
            if wants_sm {
                let name = services.sm_unit().ok_or(refusal(
                    "no_service",
                    "OpenSM has no service here to restart it with",
                ))?;
                touched.push(unit(services, name, "opensm")?);
            }
            let follows_sm =
                wants_sm && services.running("sharp_am").is_some() && services.has_unit("sharp_am");
            if wants_am && !services.has_unit("sharp_am") {
                return Err(refusal(
                    "no_service",
                    "sharp_am has no service here to restart it with",
                ));
            }
            if wants_am || follows_sm {
                touched.push(unit(services, "sharp_am", "sharp_am")?);
            }
        }
    }
    Ok(touched)
}

/// OpenSM is stopped before its settings change.
pub fn work(survey: &Survey, host: &Host, fixes: &[&Fix]) -> Result<Work, Ending> {
    let services = read(&host.facts.services)?;
    let configs = read(&host.facts.configs)?;
    if configs.is_standby {
        let why = "it is the standby of a UFM pair; only the active one is changed";
        return Err(Ending::new(Outcome::Skipped, "standby", why));
    }
    let mut edits = sm_edits(survey, host, configs, services.ufm.is_some(), fixes)?;
    let needs_a_master = fixes.iter().any(|fix| matches!(fix, Fix::StartSm | Fix::DisableSwitchSm));
    let wants_sm = !edits.ops.is_empty() || (needs_a_master && !host.runs("opensm"));
    let am_keys: Keys = fixes
        .iter()
        .filter_map(|fix| {
            if let Fix::SetAmKey { key, value } = fix {
                Some((key.as_str(), value.clone()))
            } else {
                None
            }
        })
        .collect();
    edit(&mut edits, &configs.am, None, &am_keys);
    let wants_am = !am_keys.is_empty() || fixes.contains(&&Fix::StartAm);

    let touched = services_to_restart(services, wants_sm, wants_am)?;
    let running = touched.iter().rev().filter(|service| host.runs(service.daemon()));
    let stops = running.map(|service| Op::Stop { service: service.clone() });
    let starts = touched.iter().cloned().map(|service| match host.runs(service.daemon()) {
        true if service.daemon() == "sharp_am" && !wants_am => Op::Resume { service },
        true => Op::Start { service },
        false => Op::Revive { service },
    });
    Ok(Work { ops: stops.chain(edits.ops).chain(starts).collect(), ..edits })
}
