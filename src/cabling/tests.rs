//! Plans as people write them, and a seeded fabric whose cables are swapped, moved and removed.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::facts::fabric::discovery;
use crate::facts::fabric::topology::Topology;

/// A node's name and a port.
type Port = (String, u16);

/// Four leaves with eight hosts' rails each, under two spines. The upper end comes second.
fn cables() -> Vec<[Port; 2]> {
    let mut cables = Vec::new();
    for leaf in 1..=4 {
        let own = |port| (format!("leaf{leaf}"), port);
        cables.extend((1..=8).map(|host| [(format!("gpu{host} mlx5_{}", leaf - 1), 1), own(host)]));
        cables.extend(
            (0..6).map(|up| [own(33 + up), (format!("spine{}", up % 2 + 1), leaf * 4 + up / 2)]),
        );
    }
    cables
}

fn fabric(cables: &[[Port; 2]]) -> Topology {
    let guid = |name: &str| format!("X-{}", &crate::base::hash::sha256(name)[..15]);
    let mut nodes = BTreeMap::<&str, String>::new();
    for ((name, port), (peer, peer_port)) in
        cables.iter().flat_map(|[one, other]| [(one, other), (other, one)])
    {
        *nodes.entry(name).or_default() += &format!("[{port}] \"{}\"[{peer_port}]\n", guid(peer));
    }
    let entry = |(name, links): (&str, String)| {
        let kind = if name.contains(' ') { "Ca" } else { "Switch" };
        format!("devid=0xd2f2\n{kind} 64 \"{}\" # \"{name}\"\n{links}", guid(name))
    };
    discovery::read(&String::from_iter(nodes.into_iter().map(entry))).unwrap()
}

fn ndt(cables: &[[Port; 2]]) -> String {
    let end = |(name, port): &Port| match name.split_once(' ') {
        Some((host, _)) => format!("{host},{name}"),
        None => format!("{},Port {port}", name.to_uppercase()),
    };
    let rows = cables.iter().map(|[one, other]| format!("{},{},Data\n", end(one), end(other)));
    format!("#StartDevice,StartPort,EndDevice,EndPort,LinkType\n{}", String::from_iter(rows))
}

fn compared(plan: &str, cables: &[[Port; 2]]) -> Result<Comparison, String> {
    let mut read = Plan::default();
    read.add_file("plan", plan.as_bytes())?;
    Ok(compare(&read, &[&fabric(cables)], &[]))
}

#[test]
fn exactly_the_cables_that_were_swapped_moved_removed_or_added_are_found() {
    let plan = ndt(&cables());
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut found = cables();
        random.shuffle(&mut found);
        let mut untouched = found.split_off(10);
        let mut wanted = BTreeSet::new();
        for spare in 50..50 + random.u16(1..6) {
            let [kept, upper] = found.pop().unwrap();
            let free = (format!("leaf{}", random.u8(1..=4)), spare);
            let (kind, ends) = match random.u8(..4) {
                0 => (Kind::Missing, vec![kept, upper]),
                1 => {
                    untouched.push([kept.clone(), free.clone()]);
                    (Kind::Moved, vec![kept, upper, free])
                }
                2 => {
                    let stranger = (format!("store{spare} mlx5_0"), 1);
                    untouched.extend([[kept, upper], [stranger.clone(), free.clone()]]);
                    (Kind::Unplanned, vec![stranger, free])
                }
                _ => {
                    let [other, others_upper] = found.pop().unwrap();
                    untouched.extend([
                        [kept.clone(), others_upper.clone()],
                        [other.clone(), upper.clone()],
                    ]);
                    (Kind::Swapped, vec![kept, upper, other, others_upper])
                }
            };
            wanted.insert((kind, BTreeSet::from_iter(ends)));
        }
        let comparison = compared(&plan, &[found, untouched].concat()).unwrap();
        let ports = |each: &Difference| {
            each.ends().iter().map(|end| (end.node.to_lowercase(), end.port)).collect()
        };
        let said: Vec<_> =
            comparison.differences.iter().map(|each| (each.kind, ports(each))).collect();
        assert_eq!(said.len(), wanted.len(), "seed {seed}: {said:?}");
        assert_eq!(BTreeSet::from_iter(said), wanted, "seed {seed}");
    }
}

#[test]
fn every_form_of_plan_means_the_same_cable() {
    let cable = [[("gpu1 mlx5_1".into(), 1), ("leaf1".into(), 10)]];
    for plan in [
        "#Fields:StartDevice,StartPort,EndDevice,EndPort\ngpu1,gpu1 mlx5_1,LEAF1,Port 1/5/2\n",
        "\u{feff}Hall 2;;;\r\n;;;\r\nSTARTDEVICE;startport;EndDevice;EndPort\r\n\r\nleaf1;10;GPU1.site.example;mlx5_1\r\n;;;\r\n",
        "Rack,U,Name,HCA/Port,Rack,U,Name,Port\nR1,4,gpu1,2,R9,40,leaf1,5/2\n",
        "A-Node Name\tA-Type\tA-Port\tZ-Node Name\tZ-Type\tZ-Port\ngpu1\thost\tmlx5_1\tleaf1\tswitch\t10\n",
        "# site\nMQM9700 leaf1 CFG: main=4x\n   P10 -4x-100G-> HCA_1 gpu1 mlx5_1/P1\n",
        "From Device,From Port,To Device,To Port\ngpu1,ibp24s0,leaf1,10\n",
    ] {
        let comparison = compared(plan, &cable).unwrap();
        assert_eq!(
            (&comparison.differences[..], comparison.as_planned[&0]),
            (&[][..], 1),
            "{plan}"
        );
    }
}

#[test]
fn what_cannot_be_read_or_checked_is_said() {
    let titles = "StartDevice,StartPort,EndDevice,EndPort\n";
    for (plan, message) in [
        (format!("{titles}\ngpu1,,leaf1,3\n"), "plan:3: expected a port of gpu1 in column 2"),
        (format!("{titles}gpu1,1,leaf1,03-Jan\n"), "plan:2: the port of leaf1 is a date"),
        (titles.into(), "plan plans no cable"),
        ("a,b\n".into(), "plan:1: no row has titles for both ends"),
        (
            "SW leaf1\n P1 -> SW spine1 P1\n P2 -> SW\n".into(),
            "plan:3: expected `PORT -> TYPE NAME PORT`",
        ),
    ] {
        let said = compared(&plan, &cables()).unwrap_err();
        assert!(said.starts_with(message), "{said}");
    }
    assert!(compared(&format!("{titles}a,1,b,2\n"), &cables()).unwrap().matches_nothing());
    let split = compared(&format!("{titles}gpu1,mlx5_0,leaf1,1/1/1/2\n"), &cables()).unwrap();
    assert_eq!(split.unchecked.len(), 1);
}

#[test]
fn a_label_leads_back_to_its_port() {
    assert_eq!(labels::label_of(52, 0xd2f2, false).unwrap(), "1/26/2");
    assert_eq!(labels::port_of("7.0", 0xd2f2), Some(7));
    for port in 1..=64 {
        assert_eq!(
            labels::port_of(&labels::label_of(port, 0xd2f2, false).unwrap(), 0xd2f2),
            Some(port)
        );
    }
}
