//! What runs at night, with the programs that read it: promtool, and slurmd's health check.

use crate::Lab;
use crate::launchers::{SLURM, start_slurm};
use crate::support::{BINARY, Home, PROJECT, eventually};

#[test]
fn promtool_accepts_the_metrics() {
    let home = Home::new();
    let ran = home.run("verify --demo bringup --size 32 --format prometheus").exits(1);
    home.write("sharpdeck.prom", &ran.out);
    home.sh("promtool check metrics <sharpdeck.prom").exits(0);
    ran.says(r#"demo="bringup",check="ssh.reach",status="unknown"} 2"#)
        .says(r#"demo="bringup",host="gpu001"} 1"#);

    let name = r#"a "quoted\\ name\nof two lines"#.replace('"', "\\\"");
    home.write("fleet.toml", format!("name = \"{name}\"\nhosts = 'localhost'"));
    home.sh("sharpdeck verify --local -i fleet.toml --format prometheus | promtool check metrics")
        .exits(0);
}

/// The script that the manual shows.
fn health_check() -> String {
    let page = std::fs::read_to_string(format!("{PROJECT}/docs/unattended.md")).unwrap();
    let (_, rest) = page.split_once("```sh\n#!/bin/sh\n").unwrap();
    format!("#!/bin/sh\n{}", rest.split("```").next().unwrap())
}

#[test]
fn slurmd_takes_a_faulty_node_out_and_leaves_healthy_ones_in() {
    let lab = Lab::start(4, "fabric stack");
    std::fs::copy(BINARY, lab.path("lab/shared/sharpdeck")).unwrap();
    lab.write("lab/shared/check", health_check());
    lab.write(
        "lab/shared/fleet.toml",
        "hosts = 'gpu[01-04]'\n[expect]\nrails = ['mlx5_0', 'mlx5_1']\n[[waiver]]\n\
         check = 'host.memlock'\nhosts = 'gpu*'\nreason = 'a container cannot lift it'\nuntil = 2999-01-01",
    );
    for host in ["gpu01", "gpu02", "gpu03", "gpu04"] {
        lab.on(
            host,
            "ln -s /lab/sharpdeck /usr/local/bin; mkdir /etc/sharpdeck; cp /lab/fleet.toml /etc/sharpdeck
             sed '$a touch /lab/checked-$(uname -n)' /lab/check >/etc/check; chmod +x /etc/check",
        );
    }
    let healthy = lab.try_on("gpu01", "unset HOME; sharpdeck verify --node").exits(0);
    assert_eq!((healthy.out.as_str(), healthy.err.as_str()), ("", ""));
    lab.on("gpu01", "sharpdeck verify --node; test ! -e /root/.local");

    start_slurm(&lab, SLURM);
    lab.on("gpu03", "cd /sys/class/infiniband/mlx5_1/ports/1; echo '1: DOWN' >state; echo '2: Polling' >phys_state");
    for host in ["ufm1", "gpu01", "gpu02", "gpu03", "gpu04"] {
        lab.on(host, "printf 'HealthCheckProgram=/etc/check\\nHealthCheckInterval=10\\n' >>/etc/slurm/slurm.conf");
    }
    lab.on("ufm1", "scontrol reconfigure");
    let was_checked = |number| lab.path(&format!("lab/shared/checked-gpu0{number}")).exists();
    eventually(|| "every node's check".into(), || (1..=4).all(was_checked));
    assert_eq!(
        lab.on("ufm1", "sinfo -hR -o '%N %E'"),
        "gpu03 sharpdeck: rail.state: mlx5_1 is down\n"
    );
}

#[test]
fn an_unreachable_host_is_one_line_and_keeps_its_faults() {
    let lab = Lab::start(3, "fabric stack");
    let night = || lab.run("verify -w 'gpu[01-03]' --management ufm1 --changes");
    lab.on("gpu02", "rm /etc/security/limits.d/site.conf");
    lab.run("triage -w 'gpu[01-03]' --management ufm1 --read-only");
    night().exits(1).says("gpu02: warn").says("host.memlock");
    for host in ["gpu02", "ufm1"] {
        lab.configure(&format!("Host {host}\nPort 9"));
        let lost = night().exits(1);
        assert!(lost.out.starts_with(host) && lost.out.lines().count() == 1, "{}", lost.out);

        lab.configure("");
        let back = night().exits(1);
        assert!(back.out.contains("no longer") && back.out.lines().count() == 1, "{}", back.out);
    }
    let quiet = night().exits(0);
    assert_eq!((quiet.out.as_str(), quiet.err.as_str()), ("", ""));
}
