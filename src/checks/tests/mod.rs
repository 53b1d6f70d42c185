//! Every check passes on a healthy fleet, objects to its own fault, and says unknown when its facts
//! cannot be read.

pub use std::rc::Rc;

pub use crate::checks::{Check, Survey};
pub use crate::facts::appliance::Appliance;
pub use crate::facts::bench::{COLL_TEST, FLEET, FLEET_WITH_SHARP, HOST, PAIR, SHARP_BENCHMARK};
pub use crate::facts::fabric::tests::{Sketch, dragonfly, hypercube};
pub use crate::facts::fabric::topology::{self, Topology};
pub use crate::facts::gpu::{Remapping, Slowdown};
pub use crate::facts::hello::{Hello, TreeType};
pub use crate::facts::logs::nccl::NcclLog;
pub use crate::facts::switch::OnboardSm;
pub use crate::facts::ufm::Complaint;
pub use crate::model::Status::{Fail, Pass, Skip, Unknown, Warn};
pub use crate::remote::Failure;
pub use hardware::{imex, log, observe, optic};

/// A fact of the first compute host, or with `ufm` of the management host.
macro_rules! fact {
    ($survey:ident.ufm.$name:ident) => {
        $crate::checks::tests::own(&mut $survey.hosts.last_mut().unwrap().facts.$name)
    };
    ($survey:ident.$name:ident) => {
        $crate::checks::tests::own(&mut $survey.hosts[0].facts.$name)
    };
}

pub(crate) use fact;

/// A fact of one host, to change without changing the hosts that share it.
pub fn own<T: Clone>(known: &mut crate::facts::Known<T>) -> &mut T {
    std::rc::Rc::make_mut(known.as_mut().unwrap().as_mut().unwrap())
}

pub fn known<T>(value: T) -> crate::facts::Known<T> {
    Some(Ok(value.into()))
}

mod culprits;
mod hardware;
mod managers;
mod outputs;

use std::sync::Arc;

use crate::assets::Image;
use crate::checks::check::Judge;
use crate::checks::{cables, catalogue, judge};
use crate::demo::Scenario;
use crate::engine::load;
use crate::facts::bench::BENCH;
use crate::facts::fabric::Subnet;
use crate::facts::fabric::trees::Tree;
use crate::facts::hello::{LOW_LATENCY, STREAMING};
use crate::facts::trial::Trial;
use crate::facts::{Context, SOURCES};
use crate::inventory::{NodeSet, Role};
use crate::loads::bench::Bench;
use crate::loads::hello::SharpHello;
use crate::model::{Platform, Status, Waiver};
use crate::plans::fixes;
use crate::remote::{Cause, Outcome, Reply};
use crate::testing::{Rig, simulate};

pub fn subnet(survey: &mut Survey) -> &mut Subnet {
    &mut survey.subnets.as_mut().unwrap()[0]
}

pub fn report(survey: &mut Survey) -> &mut crate::facts::fabric::diagnosis::Diagnosis {
    subnet(survey).diagnosis.as_mut().unwrap().as_mut().unwrap()
}

pub fn image(survey: &mut Survey) -> &mut Image {
    own(&mut survey.hosts[0].image)
}

pub fn trial<'a>(survey: &'a mut Survey, kind: &str) -> &'a mut Trial {
    Arc::make_mut(all_trials(survey).find(|trial| trial.kind == kind).unwrap())
}

fn all_trials(survey: &mut Survey) -> impl Iterator<Item = &mut Arc<Trial>> {
    survey.hosts.iter_mut().flat_map(|host| &mut host.trials).chain(&mut survey.joint_trials)
}

pub fn complain(survey: &mut Survey, kind: &str, is_failure: bool) {
    let summary = "it is too hot".into();
    let complaint =
        crate::facts::shown::Complaint { gpu: Some(3), is_failure, summary, detail: String::new() };
    trial(survey, kind).complaints.push(complaint);
}

pub fn hello(survey: &mut Survey, streaming: bool) -> &mut Hello {
    trial(survey, if streaming { STREAMING } else { LOW_LATENCY }).hello.as_mut().unwrap()
}

pub fn switch_guid(survey: &mut Survey) -> u64 {
    subnet(survey).topology.as_ref().unwrap().roots()[0].guid
}

pub fn rewire(survey: &mut Survey, change: fn(&mut topology::Node)) {
    let subnet = subnet(survey);
    Rc::make_mut(subnet.topology.as_mut().unwrap()).nodes.iter_mut().for_each(change);
    subnet.history.rewire(subnet.topology.as_ref().unwrap());
}

/// One leaf with a host, under some spines.
pub fn spines(count: usize) -> Rc<Topology> {
    let mut sketch = Sketch::default();
    let switches = sketch.switches(count + 1);
    sketch.hosts(switches[0], 1);
    sketch.join(&switches[..1], &switches[1..]);
    sketch.topology().into()
}

/// The first host is left out of `bench`, and has a job's log in which a host used some network.
pub fn logged(survey: &mut Survey, host: &str, gib: &str, network: &str) {
    trial(survey, FLEET).hosts = trial(survey, FLEET).hosts.minus(&NodeSet::one("gpu001"));
    let source = format!("{host}:1:1 [0] NCCL INFO");
    *fact!(survey.nccl_log) = NcclLog::read(&format!(
        "{source} Initializing gIB v{gib}\n{source} Using network {network}\n"
    ));
}

/// The first host is the only one to have been measured.
pub fn alone(survey: &mut Survey, model: &str, gpus: usize, peak: f64) {
    fact!(survey.gpus).gpus[0].name = model.into();
    survey.hosts.iter_mut().for_each(|host| host.trials.clear());
    survey.joint_trials.clear();
    let trial = Trial { peak: Some(peak), gpus, ..Trial::new(BENCH, HOST, NodeSet::one("gpu001")) };
    survey.hosts[0].trials.push(Arc::new(trial));
}

pub fn routed(survey: &mut Survey, sketch: Sketch, engine: &str) {
    subnet(survey).topology = Ok(sketch.topology().into());
    fact!(survey.ufm.sm_log).engine = Some(engine.into());
}

/// As many trees as a Quantum-2 holds of one type, each with the id and the switch that `place`
/// gives its number.
pub fn one_switch_trees(
    place: fn(u64) -> (u64, u64),
    printed_type: Option<TreeType>,
) -> Option<Vec<Tree>> {
    Some(
        (0..511)
            .map(place)
            .map(|(id, switch)| Tree { id, printed_type, nodes: vec![(0, switch)] })
            .collect(),
    )
}

fn healthy(is_google: bool) -> Survey {
    let mut survey = simulate(async {
        let rig =
            Rig::surveyed(if is_google { Scenario::GibSkew } else { Scenario::Healthy }, 6).await;
        let engine = &rig.engine;

        load::run(engine, &SharpHello { streaming: true }, &engine.fleet.hosts).await.unwrap();
        load::run(engine, &Bench::whole(Default::default()), &engine.fleet.hosts).await.unwrap();
        let earlier: Vec<_> = engine.survey().all_trials().cloned().collect();
        let only =
            ["dcgm", "loopback", "rails", "units", "soak"].map(|name| format!("bench.{name}"));
        let options = crate::loads::acceptance::Options { only: only.into(), ..Default::default() };
        crate::engine::accept::accept(engine, &engine.fleet.hosts, &options, None).await.unwrap();
        for trial in earlier {
            engine.knowledge.learn(crate::engine::Reading::Trial(Arc::new(trial)));
        }
        crate::engine::sweep::sweep(engine).await;
        engine.survey().clone()
    });
    survey.image = Some("own".into());
    Rc::make_mut(&mut survey.settings).nccl_log = "/logs/*".into();
    let fleet = Rc::make_mut(&mut survey.fleet);
    fleet.expected.of_all.versions.insert("driver".into(), "580".parse().unwrap());
    fleet.expected.of_all.hold = Some(vec!["nccl".into()]);
    fleet.platform = is_google.then(|| "A4X Max".into());
    let text = |text: &str| Some(text.to_owned());
    for host in &mut survey.hosts {
        host.image = known(Image {
            cuda: text("12.9.0"),
            nccl: text("2.30.4"),
            hpcx: text("2.25"),
            min_compute: text("7.5"),
            ..Image::default()
        });
        host.facts.nccl_log = known(NcclLog::read("n:1:1 [0] NCCL INFO Using network gIB\n"));
        own(&mut host.facts.packages).held = vec!["libnccl*".into()];
        let packages = &mut own(&mut host.facts.packages).installed;
        if is_google {
            packages.insert("nccl-gib".into(), "1.1.2".into())
        } else {
            packages.insert("libnccl-dev".into(), "2.27.5-1+cuda12.9".into())
        };
    }
    if is_google {
        survey.hosts[3].facts.libraries = survey.hosts[0].facts.libraries.clone();
    }
    survey
}

pub type Fault = fn(&mut Survey);

/// Changes to a healthy fleet, and what a check must say of each.
pub type Faults = &'static [(Status, Fault)];

/// Makes every fact that a check names unreadable.
fn blind(survey: &mut Survey, check: &Check) {
    let lost = Reply::of(Outcome::Timeout);
    let reason = || "unreadable".to_owned();
    let settings = survey.settings.clone();
    for host in &mut survey.hosts {
        for source in SOURCES.iter().filter(|source| check.facts.contains(&source.id)) {
            (source.store)(
                &mut host.facts,
                Some(&lost),
                Context { role: Role::Compute, settings: &settings, am: None, nccl_path: None },
            );
        }

        host.image = Some(Err(reason()));
        host.link = host.link.take().map(|link| {
            link.and_then(|peer| {
                if check.facts.is_empty() {
                    Err(Failure::new(Cause::Timeout, ""))
                } else {
                    Ok(peer)
                }
            })
        });
    }
    for subnet in survey.subnets.iter_mut().flatten() {
        subnet.sm = Err(reason());
        subnet.topology = Err(reason());
        subnet.diagnosis = Err(reason());
    }
    for trial in all_trials(survey) {
        let mut blank = Trial::new(&trial.load, &trial.kind, trial.hosts.clone());
        blank.transfers = trial.transfers.clone();
        for transfer in &mut blank.transfers {
            transfer.moved = crate::facts::shown::Moved::Untried(reason());
        }
        *trial =
            Arc::new(Trial { gap: Some(reason()), rail: trial.rail.clone(), gpus: 8, ..blank });
    }
}

fn worst(survey: &Survey, check: &str) -> Option<Status> {
    judge(survey)
        .findings
        .iter()
        .filter(|finding| finding.check == check)
        .map(|finding| finding.status)
        .max()
}

#[test]
fn each_check_passes_objects_and_admits_that_it_cannot_tell() {
    let fleets = [healthy(false), healthy(true)];
    let mut wrong = Vec::new();
    for (check, faults) in catalogue().zip(super::catalogue::faults()) {
        let healthy = &fleets[usize::from(
            check.platform == Some(Platform::Google)
                || ["rail.gid", "container.nccl"].contains(&check.id),
        )];
        let mut expect = |what: &str, status, change: &dyn Fn(&mut Survey)| {
            let mut survey = healthy.clone();
            hardware::equip(&mut survey, check.id);
            if check.id == "sm.appliance" {
                survey.hosts[0].stated = Some(Role::Appliance);
                survey.hosts[0].facts.appliance = known(Appliance { is_sharp_on: true });
            }
            change(&mut survey);
            for fix in judge(&survey).findings.iter().filter_map(|finding| finding.fix.as_ref()) {
                assert!(!fixes::title(fix).contains("not known"), "{} has no remedy", fix.name);
            }
            wrong.extend(
                Some(worst(&survey, check.id))
                    .filter(|found| *found != Some(status))
                    .map(|found| format!("{} when {what} is {found:?}, not {status}", check.id)),
            );
        };
        expect("healthy", Pass, &|_| {});
        expect("blind", Unknown, &|survey| blind(survey, check));

        assert!(!faults.is_empty(), "{} has no fault to be tested with", check.id);
        faults.iter().for_each(|(status, fault)| expect("broken", *status, fault));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn judging_only_the_changed_host_gives_what_judging_all_does() {
    use crate::checks::{Changed, Docket, judge_again};

    let healthy = healthy(false);
    let mut docket = Docket::default();
    judge_again(&healthy, &mut docket, &Changed::Fleet);
    let of_hosts = catalogue().zip(super::catalogue::faults()).filter(|(check, _)| {
        let is_by_host = matches!(check.judge, Judge::Host(_) | Judge::Parts(_));
        is_by_host && check.platform != Some(Platform::Google)
    });
    for (check, faults) in of_hosts {
        let mut broken = healthy.clone();
        hardware::equip(&mut broken, check.id);
        faults[0].1(&mut broken);
        let mut survey = healthy.clone();
        survey.hosts[0] = broken.hosts.swap_remove(0);
        let again = judge_again(&survey, &mut docket, &Changed::Hosts([0].into()));
        assert!(again == judge(&survey), "after a fault for {}", check.id);
    }
}

#[test]
fn a_healthy_fleet_climbs_the_whole_ladder_with_no_warning() {
    let judgement = judge(&healthy(false));
    assert_eq!(judgement.findings.iter().find(|finding| finding.needs_attention()), None);
    assert_eq!(judgement.rungs, [6, 6, 6, 6, 6, 6, 0]);
}

#[test]
fn symptoms_that_share_a_cause_are_one_finding() {
    let failures = |survey: &Survey| {
        judge(survey)
            .findings
            .into_iter()
            .filter(|finding| finding.status == Fail)
            .map(|finding| format!("{} {}", finding.hosts, finding.summary))
            .collect::<Vec<_>>()
    };
    let mut survey = healthy(false);
    survey.hosts[..6]
        .iter_mut()
        .for_each(|host| own(&mut host.facts.ports).0[3].state = "DOWN".into());
    assert_eq!(failures(&survey), ["gpu[001-006] every rail on leaf04 is down"]);
    let mut survey = healthy(false);
    for host in &mut survey.hosts {
        host.trials.retain(|trial| trial.kind == LOW_LATENCY);
        for trial in &mut host.trials {
            Arc::make_mut(trial).hello = Some(Hello::parse("No resource"));
        }
    }
    assert_eq!(
        failures(&survey),
        ["gpu[001-006] every host fails alike, so look at sharp_am on ufm1: sharp_am has no \
             tree left to grant"]
    );
}

#[test]
fn an_old_driver_branch_runs_an_image_only_if_the_image_lists_it() {
    for (driver, status) in [
        ("470.82", Pass),
        ("470.42", Fail),
        ("510.47", Fail),
        ("530.30", Warn),
        ("550.54.15", Pass),
    ] {
        let mut survey = healthy(false);
        survey.image = Some("dgl:24.05".into());
        fact!(survey.gpus).driver = Some(driver.into());
        assert_eq!(worst(&survey, "container.driver"), Some(status), "{driver}");
    }
}

#[test]
fn a_waiver_covers_only_its_own_hosts() {
    let mut survey = healthy(false);
    survey.hosts[..2]
        .iter_mut()
        .for_each(|host| own(&mut host.facts.gpus).gpus[0].uncorrected = Some(1));
    survey.waivers.push(Waiver {
        until: None,
        given: None,
        is_from_file: false,
        check: "gpu.ecc".into(),
        code: None,
        parts: Vec::new(),
        hosts: NodeSet::one("gpu001"),
        reason: "on order".into(),
    });
    let findings = judge(&survey)
        .findings
        .into_iter()
        .filter(|finding| finding.check == "gpu.ecc" && finding.status != Pass);
    assert_eq!(
        findings.map(|finding| (finding.hosts.to_string(), finding.status)).collect::<Vec<_>>(),
        [("gpu002".into(), Fail), ("gpu001".into(), Status::Skip)]
    );
}

#[test]
fn a_cable_is_slow_only_beside_its_likes() {
    let mut sketch = Sketch::default();
    let leaf = sketch.switch("leaf");
    sketch.hosts(leaf, 9);
    (0..3).for_each(|_| sketch.adapter(leaf, 0x1021, "store7 HCA-1", "4xEDR"));
    sketch.adapter(leaf, 0x1013, "old1 HCA-1", "4xEDR");
    sketch.adapter(leaf, 0x1021, "login1 HCA-1", "1xNDR");
    let mut survey = healthy(false);
    subnet(&mut survey).history = Default::default();
    subnet(&mut survey).history.rewire(&sketch.topology());
    let slow: Vec<_> =
        cables::bad_links(subnet(&mut survey)).iter().map(ToString::to_string).collect();
    assert_eq!(slow, ["leaf port 14 ↔ login1 HCA-1 runs at 1xNDR, not 4xNDR"]);
}

#[test]
fn an_incomplete_sweep_takes_no_cable_down_and_passes_nothing() {
    let mut survey = healthy(false);
    let old = subnet(&mut survey).clone();
    let mut sketch = Sketch::default();
    let leaf = sketch.switch("leaf");
    sketch.hosts(leaf, 1);
    let stderr = "umad (DR path slid 0; dlid 0; 0,1,2 Attr 0x11:0) bad status 110".into();
    let reply = Reply { stdout: sketch.text(), stderr, ..Reply::of(Outcome::Exited(0)) };
    *subnet(&mut survey) =
        Subnet::read("ufm1", &old.port, &[(); 4].map(|()| reply.clone()), Some(&old));
    subnet(&mut survey).compare(Some(&old), |_| Default::default(), 0);
    assert_eq!(cables::bad_links(subnet(&mut survey)), []);
    for check in ["fabric.sweep", "fabric.aggregation_nodes", "fabric.links", "sharp.tree_roots"] {
        assert_eq!(worst(&survey, check), Some(Unknown), "{check}");
    }
}
