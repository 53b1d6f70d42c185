//! The fixes on a management host: edits to its managers' files, inside one stop and start.

use super::ending::read;
use super::ops::{Op, Service, UfmControl};
use super::{Ending, Outcome, Work};
use crate::base::text;
use crate::checks::{Host, Survey};
use crate::facts::keyfile;
use crate::facts::managers::{ConfigFile, Configs};
use crate::facts::services::{Services, UFM_UNIT, Ufm};

/// Sets keys in one config file, guarded by its hash, and shows the diff.
fn edit(work: &mut Work, file: &ConfigFile, section: Option<&str>, keys: &Keys) {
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
    let set = |(key, value): &(String, String)| Op::SetKey {
        path: file.path.clone(),
        section: section.map(str::to_owned),
        key: key.clone(),
        value: value.clone(),
    };
    work.ops.extend(keys.into_iter().map(set));
}

fn refusal(cause: &str, why: impl Into<String>) -> Ending {
    Ending::new(Outcome::Failed, cause, why.into())
}

/// A service that can be stopped and started again as it runs now.
fn unit(services: &Services, name: &str, daemon: &str) -> Result<Service, Ending> {
    if let Some(why) = services.obstacle(name, daemon) {
        return Err(refusal("cannot_restart", why));
    }
    if services.state(name).is_some() {
        return Ok(Service::Systemd { unit: name.into() });
    }
    Ok(match daemon {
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

type Keys = Vec<(String, String)>;

/// What some fixes ask of one management host.
pub struct Edits<'a> {
    pub survey: &'a Survey,
    pub host: &'a Host,
    pub services: &'a Services,
    pub configs: &'a Configs,
    /// Other work for while the subnet manager is stopped.
    pub work: Work,
    /// Keys of opensm.conf, of gv.cfg's SHARP section, and of sharp_am.cfg.
    pub sm_keys: Keys,
    pub ufm_keys: Keys,
    pub am_keys: Keys,
    pub needs_a_master: bool,
    pub restarts_am: bool,
}

impl<'a> Edits<'a> {
    pub fn new(survey: &'a Survey, host: &'a Host) -> Result<Self, Ending> {
        let services = read(&host.facts.services)?;
        let configs = read(&host.facts.configs)?;
        if configs.is_standby {
            let why = "it is the standby of a UFM pair; only the active one is changed";
            return Err(Ending::new(Outcome::Skipped, "standby", why));
        }
        Ok(Self {
            survey,
            host,
            services,
            configs,
            work: Work::default(),
            sm_keys: Keys::new(),
            ufm_keys: Keys::new(),
            am_keys: Keys::new(),
            needs_a_master: false,
            restarts_am: false,
        })
    }

    /// OpenSM is stopped before its settings change.
    pub fn into_work(self) -> Result<Work, Ending> {
        let Self { host, configs, mut work, .. } = self;
        edit(&mut work, &configs.ufm, Some("Sharp"), &self.ufm_keys);
        edit(&mut work, &configs.opensm, None, &self.sm_keys);
        let wants_sm = !work.ops.is_empty() || (self.needs_a_master && !host.runs("opensm"));
        edit(&mut work, &configs.am, None, &self.am_keys);
        let wants_am = self.restarts_am || !self.am_keys.is_empty();
        let touched = services_to_restart(self.services, wants_sm, wants_am)?;
        let running = touched.iter().rev().filter(|service| host.runs(service.daemon()));
        let stops = running.map(|service| Op::Stop { service: service.clone() });
        let starts = touched.iter().cloned().map(|service| match host.runs(service.daemon()) {
            true if service.daemon() == "sharp_am" && !wants_am => Op::Resume { service },
            true => Op::Start { service },
            false => Op::Revive { service },
        });
        Ok(Work { ops: stops.chain(work.ops).chain(starts).collect(), ..work })
    }
}
