//! What the hardware's test programs print: perftest, `dcgmi diag` and gpu-burn.

use serde_json::{Value, json};

use super::reading::{Reading, cause_of, lines_with, on};
use crate::assets;
use crate::base::{re, text};
use crate::facts::capture;
use crate::facts::dcgm::{lack_of_proof, tests_in_json, tests_in_table};
use crate::facts::logs::sightings;
use crate::facts::perftest::largest_row;
use crate::model::verdict::{fail, pass, unknown, warn};

/// It names no line rate, so a run that finished passes.
pub fn perftest(text: &str) -> Reading {
    let row = largest_row(text);
    let errors =
        lines_with(re!(r"with error|Failed|Couldn't|Unable to|not (found|supported)"), text);
    let failure = assets::get().diagnose("perftest", text);
    let failure = failure.map(|(signature, _)| sightings::verdict(signature).details(errors));
    let verdict = failure.unwrap_or_else(|| match row {
        Some((_, 0.0, _)) => fail("nothing_moved", "the test moved no data"),
        Some((bytes, average, unit)) => {
            pass(format!("{average} {unit} with messages of {bytes} bytes"))
        }
        None => unknown("the text ends before the test's result"),
    });
    let finding = on("bench.perftest", verdict);
    let facts = json!({
        "cause": cause_of([&finding]),
        "device": capture(re!(r"Device\s+: (\S+)"), text),
        "bytes": row.map(|row| row.0),
        "average": row.map(|row| row.1),
        "unit": row.map(|row| row.2),
    });
    (facts, vec![finding])
}

pub fn dcgm(text: &str) -> Reading {
    let report = serde_json::from_str::<Value>(text).ok();
    let tests = report.as_ref().map_or_else(|| tests_in_table(text), tests_in_json);
    let named =
        |word| Vec::from_iter(tests.iter().filter(|test| test.any(word)).map(|test| &test.name));
    let [failed, warned] = ["fail", "warn"].map(named);
    let skipped = tests.iter().filter(|test| test.is_skipped()).count();
    let has_ended = report.is_some() || text::last_line(text).starts_with("+-");

    let verdict = if !failed.is_empty() {
        fail("failed", format!("DCGM's tests failed: {}", text::some_of(&failed, 4)))
            .details(lines_with(re!(r#"\| Warning|"warning" *:"#), text))
    } else if !has_ended || tests.is_empty() {
        unknown("the text ends before the diagnostic does")
    } else if let Some(lack) = lack_of_proof(&tests, 0) {
        unknown(lack)
    } else if !warned.is_empty() {
        warn("warned", format!("DCGM's tests warn: {}", text::some_of(&warned, 4)))
    } else {
        pass(format!("DCGM passed {}", text::count(tests.len() - skipped, "test")))
    };
    let version = capture(re!(r#"(?:DCGM Version *\||"version" *: *") *(\d[\d.]*)"#), text);
    (
        json!({ "version": version, "failed": failed, "skipped": skipped }),
        vec![on("bench.dcgm", verdict)],
    )
}

pub fn gpu_burn(text: &str) -> Reading {
    let tested =
        capture(re!(r"Tested (\d+) GPUs"), text).and_then(|count| count.parse::<usize>().ok());
    let sound = re!(r"GPU \d+: OK").find_iter(text).count();
    let faulty = lines_with(re!(r"GPU \d+: FAULTY"), text);
    let verdict = match tested {
        _ if !faulty.is_empty() => fail("faulty", "a GPU computed wrongly").details(faulty),
        Some(tested @ 1..) if tested == sound => {
            pass(format!("{} computed rightly", text::count(tested, "GPU")))
        }
        _ => unknown("the text ends before the test does"),
    };
    (json!({ "gpus": tested }), vec![on("bench.gpu_burn", verdict)])
}
