//! Seeded property tests: no damage to a tool's output makes its parser panic, and none turns a
//! cut-off answer into a whole one.

use std::collections::BTreeMap;

use super::bench::BENCH;
use super::fabric::Subnet;
use super::trial::Trial;
use super::*;
use crate::checks::tests::{COLL_TEST, FLEET};
use crate::explain;
use crate::inventory::{NodeSet, Role};
use crate::plans::install::{effect, query};
use crate::plans::job;
use crate::remote::{Outcome, Reply};
use crate::settings::Settings;

const SPLINTERS: &[&str] = &[
    "\n",
    "\r\n",
    "\x1b[31m",
    "\u{fffd}",
    "é",
    "99999999999999999999999",
    "-1",
    "0x",
    "|",
    "\"",
    "[",
    "]",
    "@@ ",
    ": ",
    "=",
    "NaN",
    "\0",
];

fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..5) {
        let from = text.floor_char_boundary(random.usize(..=text.len()));
        let to = text.floor_char_boundary(from + random.usize(..12));
        match random.u8(..4) {
            0 => text.truncate(from),
            1 => text.extend_from_within(from..),
            _ => text.replace_range(from..to, SPLINTERS[random.usize(..SPLINTERS.len())]),
        }
    }
    text
}

fn said(text: &str) -> Reply {
    Reply { stdout: text.into(), ..Reply::of(Outcome::Exited(0)) }
}

#[test]
fn damaged_facts_are_read_or_refused_and_cut_ones_always_refused() {
    let settings = Settings::shipped();
    let mut random = fastrand::Rng::with_seed(1);
    let context = Context { role: Role::Compute, settings: &settings, am: None, nccl_path: None };
    for source in SOURCES {
        let whole = &usual(source.id);
        let mut facts = Facts::default();
        let mut parser = Parser::default();
        let mut take = |text: &str| parser.take(source, Some(&said(text)), context, &mut facts);
        (0..400).for_each(|_| _ = take(&damage(whole, &mut random)));
        for cut in (0..whole.len().min(whole.find("@@ end").unwrap_or(3))).step_by(7) {
            take(whole);
            assert!(take(&whole[..cut]), "{} cut at {cut} reads like the whole", source.id);
        }
    }
}

#[test]
fn a_damaged_sweep_never_counts_more_than_it_lists() {
    let port = ports::Port::default();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let replies = ["sminfo", "ibnetdiscover", "ibqueryerrors", "ibdiagnet"]
            .map(|id| said(&damage(&usual(id), &mut random)));
        let mut subnet = Subnet::read("host", &port, &replies, None);
        subnet.compare(None, |_| Default::default(), 0);
        if let Ok(topology) = &subnet.topology {
            assert!(
                topology.nodes.len() <= replies[1].stdout.lines().count()
                    && topology.roots().len() <= topology.nodes.len()
            );
            crate::checks::cables::bad_links(&subnet)
                .iter()
                .for_each(|link| assert!(!link.detail.is_empty()));
        }
    }
}

#[test]
fn a_test_that_is_cut_off_never_passes() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..400 {
        let text = damage(&usual("sharp_hello"), &mut random);
        assert!(!hello::Hello::parse(&text).passed || text.contains("Test Passed."), "{text}");
        for kind in [COLL_TEST, FLEET] {
            let text = damage(&usual(bench::operation(kind)), &mut random);
            let trial = Trial { gpus: 8, ..Trial::new(BENCH, kind, NodeSet::one("gpu001")) }
                .read(&said(&text));
            assert!(
                trial.peak.is_none()
                    || text.contains("Avg bus bandwidth")
                    || text.contains("Avg BW"),
                "{text}"
            );
        }
        let text = damage(
            "exit=0\nstep=1/2\n@@ log\npmstatus:x:50:y\n@@ answer\nInst a [1] (2 r)\nversion 1\n\
             @@ end\n",
            &mut random,
        );
        let reply = said(&text);
        assert!(
            text.contains("@@ end")
                || (job::progress(&reply).is_err()
                    && query::offers(&reply).is_err()
                    && effect::effects(&reply).is_err())
        );
    }
}

#[test]
fn damaged_saved_output_is_explained_the_same_whatever_its_line_endings_and_colours() {
    let mut random = fastrand::Rng::with_seed(4);
    let saved = [
        "CA 'mlx5_0'\n\tCA type: MT4129\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: \
         LinkUp\n\t\tRate: 400\n\t\tLink layer: InfiniBand\n",
        "==NVSMI LOG==\nGPU 00000000:18:00.0\n    Clocks Event Reasons\n        HW Slowdown : Active\n",
        "GPU 0: NVIDIA B200 (UUID: GPU-1)\n Link 0: 50 GB/s\n Link 1: <inactive>\n",
        "Node #0 - 10.0.0.1 - READY\n 0 C\nDomain State: UP\n",
        "Operational Info\nState : Active\nWidth : 4x\nTemperature [C] : 75 [-10..80]\n",
        "18:00.0 Infiniband controller: Mellanox\n\tLnkCap: Speed 32GT/s, Width x16\n\tLnkSta: Speed 32GT/s, Width x8\n",
        " RDMA_Write BW Test\n #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec]\n 65536 5000 390.1 389.7\n",
        "| Diagnostic | Result |\n+-- Hardware --+\n| memory | Fail |\n+--+\n",
        "Tested 2 GPUs:\n\tGPU 0: OK\n\tGPU 1: FAULTY\n",
        "[ 9.1] NVRM: Xid (PCI:0000:18:00): 119, timeout\n",
        "[Sharp]\nsharp_enabled = true\n",
        "   GUID 0x20 port 3: [SymbolErrorCounter == 9]\n",
        "smx_protocol 2\nmax_trees_to_build 140\n",
        "routing_engine ftree,updn\nsharp_enabled 2\n",
        "CUDA_VERSION=12.4.1.003\nNCCL_VERSION=2.21.5\n",
        "Reading package lists...\nE: Unable to locate package x\n",
        "TreeID:3, Max Radix:2\n(0), AN:x, port guid:0x10\n",
        "a:1:2 [0] NCCL INFO NCCL version 2.27.5+cuda12.9\nb:1:2 [0] x.cc:9 NCCL WARN Got \
         completion with error 12\n",
    ];
    let tools = [
        "sharp_hello",
        "sharp_am.log",
        "opensm.log",
        "ibdiagnet",
        "ibnetdiscover",
        "all_reduce_perf",
        "sharp_coll_test",
    ]
    .map(|id| usual(id).replace("@@ trees\nTreeID", "").replace("TreeID", ""));
    let mut kinds = std::collections::BTreeSet::new();
    for whole in saved.into_iter().chain(tools.iter().map(String::as_str)) {
        let clean = explain::text(whole);
        kinds.insert(clean.kind);
        let dressed = explain::text(&crate::base::text::decode(
            format!("\u{feff}\x1b[1m{}", whole.replace('\n', "\x1b[0m\r\n")).as_bytes(),
        ));
        let gathered = explain::text(
            &whole.lines().map(|line| format!("gpu07: {line}\n")).collect::<String>(),
        );
        for other in [dressed, gathered] {
            assert_eq!(
                (other.kind, other.status, &other.facts),
                (clean.kind, clean.status, &clean.facts),
                "{whole}"
            );
        }
        (0..100)
            .for_each(|_| assert!(!explain::text(&damage(whole, &mut random)).findings.is_empty()));
    }
    assert_eq!(kinds.len(), explain::Kind::ALL.len() - 1, "{kinds:?}");
}

#[test]
fn every_pattern_in_the_source_compiles() {
    let sources = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs"))
        .unwrap()
        .map(|path| std::fs::read_to_string(path.unwrap()).unwrap())
        .collect::<String>();
    let literal = regex::Regex::new(r##"re!\(\s*r(?:"([^"]*)"|#"(.*?)"#)"##).unwrap();
    let patterns: Vec<_> =
        literal.captures_iter(&sources).filter_map(|found| found.get(1).or(found.get(2))).collect();
    assert!(patterns.len() > 100);
    patterns.iter().for_each(|pattern| _ = regex::Regex::new(pattern.as_str()).unwrap());
}

/// The files in a tool's folder under `tests/outputs`, by name.
fn outputs(tool: &str) -> BTreeMap<String, String> {
    let pattern = format!("{}/tests/outputs/{tool}/*.txt", env!("CARGO_MANIFEST_DIR"));
    let paths = glob::glob(&pattern).unwrap().flatten();
    paths
        .map(|path| {
            (
                path.file_stem().unwrap().to_string_lossy().into(),
                std::fs::read_to_string(&path).unwrap(),
            )
        })
        .collect()
}

fn usual(tool: &str) -> String {
    outputs(tool).remove("usual").unwrap_or_else(|| panic!("{tool} has no usual.txt"))
}

fn assert_snapshots(tool: &str, read: impl Fn(&str) -> String) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("{}/tests/outputs/{tool}", env!("CARGO_MANIFEST_DIR")));
    settings.set_prepend_module_to_snapshot(false);
    for (name, output) in outputs(tool) {
        settings.bind(|| insta::assert_snapshot!(name, read(&output)));
    }
}

#[test]
fn each_tools_outputs_read_as_their_snapshots_say() {
    let settings = Settings::shipped();
    let context = Context { role: Role::Compute, settings: &settings, am: None, nccl_path: None };
    for source in SOURCES {
        assert_snapshots(source.id, |output| {
            let mut facts = Facts::default();
            (source.store)(&mut facts, Some(&said(output)), context);
            (source.show)(&facts)
        });
    }
    assert_snapshots("sminfo", |output| format!("{:#?}", fabric::sm_state::SmState::read(output)));
    assert_snapshots("ibnetdiscover", |output| {
        format!("{:#?}", fabric::discovery::read(output).map(|read| read.nodes))
    });
    assert_snapshots("ibqueryerrors", |output| format!("{:#?}", fabric::counters::read(output)));
    assert_snapshots("ibdiagnet", |output| {
        format!("{:#?}", fabric::diagnosis::Diagnosis::from_sweep(output))
    });
    assert_snapshots("sharp_hello", |output| format!("{:#?}", hello::Hello::parse(output)));
    assert_snapshots("sharp_coll_test", |output| {
        format!("{:?}", logs::nccl_tests::coll_test_peak(output))
    });
    assert_snapshots("all_reduce_perf", |output| {
        format!("{:#?}", logs::nccl_tests::NcclTests::read(output))
    });
}

const CONFIG_LINES: &[&str] = &[
    "",
    "# key 0",
    "key 1",
    "  KEY = 2  # why",
    "keys 3",
    "other=4",
    "[Sharp]",
    "[sharp] ",
    "[Server]",
];

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(60))]
    #[test]
    fn the_host_edits_a_config_file_exactly_as_the_preview_does(
        lines in proptest::collection::vec(proptest::sample::select(CONFIG_LINES), 0..8),
        section in proptest::sample::select(&[None, Some("Sharp")][..]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("conf");
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        std::fs::write(&path, &text).unwrap();
        let edit = format!("set_key $PWD/conf '{}' key 'a&\\b'", section.unwrap_or_default());
        let script = format!("{}D=$PWD/change; mkdir -p $D; {edit}", job::FILES);
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-c", &script]).current_dir(&folder).status().unwrap().success());
        let edited = std::fs::read_to_string(&path).unwrap();
        assert_eq!(edited, keyfile::set(&text, section, "key", "a&\\b"));
        assert_eq!(keyfile::get(&edited, section, "key"), Some("a&\\b"));
    }
}
