//! Every check passes on a healthy fleet, objects to its own fault, and says unknown when its facts cannot be read.

use std::rc::Rc;

use super::Status::{Fail, Pass, Skip, Unknown, Warn};
use super::*;
use crate::assets::Image;
use crate::demo::Scenario;
use crate::facts::appliance::Appliance;
use crate::facts::bench::{Kind, Trial};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::tests::{Sketch, dragonfly, hypercube};
use crate::facts::fabric::topology::{self, Topology};
use crate::facts::fabric::trees::Tree;
use crate::facts::gpu::Remapping;
use crate::facts::hello::{Hello, TreeType};
use crate::facts::logs::nccl::NcclLog;
use crate::facts::switch::OnboardSm;
use crate::facts::{Context, SOURCES};
use crate::remote::{Cause, Failure, Outcome, Reply};
use crate::testing::{Rig, simulate};

/// A fact of the first compute host, or with `ufm` of the management host.
macro_rules! fact {
    ($survey:ident.ufm.$name:ident) => {
        $survey.hosts.last_mut().unwrap().facts.$name.as_mut().unwrap().as_mut().unwrap()
    };
    ($survey:ident.$name:ident) => {
        $survey.hosts[0].facts.$name.as_mut().unwrap().as_mut().unwrap()
    };
}

mod managers;
mod outputs;

fn subnet(survey: &mut Survey) -> &mut Subnet {
    &mut survey.subnets.as_mut().unwrap()[0]
}

fn report(survey: &mut Survey) -> &mut crate::facts::fabric::diagnosis::Diagnosis {
    subnet(survey).diagnosis.as_mut().unwrap().as_mut().unwrap()
}

fn image(survey: &mut Survey) -> &mut Image {
    survey.hosts[0].image.as_mut().unwrap().as_mut().unwrap()
}

fn trial(survey: &mut Survey, kind: Kind) -> &mut Trial {
    survey.trials.iter_mut().find(|trial| trial.kind == kind).unwrap()
}

fn hello(survey: &mut Survey, streaming: bool) -> &mut Hello {
    survey.hosts[0].facts.hello.get_mut(&("mlx5_0:1".into(), streaming)).unwrap().as_mut().unwrap()
}

fn switch_guid(survey: &mut Survey) -> u64 {
    subnet(survey).topology.as_ref().unwrap().roots()[0].guid
}

fn rewire(survey: &mut Survey, change: fn(&mut topology::Node)) {
    let subnet = subnet(survey);
    Rc::make_mut(subnet.topology.as_mut().unwrap()).nodes.iter_mut().for_each(change);
    subnet.history.rewire(subnet.topology.as_ref().unwrap());
}

/// One leaf with a host, under some spines.
fn spines(count: usize) -> Rc<Topology> {
    let mut sketch = Sketch::default();
    let switches = sketch.switches(count + 1);
    sketch.hosts(switches[0], 1);
    sketch.join(&switches[..1], &switches[1..]);
    sketch.topology().into()
}

/// The first host is left out of `bench`, and has a job's log in which a host used some network.
fn logged(survey: &mut Survey, host: &str, gib: &str, network: &str) {
    trial(survey, Kind::Fleet).hosts =
        trial(survey, Kind::Fleet).hosts.minus(&NodeSet::one("gpu001"));
    let source = format!("{host}:1:1 [0] NCCL INFO");
    *fact!(survey.nccl_log) = NcclLog::read(&format!(
        "{source} Initializing gIB v{gib}\n{source} Using network {network}\n"
    ));
}

/// The first host is the only one to have been measured.
fn alone(survey: &mut Survey, model: &str, gpus: usize, peak: f64) {
    fact!(survey.gpus).gpus[0].name = model.into();
    survey.trials = vec![Trial {
        peak: Some(peak),
        ..Trial::new(Kind::Host, NodeSet::one("gpu001"), None, gpus)
    }];
}

fn routed(survey: &mut Survey, sketch: Sketch, engine: &str) {
    subnet(survey).topology = Ok(sketch.topology().into());
    fact!(survey.ufm.sm_log).engine = Some(engine.into());
}

/// As many trees as a Quantum-2 holds of one type, each with the id and the switch that `place` gives its number.
fn one_switch_trees(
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
        let (engine, hosts) = (&rig.engine, &rig.engine.fleet.hosts);
        engine
            .hello(hosts, true)
            .await
            .and(engine.bench(hosts, &Default::default()).await)
            .unwrap();
        engine.survey().clone()
    });
    survey.image = Some("own".into());
    Rc::make_mut(&mut survey.settings).nccl_log = "/logs/*".into();
    let fleet = Rc::make_mut(&mut survey.fleet);
    fleet.expected.versions.insert("driver".into(), "580".into());
    fleet.platform = is_google.then(|| "A4X Max".into());
    let text = |text: &str| Some(text.to_owned());
    for host in &mut survey.hosts {
        host.image = Some(Ok(Image {
            cuda: text("12.9.0"),
            nccl: text("2.30.4"),
            hpcx: text("2.25"),
            min_compute: text("7.5"),
            ..Image::default()
        }));
        host.facts.nccl_log = Some(Ok(NcclLog::read("n:1:1 [0] NCCL INFO Using network gIB\n")));
        let packages = &mut host.facts.packages.as_mut().unwrap().as_mut().unwrap().installed;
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

type Fault = fn(&mut Survey);

const FAULTS: &[(&str, Status, Fault)] = &[
    ("ssh.reach", Unknown, |s| s.hosts[0].link = Some(Err(Failure::new(Cause::Auth, "")))),
    ("host.system", Warn, |s| fact!(s.system).release = "18.04".into()),
    ("host.hardware", Fail, |s| (*fact!(s.gpus), *fact!(s.ports)) = Default::default()),
    ("host.memlock", Warn, |s| fact!(s.system).memlock = "64".into()),
    ("host.memlock", Fail, |s| fact!(s.services).processes[0].memlock = "65536".into()),
    ("host.acs", Warn, |s| fact!(s.acs).redirecting.push("0000:17:00.0".into())),
    ("host.upgrades", Warn, |s| fact!(s.packages).upgrades_itself = true),
    ("host.drift", Warn, |s| fact!(s.system).kernel = "5.15".into()),
    ("host.expected", Fail, |s| fact!(s.gpus).driver = Some("5800.1".into())),
    ("package.state", Fail, |s| fact!(s.packages).unfinished.push("x".into())),
    ("ofed.driver", Skip, |s| {
        s.hosts.iter_mut().for_each(|host| host.facts.ports = Some(Ok(Default::default())))
    }),
    ("ofed.driver", Fail, |s| {
        fact!(s.ports).0.clear();
        fact!(s.libraries).has_adapter = true;
    }),
    ("gpu.recovery", Fail, |s| fact!(s.gpus).gpus[3].recovery = Some("Reset".into())),
    ("gpu.recovery", Fail, |s| fact!(s.gpus).gpus[3].remapping = Some(Remapping::Failed)),
    ("gpu.recovery", Warn, |s| fact!(s.gpus).gpus[3].remapping = Some(Remapping::Pending)),
    ("gpu.ecc", Unknown, |s| fact!(s.gpus).gpus[3].uncorrected = None),
    ("gpu.fabric_manager", Fail, |s| {
        fact!(s.gpus).gpus[3].fabric = Some(("In Progress".into(), "N/A".into()))
    }),
    ("host.memlock", Warn, |s| {
        s.hosts[0].stated = Some(Role::Login);
        fact!(s.ports).0.clear();
        fact!(s.system).memlock = "64".into();
        fact!(s.system).hands_on_memlock = true;
    }),
    ("host.acs", Pass, |s| {
        fact!(s.acs).redirecting.push("0000:17:00.0".into());
        fact!(s.system).arch = "aarch64".into();
    }),
    ("gib.compatible", Unknown, |s| fact!(s.libraries).nccl.clear()),
    ("gib.enabled", Unknown, |s| fact!(s.libraries).nccl.clear()),
    ("gib.enabled", Fail, |s| fact!(s.packages).installed.clear()),
    ("gib.used", Pass, |s| logged(s, "gpu001", "1.1.2", "gIB")),
    ("gib.used", Unknown, |s| logged(s, "gpu999", "1.1.2", "gIB")),
    ("gib.used", Unknown, |s| logged(s, "gpu001", "1.1.0", "gIB")),
    ("gib.used", Fail, |s| logged(s, "gpu001", "1.1.2", "Socket")),
    ("gib.used", Fail, |s| {
        logged(s, "gpu001", "1.1.2", "IB\ngpu001:2:2 [1] NCCL INFO Using network gIB")
    }),
    ("gpu.driver", Fail, |s| {
        fact!(s.gpus).complaint = Some("Driver/library version mismatch".into())
    }),
    ("gpu.count", Fail, |s| drop(fact!(s.gpus).gpus.pop())),
    ("gpu.ecc", Fail, |s| fact!(s.gpus).gpus[3].uncorrected = Some(1)),
    ("gpu.pcie", Warn, |s| fact!(s.gpus).gpus[3].width = Some(8)),
    ("gpu.fabric_manager", Fail, |s| fact!(s.gpus).fabric_manager = Some("580.95.04".into())),
    ("gpu.direct", Warn, |s| fact!(s.gpus).is_open_driver = false),
    ("rail.state", Fail, |s| fact!(s.ports).0[2].state = "DOWN".into()),
    ("rail.rate", Warn, |s| fact!(s.ports).0[2].rate = 100),
    ("rail.link_layer", Fail, |s| {
        fact!(s.ports).0.iter_mut().for_each(|port| port.is_infiniband = false)
    }),
    ("rail.firmware", Warn, |s| fact!(s.ports).0[2].firmware = "28.9.1".into()),
    ("rail.ability", Fail, |s| fact!(s.ports).0[2].model = 0x1013),
    ("rail.gid", Fail, |s| fact!(s.ports).0[2].has_ipv4_gid = false),
    ("rail.ipoib", Fail, |s| fact!(s.ports).0[0].interfaces[0].is_up = false),
    ("rail.cabling", Warn, |s| fact!(s.ports).0[1].guid = fact!(s.ports).0[2].guid),
    ("nccl.installed", Fail, |s| (*fact!(s.libraries), *fact!(s.packages)) = Default::default()),
    ("nccl.copies", Warn, |s| {
        let copies = &mut fact!(s.libraries).nccl;
        copies.push(crate::facts::libraries::Nccl {
            version: Some("2.21.5".into()),
            origin: crate::facts::libraries::Origin::Python,
            ..copies[0].clone()
        });
    }),
    ("nccl.cuda", Fail, |s| fact!(s.gpus).driver = Some("470.57".into())),
    ("nccl.pair", Fail, |s| {
        drop(fact!(s.packages).installed.insert("libnccl-dev".into(), "2.26.2-1".into()))
    }),
    ("nccl.log", Fail, |s| {
        *fact!(s.nccl_log) = NcclLog::read("n:1:1 [0] x.cc:1 NCCL WARN Duplicate GPU detected\n")
    }),
    ("nccl.drift", Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.26.2".into())),
    ("gib.rdma", Fail, |s| fact!(s.ports).0.clear()),
    ("gib.userspace", Fail, |s| drop(fact!(s.packages).installed.remove("doca-ofed"))),
    ("gib.installed", Fail, |s| (*fact!(s.libraries), *fact!(s.packages)) = Default::default()),
    ("gib.compatible", Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.21.5".into())),
    ("gib.version", Fail, |s| {
        drop(fact!(s.packages).installed.insert("nccl-gib".into(), "1.1.0".into()))
    }),
    ("gib.enabled", Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.27.5".into())),
    ("gib.used", Fail, |s| trial(s, Kind::Fleet).network = Some("Socket".into())),
    ("sm.sharp_enabled", Fail, |s| fact!(s.ufm.configs).opensm.text += "sharp_enabled 1\n"),
    ("sm.master", Unknown, |s| subnet(s).sm.as_mut().unwrap().master = None),
    ("sm.master", Fail, |s| {
        subnet(s).sm.as_mut().unwrap().master = None;
        fact!(s.ufm.services).processes.clear();
    }),
    ("fabric.collectives", Unknown, |s| subnet(s).topology = Err("no answer".into())),
    ("sm.onboard", Fail, |s| subnet(s).sm.as_mut().unwrap().standbys = vec![switch_guid(s)]),
    ("sm.onboard", Fail, |s| {
        (s.hosts[0].stated, s.hosts[0].facts.switch) =
            (Some(Role::Switch), Some(Ok(OnboardSm { is_enabled: true })))
    }),
    ("sm.placement", Fail, |s| {
        subnet(s).sm.as_mut().unwrap().master = Some(fact!(s.ports).0[0].guid);
        fact!(s.services).processes[0].name = "opensm".into();
    }),
    ("sm.build", Fail, |s| fact!(s.ufm.configs).opensm_version = Some("3.3.23".into())),
    ("sm.ufm_sharp", Fail, |s| fact!(s.ufm.configs).ufm.text = "[Sharp]\n".into()),
    ("sm.appliance", Warn, |s| {
        s.hosts[0].facts.appliance = Some(Ok(Appliance { is_sharp_on: false }))
    }),
    ("sm.routing", Fail, |s| fact!(s.ufm.sm_log).engine = Some("minhop".into())),
    ("sm.routing", Warn, |s| fact!(s.ufm.sm_log).engine = Some("dfp".into())),
    ("sm.routing", Unknown, |s| fact!(s.ufm.sm_log).engine = Some("dfp2".into())),
    ("fabric.aggregation_nodes", Fail, |s| subnet(s).topology = Ok(spines(1))),
    ("fabric.firmware", Warn, |s| {
        report(s).firmware.values_mut().for_each(|version| *version = "31.2010.99".into())
    }),
    ("fabric.sharp_stage", Fail, |s| report(s).stages.last_mut().unwrap().errors = 2),
    ("fabric.links", Fail, |s| {
        rewire(s, |node| node.links.retain(|link| link.port != 34 && link.peer_port != 34))
    }),
    ("fabric.link_quality", Warn, |s| {
        rewire(s, |node| {
            node.links
                .iter_mut()
                .filter(|link| link.port == 34)
                .for_each(|link| link.speed = "4xHDR".into())
        })
    }),
    ("fabric.sweep", Unknown, |s| subnet(s).silent = vec!["0,1,40".into()]),
    ("fabric.uplinks", Warn, |s| {
        rewire(s, |node| node.links.retain(|link| (link.port, link.peer_port) != (34, 1)))
    }),
    ("fabric.strays", Warn, |s| rewire(s, |node| node.level = u32::from(node.name == "spine01"))),
    ("sharp.am_running", Pass, |s| fact!(s.ufm.services).processes[1].is_root = false),
    ("sharp.am_running", Fail, |s| {
        fact!(s.ufm.services).processes[1].is_root = false;
        fact!(s.ufm.services).ufm = None;
    }),
    ("sharp.am_record", Fail, |s| subnet(s).sm.as_mut().unwrap().am_registered = Some(false)),
    ("sharp.am_reach", Fail, |s| fact!(s.reach).is_open = false),
    ("sharp.hello", Fail, |s| *hello(s, false) = Hello::parse("failed with status: No resource")),
    ("sharp.hello_sat", Fail, |s| *hello(s, true) = Hello::parse("Failed to lock SAT tree")),
    ("sharp.quota", Warn, |s| hello(s, false).trees[0].osts = Some(23)),
    ("sharp.library", Fail, |s| fact!(s.libraries).sharp[0].has_library = false),
    ("sharp.library", Warn, |s| {
        let installs = &mut fact!(s.libraries).sharp;
        installs.push(crate::facts::libraries::Sharp {
            folder: "/opt/hpcx/sharp".into(),
            version: Some("3.7.0".into()),
            ..installs[0].clone()
        });
    }),
    ("sharp.environment", Warn, |s| fact!(s.libraries).sharp_variable = false),
    ("sharp.path", Warn, |s| fact!(s.libraries).sharp[0].folder = "/elsewhere".into()),
    ("sharp.drift", Fail, |s| fact!(s.libraries).sharp[0].version = Some("3.9.0".into())),
    ("sharp.trees", Fail, |s| report(s).trees = one_switch_trees(|n| (n, 1), Some(TreeType::Llt))),
    ("sharp.trees", Warn, |s| report(s).trees = one_switch_trees(|n| (n, 1), None)),
    ("sharp.trees", Pass, |s| report(s).trees = one_switch_trees(|n| (0, n), Some(TreeType::Llt))),
    ("sharp.tree_roots", Warn, |s| subnet(s).topology = Ok(spines(127))),
    ("sharp.tree_mode", Warn, |s| {
        fact!(s.ufm.configs).am.text = "dynamic_tree_allocation = False\n".into()
    }),
    ("sharp.tree_mode", Pass, |s| {
        fact!(s.ufm.configs).am.text = "dynamic_tree_algorithm 1\n".into()
    }),
    ("sharp.tree_mode", Pass, |s| subnet(s).topology = Ok(hypercube().topology().into())),
    ("sharp.tree_mode", Warn, |s| routed(s, dragonfly(), "dfp")),
    ("sharp.tree_mode", Fail, |s| routed(s, hypercube(), "dor")),
    ("container.compute", Fail, |s| image(s).min_compute = Some("10.0".into())),
    ("container.driver", Fail, |s| fact!(s.gpus).driver = Some("510.47".into())),
    ("container.driver", Warn, |s| fact!(s.gpus).driver = Some("535.104".into())),
    ("container.nccl", Fail, |s| image(s).nccl = Some("2.21.5".into())),
    ("container.hpcx", Warn, |s| image(s).hpcx = Some("2.19".into())),
    ("container.notes", Warn, |s| s.image = Some("nvcr.io/nvidia/dgl:24.05-py3".into())),
    ("bench.coll_test", Fail, |s| trial(s, Kind::CollTest).peak = Some(90.0)),
    ("bench.sharp_benchmark", Fail, |s| trial(s, Kind::SharpBenchmark).failure = Some("no".into())),
    ("bench.host", Warn, |s| trial(s, Kind::Host).peak = Some(455.0)),
    ("bench.host", Fail, |s| trial(s, Kind::Host).peak = Some(90.0)),
    ("bench.host", Unknown, |s| alone(s, "NVIDIA H100 PCIe", 8, 25.0)),
    ("bench.host", Unknown, |s| alone(s, "NVIDIA B200", 8, 35.0)),
    ("bench.host", Skip, |s| alone(s, "NVIDIA H200", 1, 0.0)),
    ("bench.pairs", Warn, |s| trial(s, Kind::Pair).peak = Some(200.0)),
    ("bench.fleet", Warn, |s| trial(s, Kind::Fleet).peak = Some(50.0)),
    ("bench.fleet", Fail, |s| trial(s, Kind::Fleet).network = Some("Socket".into())),
    ("bench.sharp_used", Warn, |s| trial(s, Kind::FleetWithSharp).sharp_used = Some(false)),
    ("bench.sharp_used", Fail, |s| {
        trial(s, Kind::FleetWithSharp).sharp_used = Some(false);
        trial(s, Kind::FleetWithSharp).had_sharp_job = false;
    }),
];

/// Makes every fact that a check names unreadable.
fn blind(survey: &mut Survey, check: &Check) {
    let (lost, reason) = (Reply::of(Outcome::Timeout), || "unreadable".to_owned());
    let settings = survey.settings.clone();
    for host in &mut survey.hosts {
        for source in SOURCES.iter().filter(|source| check.facts.contains(&source.id)) {
            (source.store)(
                &mut host.facts,
                Some(&lost),
                Context { role: Role::Compute, settings: &settings, am: None, nccl_path: None },
            );
        }
        host.facts.hello.values_mut().for_each(|result| *result = Err(reason()));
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
        (subnet.sm, subnet.topology, subnet.diagnosis) =
            (Err(reason()), Err(reason()), Err(reason()));
    }
    survey.trials.iter_mut().for_each(|trial| {
        *trial =
            Trial { gap: Some(reason()), ..Trial::new(trial.kind, trial.hosts.clone(), None, 8) }
    });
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
    let (fleets, mut wrong) = ([healthy(false), healthy(true)], Vec::new());
    for check in catalogue() {
        let healthy = &fleets[usize::from(
            check.platform == Some(Platform::Google)
                || ["rail.gid", "container.nccl"].contains(&check.id),
        )];
        let mut expect = |what: &str, status, change: &dyn Fn(&mut Survey)| {
            let mut survey = healthy.clone();
            if check.id == "sm.appliance" {
                (survey.hosts[0].stated, survey.hosts[0].facts.appliance) =
                    (Some(Role::Appliance), Some(Ok(Appliance { is_sharp_on: true })));
            }
            change(&mut survey);
            wrong.extend(
                Some(worst(&survey, check.id))
                    .filter(|found| *found != Some(status))
                    .map(|found| format!("{} when {what} is {found:?}, not {status}", check.id)),
            );
        };
        expect("healthy", Pass, &|_| {});
        expect("blind", Unknown, &|survey| blind(survey, check));
        let faults: Vec<_> = FAULTS.iter().filter(|(id, ..)| *id == check.id).collect();
        assert!(!faults.is_empty(), "{} has no fault to be tested with", check.id);
        faults.into_iter().for_each(|(_, status, fault)| expect("broken", *status, fault));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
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
    survey.hosts[..6].iter_mut().for_each(|host| {
        host.facts.ports.as_mut().unwrap().as_mut().unwrap().0[3].state = "DOWN".into()
    });
    assert_eq!(failures(&survey), ["gpu[001-006] every rail on leaf04 is down"]);
    let mut survey = healthy(false);
    survey.hosts.iter_mut().for_each(|host| {
        host.facts.hello.retain(|(_, streaming), result| {
            (*result = Ok(Hello::parse("No resource")), !streaming).1
        })
    });
    assert_eq!(
        failures(&survey),
        [
            "gpu[001-006] every host fails alike, so look at sharp_am on ufm1: sharp_am has no tree left to grant"
        ]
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
        (survey.image, fact!(survey.gpus).driver) = (Some("dgl:24.05".into()), Some(driver.into()));
        assert_eq!(worst(&survey, "container.driver"), Some(status), "{driver}");
    }
}

#[test]
fn a_waiver_covers_only_its_own_hosts() {
    let mut survey = healthy(false);
    survey.hosts[..2].iter_mut().for_each(|host| {
        host.facts.gpus.as_mut().unwrap().as_mut().unwrap().gpus[0].uncorrected = Some(1)
    });
    survey.waivers.push(Waiver {
        check: "gpu.ecc".into(),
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
    assert_eq!(cables::bad_links(subnet(&mut survey)), []);
    for check in ["fabric.sweep", "fabric.aggregation_nodes", "fabric.links", "sharp.tree_roots"] {
        assert_eq!(worst(&survey, check), Some(Unknown), "{check}");
    }
}
