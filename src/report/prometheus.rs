//! Findings in Prometheus's text format, for node_exporter's text-file collector.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::base::text;
use crate::model::{Finding, Status};
use crate::state::State;

type Labels = Vec<(&'static str, String)>;

struct Gauge {
    name: &'static str,
    help: &'static str,
    /// A series may stand only once.
    series: BTreeMap<Labels, i64>,
}

fn escaped(value: &str) -> String {
    text::printable(value).replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

impl Gauge {
    fn write(&self, shared: &Labels) -> String {
        let Self { name, help, .. } = self;
        let mut text = format!("# HELP sharpdeck_{name} {help}\n# TYPE sharpdeck_{name} gauge\n");
        for (labels, value) in &self.series {
            let pairs = shared.iter().chain(labels);
            let pairs: Vec<_> =
                pairs.map(|(key, value)| format!("{key}=\"{}\"", escaped(value))).collect();
            text += &format!("sharpdeck_{name}{{{}}} {value}\n", pairs.join(","));
        }
        text
    }
}

/// Each check has all five statuses, so that a count that falls to zero is seen to.
fn subjects_by_status(findings: &[Finding]) -> Gauge {
    let mut subjects = BTreeMap::<_, HashSet<_>>::new();
    for finding in findings {
        subjects.entry((&finding.check, finding.status)).or_default().extend(finding.subjects());
    }
    let checks: BTreeSet<_> = findings.iter().map(|finding| &finding.check).collect();
    let pairs =
        checks.into_iter().flat_map(|check| Status::ALL.iter().map(move |status| (check, *status)));
    let series = pairs.map(|(check, status)| {
        let count = subjects.get(&(check, status)).map_or(0, HashSet::len);
        (vec![("check", check.clone()), ("status", status.to_string())], count as i64)
    });
    Gauge {
        name: "check_subjects",
        help: "How many hosts or parts have each status in each check.",
        series: series.collect(),
    }
}

fn faults(findings: &[Finding]) -> Gauge {
    let mut series = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.needs_attention()) {
        for subject in finding.subjects() {
            let labels = vec![
                ("check", finding.check.clone()),
                ("code", finding.code.clone()),
                ("status", finding.status.to_string()),
                ("host", subject.host().map(ToString::to_string).unwrap_or_default()),
                ("kind", subject.kind().into()),
                ("subject", subject.to_string()),
            ];
            series.insert(labels, 1);
        }
    }
    Gauge { name: "fault", help: "1 for each subject that warns, fails or is unknown.", series }
}

fn reached(state: &State) -> Gauge {
    let series = state.names().iter().zip(state.hosts.iter()).map(|(name, host)| {
        (vec![("host", name.to_owned())], i64::from(matches!(host.link, Some(Ok(_)))))
    });
    Gauge { name: "host_reached", help: "Whether the host answered.", series: series.collect() }
}

pub fn write(state: &State, findings: &[Finding]) -> String {
    let header = &state.header;
    let mut shared = vec![("fleet", header.fleet.clone().unwrap_or("fleet".into()))];
    shared.extend(header.demo.clone().map(|scenario| ("demo", scenario)));
    let time = Gauge {
        name: "last_run_timestamp_seconds",
        help: "When these were read.",
        series: [(Vec::new(), header.seconds(state.now))].into(),
    };
    let gauges = [subjects_by_status(findings), faults(findings), reached(state), time];
    gauges.iter().map(|gauge| gauge.write(&shared)).collect()
}
