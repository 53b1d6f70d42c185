//! What the hardware's test programs print: perftest, `dcgmi diag` and gpu-burn.

use serde_json::{Value, json};

use super::reading::{Reading, cause_of, lines_with, on};
use crate::assets;
use crate::base::{re, text};
use crate::facts::capture;
use crate::facts::logs::sightings;
use crate::model::verdict::{fail, pass, unknown, warn};

/// The size and the average of the row with the largest size, and the unit of that column.
fn largest_row(text: &str) -> Option<(u64, f64, &str)> {
    let titles = capture(re!(r"(?m)^\s*(#bytes .*)"), text)?;
    let columns: Vec<_> = re!(r"#\w+|[^\[\s][^\[]*\[[^\]]*\]")
        .find_iter(titles)
        .map(|title| title.as_str())
        .collect();
    let column = columns
        .iter()
        .position(|title| title.starts_with("BW average") || title.starts_with("t_avg"))?;
    let rows = text.lines().filter_map(|line| {
        let cells: Option<Vec<f64>> =
            line.split_whitespace().map(|cell| cell.parse().ok()).collect();
        cells
            .filter(|cells| cells.len() >= columns.len())
            .map(|cells| (cells[0] as u64, cells[column]))
    });
    let (bytes, average) = rows.max_by_key(|(bytes, _)| *bytes)?;
    Some((bytes, average, capture(re!(r"\[(.*)\]"), columns[column])?))
}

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

struct Test {
    name: String,
    /// It looks only at the software and its settings.
    is_deployment: bool,
    /// In lower case, of each GPU or of all.
    results: Vec<String>,
}

impl Test {
    fn any(&self, word: &str) -> bool {
        self.results.iter().any(|result| result == word)
    }
}

fn tests_in_json(report: &Value) -> Vec<Test> {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let roots = ["DCGM Diagnostic", "DCGM GPU Diagnostic"]
        .map(|root| items(&report[root]["test_categories"]));
    let mut tests = Vec::new();
    for category in roots.concat() {
        tests.extend(items(&category["tests"]).iter().map(|test| {
            Test {
                name: test["name"].as_str().unwrap_or_default().into(),
                is_deployment: category["category"] == "Deployment",
                results: items(&test["results"])
                    .iter()
                    .filter_map(|result| Some(result["status"].as_str()?.to_lowercase()))
                    .collect(),
            }
        }));
    }
    tests
}

fn tests_in_table(text: &str) -> Vec<Test> {
    let mut tests = Vec::<Test>::new();
    let mut is_deployment = false;
    for line in text.lines() {
        if let Some(category) = capture(re!(r"^[|+]-+ +(\w+)"), line) {
            is_deployment = category == "Deployment";
        }
        let Some(row) =
            re!(r"^\| *([^|]*?) *\| *(?:GPU\d+: )?(Pass|Fail|Warn|Skip)\b").captures(line)
        else {
            continue;
        };
        if !row[1].is_empty() {
            tests.push(Test { name: row[1].into(), is_deployment, results: Vec::new() });
        }
        tests.last_mut().into_iter().for_each(|test| test.results.push(row[2].to_lowercase()));
    }
    tests
}

pub fn dcgm(text: &str) -> Reading {
    let report = serde_json::from_str::<Value>(text).ok();
    let tests = report.as_ref().map_or_else(|| tests_in_table(text), tests_in_json);
    let named =
        |word| Vec::from_iter(tests.iter().filter(|test| test.any(word)).map(|test| &test.name));
    let [failed, warned] = ["fail", "warn"].map(named);
    let skipped = tests
        .iter()
        .filter(|test| test.any("skip") && test.results.iter().all(|result| result == "skip"))
        .count();
    let has_ended = report.is_some() || text::last_line(text).starts_with("+-");
    let has_proof =
        tests.iter().any(|test| test.any("pass") && (skipped == 0 || !test.is_deployment));
    let verdict = if !failed.is_empty() {
        fail("failed", format!("DCGM's tests failed: {}", text::some_of(&failed, 4)))
            .details(lines_with(re!(r#"\| Warning|"warning" *:"#), text))
    } else if !has_ended || tests.is_empty() {
        unknown("the text ends before the diagnostic does")
    } else if !has_proof {
        unknown("DCGM skipped every test of the hardware")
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
