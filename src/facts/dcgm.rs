//! `dcgmi diag`: its command, and what its JSON or its table says of each test and GPU.

use std::collections::HashSet;

use serde_json::Value;

use super::capture;
use super::script::load;
use super::shown::Complaint;
use super::trial::Trial;
use crate::base::{re, text};
use crate::remote::{Lane, Reply, Request};

/// The kind of trial.
pub const DIAGNOSTIC: &str = "diagnostic";
pub const OPERATION: &str = "dcgmi";
pub const NOT_INSTALLED: &str = "dcgmi is not installed; the recipe dcgm brings it";

/// DCGM's severity for a setting that is wrong, such as persistence mode.
const CONFIGURATION: u64 = 5;

/// A test without which a run proves little. Any other may be skipped on a sound host, as it needs
/// another package or another model of GPU.
struct Essential {
    /// In lower case, as DCGM 4 and as older releases spell it.
    names: &'static [&'static str],
    /// The lowest of DCGM's levels that has it.
    from_run: u8,
}

const ESSENTIALS: [Essential; 3] = [
    Essential { names: &["memory", "gpu memory"], from_run: 2 },
    Essential { names: &["pcie"], from_run: 2 },
    Essential { names: &["diagnostic"], from_run: 3 },
];

impl Essential {
    fn is(&self, test: &Test) -> bool {
        self.names.contains(&&*test.name.to_lowercase())
    }
}

pub struct Test {
    pub name: String,
    /// It looks only at the software and its settings.
    is_deployment: bool,
    /// Of each GPU, or of all.
    results: Vec<Outcome>,
}

#[derive(Default)]
struct Outcome {
    /// In lower case.
    status: String,
    gpus: Vec<u32>,
    message: String,
    is_of_a_setting: bool,
}

impl Outcome {
    fn has_run(&self) -> bool {
        ["pass", "warn", "fail"].contains(&&*self.status)
    }
}

impl Test {
    pub fn any(&self, word: &str) -> bool {
        self.results.iter().any(|result| result.status == word)
    }

    pub fn is_skipped(&self) -> bool {
        !self.results.iter().any(Outcome::has_run)
    }

    /// What it leaves unproven on a host with so many GPUs. A result that names no GPU is of all.
    fn gap(&self, gpus: usize) -> Option<String> {
        let name = &self.name;
        if self.is_skipped() {
            let is_essential = ESSENTIALS.iter().any(|essential| essential.is(self));
            return is_essential.then(|| format!("DCGM skipped its {name} test"));
        }
        let named = self.results.iter().flat_map(|result| &result.gpus).collect::<HashSet<_>>();
        let lacks_gpus = !named.is_empty() && named.len() < gpus;
        let is_partial = lacks_gpus || !self.results.iter().all(Outcome::has_run);
        is_partial.then(|| format!("DCGM's {name} test did not run on every GPU"))
    }

    fn complaints(&self) -> Vec<Complaint> {
        let mut complaints = Vec::new();
        for result in self.results.iter().filter(|each| ["fail", "warn"].contains(&&*each.status)) {
            let is_of_the_host = result.is_of_a_setting || result.gpus.is_empty();
            let gpus = if is_of_the_host {
                vec![None]
            } else {
                result.gpus.iter().copied().map(Some).collect()
            };
            complaints.extend(gpus.into_iter().map(|gpu| Complaint {
                gpu,
                is_failure: result.status == "fail",
                summary: format!("DCGM's {} test {}s", self.name, result.status),
                detail: result.message.clone(),
            }));
        }
        complaints
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn outcome(result: &Value) -> Option<Outcome> {
    let is_of_a_gpu = result["entity_group"].as_str().is_none_or(|group| group == "GPU");
    // Before DCGM 4 the GPUs are a number, or a list in a string.
    let ids = ["entity_id", "gpu_id", "gpu_ids"].map(|key| result[key].to_string()).join(" ");
    let gpus = re!(r"\d+").find_iter(&ids).filter_map(|id| id.as_str().parse().ok());
    let warnings = items(&result["warnings"]);
    let messages: Vec<_> = warnings.iter().filter_map(|each| each["warning"].as_str()).collect();
    Some(Outcome {
        status: result["status"].as_str()?.to_lowercase(),
        gpus: gpus.filter(|_| is_of_a_gpu).collect(),
        message: messages.join(" "),
        is_of_a_setting: !warnings.is_empty()
            && warnings.iter().all(|each| each["error_severity"] == CONFIGURATION),
    })
}

pub fn tests_in_json(report: &Value) -> Vec<Test> {
    let roots = ["DCGM Diagnostic", "DCGM GPU Diagnostic"];
    let mut tests = Vec::new();
    for category in roots.iter().flat_map(|root| items(&report[root]["test_categories"])) {
        for test in items(&category["tests"]) {
            let mut results: Vec<_> = items(&test["results"]).iter().filter_map(outcome).collect();
            // A test can fail as a whole, with no GPU that does.
            let summary = outcome(&test["test_summary"]);
            results.extend(
                summary.filter(|whole| results.iter().all(|each| each.status != whole.status)),
            );
            tests.push(Test {
                name: test["name"].as_str().unwrap_or_default().into(),
                is_deployment: category["category"] == "Deployment",
                results,
            });
        }
    }
    tests
}

pub fn tests_in_table(text: &str) -> Vec<Test> {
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
        if let Some(test) = tests.last_mut() {
            test.results.push(Outcome { status: row[2].to_lowercase(), ..Outcome::default() });
        }
    }
    tests
}

/// Why tests of which none failed do not prove so many GPUs.
pub fn lack_of_proof(tests: &[Test], gpus: usize) -> Option<String> {
    let has_skipped = tests.iter().any(Test::is_skipped);
    // On a GPU that it does not support, DCGM passes the software and skips all else.
    if !tests.iter().any(|test| test.any("pass") && (!has_skipped || !test.is_deployment)) {
        return Some("DCGM skipped every test of the hardware".into());
    }
    tests.iter().find_map(|test| test.gap(gpus))
}

pub fn request(run: u8, most_seconds: u64) -> Request {
    let script = format!(
        "has dcgmi || {{ echo '{NOT_INSTALLED}'; exit 127; }}\nt {most_seconds} dcgmi diag -r {run} -j"
    );
    Request { lane: Lane::Command, ..load(OPERATION, &script).with(run).within(most_seconds + 20) }
}

/// The tests, if one failed or if together they prove so many GPUs at DCGM's level `run`.
fn conclusive_tests(reply: &Reply, run: u8, gpus: usize) -> Result<Vec<Test>, String> {
    let output = reply.whole()?;
    if matches!(reply.exit(), Some(124 | 137)) {
        return Err("dcgmi diag did not end in time".into());
    }
    if reply.merged().contains("unable to establish a connection") {
        return Err("DCGM's daemon is not running; start nvidia-dcgm".into());
    }
    let report =
        output.find('{').and_then(|start| serde_json::from_str::<Value>(&output[start..]).ok());
    let report = report.ok_or_else(|| text::last_line(&reply.merged()))?;
    let tests = tests_in_json(&report);
    if tests.iter().any(|test| test.any("fail")) {
        return Ok(tests);
    }
    if let Some(error) = capture(re!(r#""runtime_error" *: *"([^"]*)"#), output) {
        return Err(format!("DCGM could not run: {error}"));
    }
    if let Some(lack) = lack_of_proof(&tests, gpus) {
        return Err(lack);
    }
    let mut due = ESSENTIALS.iter().filter(|essential| essential.from_run <= run);
    if let Some(absent) = due.find(|essential| !tests.iter().any(|test| essential.is(test))) {
        return Err(format!("DCGM's report lacks its {} test", absent.names[0]));
    }
    reply.success().map_err(|_| "dcgmi diag failed, and names no test that did")?;
    Ok(tests)
}

pub fn read(trial: Trial, run: u8, reply: &Reply) -> Trial {
    match conclusive_tests(reply, run, trial.gpus) {
        Ok(tests) => {
            let skipped = tests.iter().filter(|test| test.is_skipped());
            Trial {
                complaints: tests.iter().flat_map(Test::complaints).collect(),
                skipped: skipped.map(|test| test.name.clone()).collect(),
                ..trial
            }
        }
        Err(gap) => Trial { gap: Some(gap), ..trial },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::remote::Outcome::Exited;

    fn trial_of(tests: Value, run: u8, gpus: usize) -> Trial {
        let report = json!({ "DCGM Diagnostic": { "test_categories": [{ "tests": tests }] } });
        let reply = Reply { stdout: report.to_string(), ..Reply::of(Exited(0)) };
        read(Trial { gpus, ..Trial::default() }, run, &reply)
    }

    fn blamed(result: Value) -> Result<Vec<Option<u32>>, String> {
        let trial = trial_of(json!([{ "name": "memory", "results": [result] }]), 1, 1);
        trial.gap.map_or(Ok(trial.complaints.iter().map(|complaint| complaint.gpu).collect()), Err)
    }

    #[test]
    fn every_gpu_must_have_passed_every_essential_test() {
        let with = |name: &str, statuses: &[&str]| {
            let test = |name: &str, statuses: &[&str]| {
                let results = statuses.iter().enumerate();
                let results = results.map(|(id, word)| json!({ "entity_id": id, "status": word }));
                json!({ "name": name, "results": Vec::from_iter(results) })
            };
            trial_of(json!([test("memory", &["Pass"; 2]), test(name, statuses)]), 1, 2)
        };
        assert_eq!(with("pcie", &["Pass"; 2]).gap, None);
        assert_eq!(with("pcie", &["Skip"; 2]).gap.unwrap(), "DCGM skipped its pcie test");
        for statuses in [&["Pass"][..], &["Pass", "Not Run"]] {
            assert!(with("pcie", statuses).gap.unwrap().ends_with("did not run on every GPU"));
        }
        let without_eud = with("eud", &["Skip"; 2]);
        assert_eq!((without_eud.gap, without_eud.skipped), (None, vec!["eud".into()]));
    }

    #[test]
    fn a_report_must_hold_the_essential_tests_of_its_level() {
        let gap = |names: &[&str], run| {
            let passed = |name| json!({ "name": name, "results": [{ "status": "Pass" }] });
            trial_of(names.iter().map(passed).collect(), run, 1).gap
        };
        assert_eq!(gap(&["software"], 1), None);
        assert_eq!(gap(&["software"], 3).unwrap(), "DCGM's report lacks its memory test");
        assert_eq!(gap(&["memory", "pcie"], 3).unwrap(), "DCGM's report lacks its diagnostic test");
        assert_eq!(gap(&["GPU Memory", "PCIe", "Diagnostic"], 3), None);
    }

    #[test]
    fn a_gpu_is_blamed_for_its_own_failures_and_not_for_a_setting() {
        assert_eq!(blamed(json!({ "entity_id": 3, "status": "Fail" })), Ok(vec![Some(3)]));
        assert_eq!(
            blamed(json!({ "gpu_ids": "1,2", "status": "FAIL" })),
            Ok(vec![Some(1), Some(2)])
        );
        let setting =
            json!({ "entity_id": 0, "status": "Fail", "warnings": [{ "error_severity": 5 }] });
        assert_eq!(blamed(setting), Ok(vec![None]));
        assert_eq!(blamed(json!({ "entity_id": 0, "status": "Pass" })), Ok(vec![]));
        assert!(blamed(json!({ "entity_id": 0, "status": "Skip" })).is_err());
    }
}
