//! Subjects, culprits and waivers.

use std::collections::BTreeSet;

use super::*;
use crate::checks::check::Judge;
use crate::demo::Scenario;
use crate::inventory::NodeSet;
use crate::model::{Culprit, Finding, Waiver};
use crate::testing::{Rig, simulate};

fn surveyed(scenario: Scenario, size: usize) -> Survey {
    simulate(async { Rig::surveyed(scenario, size).await.engine.survey().clone() })
}

fn titles(survey: &Survey) -> Vec<String> {
    judge(survey).culprits.iter().map(Culprit::title).collect()
}

fn standing(survey: &Survey, check: &str) -> Vec<Finding> {
    judge(survey)
        .findings
        .into_iter()
        .filter(|finding| finding.check == check && finding.needs_attention())
        .collect()
}

/// Takes down the second uplink of each leaf that is named.
fn cut_uplinks(survey: &mut Survey, leaves: &[&str]) {
    let subnet = subnet(survey);
    let nodes = &mut Rc::make_mut(subnet.topology.as_mut().unwrap()).nodes;
    let cut: Vec<_> =
        (0..nodes.len()).filter(|&at| leaves.contains(&nodes[at].name.as_str())).collect();
    for (at, node) in nodes.iter_mut().enumerate() {
        node.links.retain(|link| {
            !(cut.contains(&at) && link.port == 34
                || cut.contains(&link.peer) && link.peer_port == 34)
        });
    }
    subnet.history.rewire(subnet.topology.as_ref().unwrap());
}

#[test]
fn one_bad_cable_is_one_culprit_with_all_its_symptoms_and_none_is_the_managers() {
    let judgement = judge(&surveyed(Scenario::Bringup, 64));
    let cables: Vec<_> =
        judgement.culprits.iter().filter(|culprit| culprit.title().starts_with("cable")).collect();
    assert_eq!((cables.len(), cables[0].parts.len(), cables[0].hosts.len()), (1, 1, 1));
    let symptoms =
        judgement.findings.iter().filter(|finding| cables[0].symptoms.contains(&finding.id));
    assert!(symptoms.clone().all(|symptom| symptom.hosts == cables[0].hosts));
    assert_eq!(
        BTreeSet::from_iter(symptoms.map(|symptom| symptom.check.as_str())),
        ["fabric.link_quality", "link.optics", "rail.rate"].into()
    );
}

#[test]
fn a_healthy_fleet_has_no_culprit() {
    assert_eq!(titles(&healthy(false)), [""; 0]);
}

#[test]
fn a_leaf_whose_rails_are_all_down_is_the_culprit_and_not_its_cables() {
    let mut survey = healthy(false);
    for host in &mut survey.hosts[..6] {
        own(&mut host.facts.ports).0[3].state = "DOWN".into();
    }
    assert_eq!(titles(&survey), ["switch leaf04"]);
}

#[test]
fn a_waiver_of_one_cable_covers_no_other() {
    let mut survey = healthy(false);
    cut_uplinks(&mut survey, &["leaf01"]);
    let [first] = &standing(&survey, "fabric.links")[..] else { panic!("one cable is down") };
    assert!(first.hosts.is_empty(), "a cable between switches has no host");
    survey.waivers.push(Waiver::of(first, "on order"));
    assert_eq!(standing(&survey, "fabric.links"), []);
    cut_uplinks(&mut survey, &["leaf02"]);
    let later = standing(&survey, "fabric.links");
    assert!(
        later.len() == 1 && later[0].parts[0].to_string().starts_with("leaf02 port 34"),
        "{later:?}"
    );
}

#[test]
fn a_waiver_covers_one_fault_of_one_gpu() {
    let mut survey = healthy(false);
    fact!(survey.gpus).gpus[0].uncorrected = Some(1);
    survey.waivers.push(Waiver::of(&standing(&survey, "gpu.ecc")[0], "known"));
    fact!(survey.gpus).gpus[1].uncorrected = Some(1);
    assert_eq!(titles(&survey), ["gpu gpu001 GPU 1"]);
    fact!(survey.gpus).gpus[0].uncorrected = None;
    assert_eq!(
        standing(&survey, "gpu.ecc").len(),
        2,
        "that it can no longer be read is another fault"
    );
}

#[test]
fn two_waivers_with_one_reason_both_stand() {
    let mut survey = surveyed(Scenario::IpoibDown, 16);
    let fault = standing(&survey, "rail.ipoib").remove(0);
    for host in fault.hosts.iter() {
        survey.waivers.push(Waiver::of(&fault.narrowed(&NodeSet::one(host)), "known"));
    }
    let waived: Vec<_> =
        judge(&survey).findings.into_iter().filter(|finding| finding.waived.is_some()).collect();
    assert!(
        fault.hosts.len() > 1 && waived.len() == 1 && waived[0].hosts == fault.hosts,
        "{waived:?}"
    );
}

#[test]
fn one_sweep_proves_nothing_that_needs_two() {
    let survey = surveyed(Scenario::Healthy, 8);
    assert_eq!(worst(&survey, "fabric.links"), Some(Skip));
    let findings = judge(&survey).findings;
    let quality = findings.iter().find(|finding| finding.check == "fabric.link_quality").unwrap();
    assert!(!quality.summary.contains("flapping") || quality.status == Skip, "{quality:?}");
}

#[test]
fn every_check_answers_for_every_compute_host_or_for_their_subnet() {
    let survey = surveyed(Scenario::NoLibsharp, 8);
    let findings = judge(&survey).findings;
    for check in catalogue()
        .filter(|check| matches!(check.judge, Judge::Host(_) | Judge::Parts(_) | Judge::Fleet(_)))
    {
        let own = findings.iter().filter(|finding| finding.check == check.id);
        let hosts = own.fold(NodeSet::default(), |all, finding| all.union(&finding.hosts));
        assert_eq!(hosts.minus(&NodeSet::one("ufm1")).len(), 8, "{}", check.id);
    }
}

#[test]
fn hosts_that_need_different_fixes_each_get_their_own() {
    let mut survey = healthy(true);
    for (host, package) in survey.hosts.iter_mut().zip(["nccl-gib", "nccl-gib-plugins"]) {
        let installed = &mut own(&mut host.facts.packages).installed;
        installed.remove("nccl-gib");
        installed.insert(package.into(), "1.1.0".into());
    }
    let faults = standing(&survey, "gib.version");
    let fixes: Vec<_> = faults
        .iter()
        .map(|fault| format!("{} {}", fault.hosts, fault.fix.as_ref().unwrap().argument("recipe")))
        .collect();
    assert_eq!(fixes, ["gpu001 nccl-gib", "gpu002 nccl-gib-plugins"]);
}
