//! What the checks of hardware need beyond the simulated fleet, and the rules of their counters.

use super::*;
use crate::cabling::Plan;
use crate::facts::fabric::counters::Counters;
use crate::facts::fabric::history::History;
use crate::facts::gpu::Domain;
use crate::facts::imex::{self, Imex};
use crate::facts::logs::kernel::KernelLog;
use crate::facts::optics::Link;
use crate::facts::rises::{Counted, SECONDS_REMEMBERED};
use crate::facts::ufm::Ufm;

pub fn log(survey: &mut Survey, lines: &str) {
    *fact!(survey.kernel_log) = KernelLog::read(lines);
}

pub fn optic(survey: &mut Survey, lines: &str) {
    fact!(survey.optics).links.insert("mlx5_2".into(), Ok(Link::read(lines)));
}

/// Two nodes, with this cell between them.
pub fn imex(cell: &str) -> Imex {
    let nodes = "Node #0 * 10.0.0.1 * - READY\nNode #1 - 10.0.0.2 - READY";
    let printed = format!("{nodes}\n 0 C {cell}\n 1 {cell} C\nDomain State: UP");
    Imex::Answered(imex::Status::read(&printed).unwrap())
}

/// Another reading of the counters, at the time of the simulation's first.
pub fn observe(survey: &mut Survey) {
    let now = "2030-01-02T03:01:00Z".parse::<jiff::Timestamp>().unwrap().as_second();
    survey.hosts.iter_mut().for_each(|host| _ = host.rises.observe(&host.facts, Counted::All, now));
}

pub fn equip(survey: &mut Survey, check: &str) {
    match check {
        "link.counters" => observe(survey),
        "cabling.plan" => {
            let mut plan = Plan::default();
            plan.add_topology(subnet(survey).whole().unwrap());
            survey.plan = Some(Rc::new(plan));
        }
        "ufm.alarms" => {
            Rc::make_mut(&mut survey.settings).ufm_secret_file = "token".into();
            survey.hosts.last_mut().unwrap().facts.ufm = known(Ufm::default());
        }
        "nvlink.domain" | "nvlink.imex" => {
            for host in &mut survey.hosts {
                host.facts.imex = known(imex("C"));
                let gpus = &mut own(&mut host.facts.gpus).gpus;
                gpus.iter_mut()
                    .for_each(|gpu| gpu.domain = Some(Domain { cluster: "1".into(), clique: 2 }));
            }
        }
        _ => {}
    }
}

#[test]
fn a_burst_is_one_fault_of_one_gpu_with_its_address_and_serial() {
    let mut survey = healthy(false);
    log(
        &mut survey,
        &[94, 63, 48, 94].map(|xid| format!("Xid (PCI:0000:12:00): {xid}, x\n")).concat(),
    );
    let culprits = judge(&survey).culprits;
    let [culprit] = &culprits[..] else { panic!("{culprits:?}") };
    assert_eq!(culprit.title(), "gpu gpu001 GPU 2");
    assert_eq!(culprit.cause, "Xid 48: a double-bit memory error");
    assert_eq!(culprit.labels[0].serials, "GPU 2, 0000:12:00, serial 1650000000002");
}

#[test]
fn a_drop_counts_at_both_ends_for_a_day_and_across_runs() {
    let mut sketch = Sketch::default();
    let leaf = sketch.switch("leaf");
    sketch.hosts(leaf, 1);
    let topology = sketch.topology();
    let mut history = History::default();
    let mut run = |now, [near, far]: [u64; 2]| {
        history.begin_sweep(now);
        history.rewire(&topology);
        let counts = [(Sketch::guid(leaf), near), (Sketch::guid(leaf + 1), far)];
        history.count(
            &topology,
            &Counters::from(counts.map(|(guid, count)| ((guid, 1, "LinkDownedCounter"), count))),
        );
        let stored = serde_json::to_string(&history.to_remember()).unwrap();
        history = History::recalled(serde_json::from_str(&stored).unwrap());
        history.trouble(history.cables().next().unwrap()).map_or(0, |trouble| trouble.drops())
    };
    assert_eq!(run(0, [7, 7]), 0, "old counts are a baseline");
    assert_eq!(run(10, [8, 0]), 0, "the host rebooted");
    assert_eq!(run(20, [10, 2]), 2);
    assert_eq!(run(30, [10, 2]), 2);
    assert_eq!(run(20 + SECONDS_REMEMBERED, [10, 2]), 0);
}

#[test]
fn the_first_format_of_a_fabrics_memory_still_opens() {
    let stored = r#"{"format":1,"cables":[{"ends":[{"node":"leaf","guid":"0x10","port":3,"is_switch":true},
        {"node":"gpu1 mlx5_0","guid":"0x20","port":1,"is_switch":false}],"speed":"4xNDR",
        "likeness":{"models":[54002,4129],"family":"gpu"},"is_down":false,"far_guid":33}],
        "troubles":[[[16,3],{"seen_drops":0,"counted_drops":2,"rising":"PortRcvErrors","at":5}]],
        "counters":[[16,3,"PortRcvErrors",9]],"uncounted":[]}"#;
    let history = History::recalled(serde_json::from_str(stored).unwrap());
    assert_eq!(history.leaf_of(33), Some("leaf"));
    assert_eq!(history.trouble(history.cables().next().unwrap()).unwrap().drops(), 2);
    let host = r#"{"format":1,"boot":"b","parts":{"GPU 1":{"counts":[99],"at":5,"is_compared":true,"rise":{"counter":0,"by":90,"at":5}}}}"#;
    let rises: crate::facts::rises::Rises = serde_json::from_str(host).unwrap();
    assert_eq!(rises.of("GPU 1").unwrap().by, 90);
}

#[test]
fn a_read_of_the_gpus_is_no_second_reading_of_the_adapters() {
    let facts = healthy(false).hosts[0].facts.clone();
    let mut rises = crate::facts::rises::Rises::default();
    rises.observe(&facts, Counted::All, 0);
    rises.observe(&facts, Counted::Gpus, 60);
    assert!(rises.parts[&"GPU 0".into()].is_compared);
    assert!(!rises.parts[&"mlx5_0:1".into()].is_compared);
}
