//! The logs and settings of OpenSM, UFM and `sharp_am`.

use serde_json::json;

use super::reading::{Reading, cause_of, on};
use crate::assets;
use crate::base::{re, text};
use crate::checks::sm::{routing, sharp_enabled, ufm_sharp};
use crate::facts::keyfile;
use crate::facts::logs::opensm::SmLog;
use crate::facts::logs::sharp_am::AmLog;
use crate::facts::logs::sightings::Sightings;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Fix, Status, Verdict};

pub fn am_log(text: &str) -> Reading {
    let log = AmLog::read(text);
    let verdict = match log.fatal.as_ref().and_then(|cause| assets::get().cause("am", cause)) {
        Some(signature) => {
            let line = text.lines().rfind(|line| signature.pattern.is_match(line));
            fail(&signature.cause, &signature.summary)
                .advise(&signature.fix)
                .details(line.map(str::to_owned))
        }
        None if log.jobs.is_empty() => unknown("the log shows neither a job nor a fatal error"),
        None => pass(format!("sharp_am granted {}", text::count(log.jobs.len(), "job"))),
    };
    (
        json!({ "job_count": log.jobs.len(), "cause": log.fatal }),
        vec![on("sharp.am_running", verdict)],
    )
}

/// What went wrong before the subnet last came up, or before the last start, is over.
fn since_all_was_well(text: &str) -> &str {
    let marks = re!(r"SUBNET UP|OpenSM \d|SM port is up").find_iter(text);
    marks.last().map_or(text, |mark| &text[mark.end()..])
}

pub fn opensm_log(text: &str) -> Reading {
    let log = SmLog::read(text);
    let mut trouble = Sightings::of(&["opensm"], since_all_was_well(text)).verdict();
    let routing = routing::routing_verdict(&log, "", None);
    let routing = match routing.status {
        Status::Fail => {
            Some(Verdict { code: "routing_engine", ..routing.fix(Fix::named("set_routing")) })
        }
        // Errors are passing trouble only in a log that shows the subnet routed.
        Status::Unknown if trouble.is_some() => {
            trouble.iter_mut().for_each(|verdict| verdict.status = Status::Fail);
            None
        }
        _ => Some(routing),
    };
    let trouble = trouble.map(|verdict| on("sm.master", verdict));
    let findings: Vec<_> =
        trouble.into_iter().chain(routing.map(|verdict| on("sm.routing", verdict))).collect();
    (
        json!({ "engine": log.engine, "version": log.version, "cause": cause_of(&findings) }),
        findings,
    )
}

pub fn ufm_conf(text: &str) -> Reading {
    let enabled = keyfile::flag(text, Some("Sharp"), "sharp_enabled");
    (
        json!({ "sharp_enabled": enabled }),
        vec![on("sm.ufm_sharp", ufm_sharp::ufm_verdict(text, None))],
    )
}

fn configured_routing(engine: Option<&str>, text: &str) -> Verdict {
    let is_hypercube = keyfile::flag(text, None, "dor_hyper_cube_mode") == Some(true);
    match engine {
        Some("dor") if !is_hypercube => {
            fail("unsupported", "dor is configured without dor_hyper_cube_mode")
        }
        Some(engine) if routing::is_supported(engine) => {
            pass(format!("{engine} is configured; only the log says what is active"))
        }
        Some(engine) => {
            fail("unsupported", format!("{engine} is configured, which SHARP does not support"))
                .fix(Fix::named("set_routing"))
        }
        None => warn("unset", "no routing engine is set, and some builds then use minhop")
            .fix(Fix::named("set_routing")),
    }
}

pub fn opensm_conf(text: &str) -> Reading {
    let engines = keyfile::engines(text);
    let enabled = keyfile::get(text, None, "sharp_enabled");
    let sharp = match enabled {
        Some(_) => sharp_enabled::opensm_verdict(text),
        None => unknown(
            "sharp_enabled is not set: NVIDIA's OpenSM defaults to on, and a distribution's \
             cannot do SHARP",
        ),
    };
    let routing = configured_routing(engines.first().map(String::as_str), text);
    let facts = json!({ "sharp_enabled": enabled.and_then(|number| number.parse::<u32>().ok()), "engines": engines });
    (facts, vec![on("sm.sharp_enabled", sharp), on("sm.routing", routing)])
}
