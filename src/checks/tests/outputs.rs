//! Outputs in the forms that the tools' sources give, through their readers.

use super::*;
use crate::explain;
use crate::facts::bench::BENCH;
use crate::facts::gpu::Gpus;
use crate::facts::logs::opensm::SmLog;
use crate::facts::packages::Packages;
use crate::facts::system::{Manager, System};
use crate::facts::trial::Trial;
use crate::facts::{Fact, ports};
use crate::inventory::{NodeSet, Role};
use crate::remote::Reply;
use crate::settings::Settings;

fn parse<T: Fact>(output: &str) -> T {
    let context =
        Context { role: Role::Compute, settings: &Settings::shipped(), am: None, nccl_path: None };
    T::parse(&format!("{output}@@ end\n"), context).unwrap()
}

fn ended(kind: &str, exit: i32, stdout: &str) -> Trial {
    let hosts = if kind == HOST { NodeSet::one("n1") } else { ["n1", "n2"].into_iter().collect() };
    Trial { gpus: 2, ..Trial::new(BENCH, kind, hosts) }
        .read(&Reply { stdout: stdout.into(), ..Reply::of(Outcome::Exited(exit)) })
}

/// nccl-tests prints a row in three pieces, and NCCL's lines follow each with nothing between.
fn split_table(host: &str, algorithm: &str) -> String {
    let log = format!(
        "{host}:7:7 [0] NCCL INFO AllReduce: 1073741824 Bytes -> Algo {algorithm} proto 2\n"
    )
    .repeat(2);
    format!(
        "# nThread 1\n#  Rank  0 Group  0 Pid 7 on {host} device  0 [0:1:0] GPU\n# size count \
         type redop root time algbw busbw #wrong time algbw busbw #wrong\n{log}\x20 1073741824  \
         268435456  float  sum  -1{log}  4000.1  268.4  469.7  0{log}  3990.0  269.1  471.0  0\n\
         # Out of bounds values : 0 OK\n# Avg bus bandwidth : 470\n"
    )
}

#[test]
fn rows_that_nccls_log_splits_are_joined_whatever_the_host_is_called() {
    for host in ["n1", "7f3a9", "a-1.b"] {
        let trial = ended(HOST, 0, &split_table(host, "RING"));
        assert_eq!((trial.peak, trial.failure), (Some(471.0), None), "{host}");
    }
}

#[test]
fn sharp_is_proven_by_a_job_on_every_host_and_any_of_its_algorithms() {
    let joined =
        |host| format!("{host}:7:7 [0] NCCL INFO SHARP rank 0/2 initialized on mlx5_0:1\n");
    let both = joined("n1") + &joined("n2");
    for (algorithm, jobs, used) in [
        ("COLLNET_CHAIN", both.as_str(), Some(true)),
        ("2", &both, Some(true)),
        ("NVLS", &both, Some(true)),
        ("4", &both, Some(true)),
        ("NVLS_TREE", &both, Some(false)),
        ("NVLS", "", Some(false)),
        ("COLLNET_CHAIN", &joined("n1"), None),
    ] {
        let trial = ended(FLEET_WITH_SHARP, 0, &format!("{jobs}{}", split_table("n1", algorithm)));
        assert_eq!(trial.sharp_used, used, "{algorithm}");
    }
}

#[test]
fn a_run_that_never_started_blames_no_host() {
    let refused = ended(FLEET, 1, "srun: error: Unable to allocate resources: no\n");
    assert!(
        refused.failure.is_none() && refused.gap.unwrap().contains("Unable to allocate resources")
    );
    assert_eq!(ended(COLL_TEST, 1, "MPI_Init has no launcher\n").failure, None);
    assert!(ended(FLEET, 1, "# nThread 1\nn1: Test NCCL failure\n").failure.is_some());
}

#[test]
fn a_gpu_that_needs_attention_is_read_from_any_of_its_signs() {
    let gpus: Gpus = parse(
        "@@ nvidia-smi\n0, G, 580.1, 16, 16, [GPU requires reset], 9.0, P0\n1, G, 580.1, 16, \
         16, 0, 9.0, P0\n@@ report\ngpu=0000:01:00.0|remapped_rows/remapped_row_pending=Yes|\
         remapped_rows/remapped_row_failure=No\ngpu=0000:02:00.0|gpu/gpu_recovery_action=Drain and Reset|\
         remapped_rows/remapped_row_failure=Yes\nwhole\n",
    );
    let read: Vec<_> = gpus
        .gpus
        .iter()
        .map(|gpu| (gpu.recovery.as_deref(), gpu.remapping, gpu.fabric.is_some()))
        .collect();
    assert_eq!(
        read,
        [
            (Some("Reset"), Some(Remapping::Pending), false),
            (Some("Drain and Reset"), Some(Remapping::Failed), false)
        ]
    );
}

#[test]
fn a_warning_gets_its_own_cause() {
    for (warning, cause) in [
        ("Call to ibv_reg_mr failed", "memlock"),
        ("Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory", "memlock"),
        ("Call to ibv_reg_mr_iova2 failed with error Bad address", "gdr_off"),
        ("Call to ibv_reg_mr failed with error Invalid argument", "other"),
        ("Cuda failure 2 'out of memory'", "gpu_oom"),
        ("Cuda failure 1 'invalid argument'", "nvls"),
    ] {
        let explained =
            explain::text(&format!("n1:1:1 [0] transport/nvls.cc:9 NCCL WARN {warning}\n"));
        assert_eq!(explained.facts["cause"], cause, "{warning}");
    }
}

#[test]
fn saved_sharp_texts_are_explained() {
    let passed = "[n1:0:1 - context.c:1] INFO tree_type:LLT tree_idx:0 treeID:0x0 caps:0x6 \
             quota:(osts:167)\nTest Passed.\n";
    for (text, status) in [
        ("dynamic_tree_allocation FALSE\n".to_owned(), Warn),
        ("smx_protocol 1\n".into(), Pass),
        (
            "#size(bytes) Avg lat(us) Min lat(us) Max lat(us) Avg BW(Gb/s) iters\n4096 1.0 1.0 \
             1.0 32.7 100\n"
                .into(),
            Pass,
        ),
        ("routing_engine dor\nsharp_enabled 2\n".into(), Fail),
        (
            "Fabric Summary\nTotal Nodes : 9\nIB Switches : 2\nIB Aggregation Nodes : 2\n".into(),
            Pass,
        ),
        (passed.into(), Pass),
        (passed.replace("167", "4"), Warn),
        (format!("$ SHARP_COLL_ENABLE_SAT=1 sharp_hello\n{passed}"), Warn),
    ] {
        assert_eq!(explain::text(&text).status, status, "{text}");
    }
    assert!(
        explain::text(passed).findings[0]
            .details
            .concat()
            .contains("167 operations at oncecaps 0x6")
    );
    let mut plain = explain::text("n1:1:1 [0] NCCL INFO Using network IB\n");
    plain.expect_network("gIB");
    assert_eq!(plain.status, Fail);
}

#[test]
fn systems_and_their_settings_read_as_their_owners_read_them() {
    let oracle: System =
        parse("uname=n1 5.15 x86_64\nid=ol\nlike=fedora\nrelease=9.4\nplatform=platform:el9\n");
    assert_eq!(oracle.manager(), Ok(Manager::Dnf));
    for (settings, hands_on) in [
        ("PropagateResourceLimits=ALL\nPropagateResourceLimitsExcept=(null)", true),
        ("PropagateResourceLimits=(null)\nPropagateResourceLimitsExcept=MEMLOCK", false),
        ("PropagateResourceLimits=NONE", false),
    ] {
        assert_eq!(
            parse::<System>(&format!("uname=a b c\n{settings}\n")).hands_on_memlock,
            hands_on,
            "{settings}"
        );
    }
    assert_eq!(
        parse::<Packages>("exclude= kernel* a,b\nexclude=  c\n").held,
        ["kernel*", "a", "b", "c"]
    );
    let listing =
        "3: ib0 inet6 fe80::1/64 scope link\n4: ib0.8001@ib0 inet6 fd00::7/64 scope global\n";
    assert_eq!(Vec::from_iter(ports::addresses(listing)), [("ib0.8001".into(), "fd00::7".into())]);
    assert_eq!(ports::rate_text(2), "2.5");
    let log: SmLog = parse(
        "@@ log\n@@ database\nSTART_SM\nVersion, RoutingEngine\n\"5\", \"ar_updn\"\nEND_SM\n",
    );
    assert_eq!(log.engine.as_deref(), Some("ar_updn"));
}
