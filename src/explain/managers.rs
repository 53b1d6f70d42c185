//! The logs and settings of OpenSM, UFM and `sharp_am`.

use serde_json::json;

use super::reading::{Reading, on};
use crate::assets;
use crate::base::text;
use crate::checks::sm::{routing, sharp_enabled, ufm_sharp};
use crate::facts::keyfile;
use crate::facts::logs::opensm::SmLog;
use crate::facts::logs::sharp_am::AmLog;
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

pub fn opensm_log(text: &str) -> Reading {
    let log = SmLog::read(text);
    let mut verdict =
        Verdict { fix: None, advice: None, ..routing::routing_verdict(&log, "", None) };
    if verdict.status == Status::Fail {
        verdict = verdict
            .advise("Set routing_engine, with a root GUID file: `sharpdeck triage --fix` does it.");
    }
    (json!({ "engine": log.engine, "version": log.version }), vec![on("sm.routing", verdict)])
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
