//! Management hosts as sites have them, and the fixes that must or must not be offered there.

use super::*;
use crate::assets;
use crate::checks::duties;
use crate::checks::survey::Duty;
use crate::demo::Scenario;
use crate::facts::managers::ConfigFile;
use crate::facts::services::{Ufm, UnitState};
use crate::inventory::{NodeSet, Role};
use crate::model::Finding;
use crate::plans::{Plan, fixes};
use crate::testing::{Rig, simulate};

fn finding(survey: &Survey, check: &str) -> Finding {
    judge(survey)
        .findings
        .into_iter()
        .filter(|each| each.check == check)
        .max_by_key(|each| each.status)
        .unwrap()
}

fn plan(survey: &Survey, check: &str) -> Plan {
    fixes::plan(survey, &[&finding(survey, check)])
}

fn on_minhop() -> Survey {
    let mut s = healthy(false);
    fact!(s.ufm.sm_log).engine = Some("minhop".into());
    fact!(s.ufm.configs).opensm.text = "routing_engine minhop\n".into();
    s
}

#[test]
fn the_routing_fix_names_its_roots_and_keeps_a_sites_own() {
    let mut s = on_minhop();
    let words = plan(&s, "sm.routing").describe().join("\n");
    assert!(words.contains("The roots are the top 4 switches: spine[01-04]"), "{words}");

    let roots = subnet(&mut s).topology.as_ref().unwrap().roots();
    let lines: Vec<_> = roots.iter().map(|root| topology::guid_text(root.guid)).collect();
    fact!(s.ufm.configs).roots = Some(ConfigFile { text: lines[0].clone(), ..Default::default() });
    assert_eq!(finding(&s, "sm.routing").fix, None, "one root of four would carry everything");

    let text = lines[1..].join("\n");
    fact!(s.ufm.configs).roots =
        Some(ConfigFile { path: "/etc/own".into(), sha256: Some("0".into()), text });
    let words = plan(&s, "sm.routing").describe().join("\n");
    assert!(
        words.contains("+routing_engine ar_updn") && !words.contains("root_guid_file"),
        "{words}"
    );
    assert_eq!(
        finding(&s, "sm.routing").details,
        [
            "opensm.conf has: routing_engine minhop",
            "/etc/own names 3 of the 4 top switches, and 0 other GUIDs"
        ]
    );
}

#[test]
fn the_routing_fix_is_not_offered_where_its_result_cannot_be_told() {
    let doubts: [(Fault, &str); 5] = [
        (
            |s| {
                fact!(s.ufm.configs).roots =
                    Some(ConfigFile { text: "SPINES\n".into(), ..Default::default() })
            },
            "own root file",
        ),
        (|s| fact!(s.ufm.services).processes[0].arguments.push("-Rminhop".into()), "command line"),
        (|s| subnet(s).silent.push("0,1".into()), "whole topology"),
        (|s| subnet(s).topology = Ok(dragonfly().topology().into()), "no plain tree"),
        (|s| rewire(s, |node| node.level = u32::from(node.name == "spine01")), "stray cable"),
    ];
    for (doubt, advice) in doubts {
        let mut survey = on_minhop();
        doubt(&mut survey);
        let found = finding(&survey, "sm.routing");
        assert_eq!((found.status, &found.fix), (Fail, &None), "{advice}");
        assert!(found.advice.unwrap().contains(advice), "{advice}");
    }
}

#[test]
fn leaves_that_the_routing_fix_would_part_are_named_and_targets_on_both_stop_it() {
    let mut s = on_minhop();
    // leaf01 keeps only its first uplink, and leaf02 all but that.
    rewire(&mut s, |node| match node.name.as_str() {
        "leaf01" => node.links.retain(|link| !(34..=36).contains(&link.port)),
        "leaf02" => node.links.retain(|link| link.port != 33),
        _ => {}
    });
    assert!(
        finding(&s, "sm.routing")
            .advice
            .unwrap()
            .contains("No switch is above both leaf01 and leaf02")
    );
    s.hosts[..6].iter_mut().for_each(|host| drop(own(&mut host.facts.ports).0.remove(1)));
    assert!(
        plan(&s, "sm.routing").describe().concat().contains("No route will join leaf01 and leaf02")
    );
}

#[test]
fn ufm_is_driven_through_what_it_is_deployed_in() {
    let active =
        UnitState { load: "loaded".into(), active: "active".into(), ..UnitState::default() };
    for (in_container, is_paired, has_unit, whole, sharp_am) in [
        (false, false, false, "/etc/init.d/ufmd start", "/etc/init.d/ufmd sharp_start"),
        (false, false, true, "systemctl start ufm-enterprise", "/etc/init.d/ufmd sharp_start"),
        (
            true,
            false,
            true,
            "systemctl start ufm-enterprise",
            "docker exec ufm /etc/init.d/ufmd sharp_start",
        ),
        (true, true, true, "ufm_ha_cluster start", "docker exec ufm /etc/init.d/ufmd sharp_start"),
    ] {
        let mut s = on_minhop();
        fact!(s.ufm.services).ufm = Some(Ufm { in_container, is_paired });
        fact!(s.ufm.services)
            .states
            .extend(has_unit.then(|| ("ufm-enterprise".into(), active.clone())));
        assert!(plan(&s, "sm.routing").describe().concat().contains(whole), "{whole}");
        fact!(s.ufm.services).processes.pop();
        assert!(plan(&s, "sharp.am_running").describe().concat().contains(sharp_am), "{sharp_am}");
    }
}

#[test]
fn a_switch_without_an_aggregation_node_blocks_only_the_hosts_under_it() {
    let mut s =
        simulate(async { Rig::surveyed(Scenario::MissingAn, 40).await.engine.survey().clone() });
    let blocked = judge(&s)
        .findings
        .into_iter()
        .find(|each| each.check == "sharp.library" && each.blocked_by.is_some());
    assert_eq!(blocked.unwrap().hosts.folded(), "gpu[001-032]");
    fact!(s.ufm.configs).chooses_sharp_by_switch = true;
    assert_eq!(worst(&s, "fabric.aggregation_nodes"), Some(Warn));
}

#[test]
fn step_five_does_not_pass_without_a_job() {
    let mut survey = healthy(false);
    survey.hosts[..6].iter_mut().for_each(|host| host.stated = Some(Role::Login));
    assert_eq!(judge(&survey).steps[4].status, Some(Unknown));
}

#[test]
fn what_is_unverified_fails_nothing() {
    let mut s = healthy(false);
    subnet(&mut s).sm.as_mut().unwrap().am_registered = Some(false);
    fact!(s.ufm.configs).opensm.text = "sa_enhanced_trust_model TRUE\n".into();
    assert_eq!(worst(&s, "sharp.am_record"), Some(Unknown));
    subnet(&mut s).topology = Ok(spines(127));
    assert_eq!(worst(&s, "sm.sharp_enabled"), Some(Unknown));
    fact!(s.ufm.configs).am.text = "log_verbosity = 3\n".into();
    assert_eq!(finding(&s, "sharp.tree_roots").fix, None);
}

#[test]
fn the_vendors_limits_on_hosts_are_said() {
    let mut s = healthy(false);
    fact!(s.ports).0[2].model = 0x1017;
    let old_adapter = finding(&s, "rail.ability");
    assert!(old_adapter.status == Warn && old_adapter.in_triage());
    *fact!(s.ufm.gpus) = fact!(s.gpus).clone();
    assert_eq!(worst(&s, "sm.placement"), Some(Warn));
}

#[test]
fn a_management_host_is_tested_once_sharp_am_serves_it_and_it_is_named() {
    let mut s = healthy(false);
    let said = |s: &Survey| {
        let mut findings = judge(s).findings.into_iter();
        findings
            .find(|each| each.check == "sharp.hello" && each.hosts.contains("ufm1"))
            .unwrap()
            .summary
    };
    assert!(said(&s).contains("ignore_sm_guids"));
    fact!(s.ufm.configs).am.text = "ignore_sm_guids FALSE\n".into();
    Rc::make_mut(&mut s.fleet).named = NodeSet::one("ufm1");
    *fact!(s.ufm.libraries) = fact!(s.libraries).clone();
    s.hosts[6].trials = s.hosts[0].trials.clone();
    assert_eq!(said(&s), "every rail created a job");
}

#[test]
fn every_shipped_image_gets_a_verdict_on_a_new_driver() {
    let mut s = healthy(false);
    s.hosts
        .iter_mut()
        .filter_map(|host| host.facts.gpus.as_mut()?.as_mut().ok().map(std::rc::Rc::make_mut))
        .for_each(|gpus| gpus.driver = Some("620.1".into()));
    for image in &assets::get().image {
        s.image = Some(image.name.clone());
        assert_eq!(worst(&s, "container.driver"), Some(Pass), "{}", image.name);
        assert!(
            image.hpcx.is_none() || worst(&s, "container.hpcx") < Some(Unknown),
            "{}",
            image.name
        );
    }
}

#[test]
fn a_lone_host_is_not_said_to_be_like_its_peers() {
    let mut survey = healthy(false);
    survey.hosts[1..6].iter_mut().for_each(|host| host.stated = Some(Role::Login));
    assert_eq!(worst(&survey, "host.drift"), Some(Skip));
}

#[test]
fn a_fabric_is_not_taken_for_the_collectives_because_the_rails_are_down() {
    let mut s = healthy(false);
    rewire(&mut s, |node| {
        if node.kind == topology::Kind::AggregationNode {
            node.kind = topology::Kind::Router;
        }
    });
    assert_eq!(duties::assign(&s).of_subnet(0), Duty::Collectives);
    for host in &mut s.hosts[..6] {
        let ports = &mut own(&mut host.facts.ports).0;
        ports[1..].iter_mut().for_each(|port| port.has_link = false);
    }
    assert_eq!(duties::assign(&s).of_subnet(0), Duty::Doubtful);
}
