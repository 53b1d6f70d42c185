//! Hosts and package sources as sites have them, where only the real shell, apt or dnf can tell.

use crate::{Lab, healthy, mirror};

const ROCKY: &str = r#"printf 'ID=rocky\nID_LIKE=rhel\nVERSION_ID=9.5\n' >/etc/os-release"#;

fn install(lab: &Lab, kind: &str, words: &str) -> crate::Ran {
    lab.run(&format!("install {words} -w gpu01 --yes {}", mirror(kind)))
}

#[test]
fn dnfs_excludes_are_kept_and_lifted_as_dnf_reads_them() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", &format!("{ROCKY}; echo 'exclude=kernel* nccl-gib*' >>/etc/dnf/dnf.conf"));
    install(&lab, "rpm", "nccl=2.26.2 --hold").exits(0);
    assert_eq!(
        lab.on("gpu01", "grep ^exclude /etc/dnf/dnf.conf"),
        "exclude = kernel*,nccl-gib*,libnccl\n"
    );
    lab.on(
        "gpu01",
        "grep -qx includepkgs=libnccl,libnccl-devel /etc/yum.repos.d/sharpdeck-cuda.repo",
    );

    install(&lab, "rpm", "nccl-gib=1.1.2").exits(1).says("--lift-holds");
    install(&lab, "rpm", "nccl-gib=1.1.2 --lift-holds")
        .exits(0)
        .says("'--setopt=excludepkgs=kernel*,libnccl'");
    lab.on("gpu01", "rpm -q nccl-gib");
}

#[test]
fn only_dnf_timers_that_install_are_automatic_upgrades() {
    let lab = Lab::start(1, "");
    let verify = |timer: &str, setting: &str| {
        let wants = "/etc/systemd/system/timers.target.wants";
        lab.on(
            "gpu01",
            &format!(
                "{ROCKY}; mkdir -p {wants}; rm -f {wants}/*; ln -s /x \
                     {wants}/dnf-automatic{timer}.timer"
            ),
        );
        lab.on("gpu01", &format!("echo 'apply_updates = {setting}' >/etc/dnf/automatic.conf"));
        lab.run("verify -w gpu01 --only host.upgrades --json").findings("warn").len()
    };
    assert_eq!(
        [
            verify("-notifyonly", "yes"),
            verify("", "no"),
            verify("", "yes"),
            verify("-install", "no")
        ],
        [0, 0, 1, 1]
    );
}

#[test]
fn apts_pins_and_comments_are_honoured_and_an_added_repository_upgrades_nothing() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "echo '# deb http://10.77.0.1:8080/apt ./' >/etc/apt/sources.list; dpkg -i \
         /srv/repo/apt/sharp_3.9*",
    );
    lab.on(
        "gpu01",
        "printf 'Package: libnccl2\\nPin: version 2.27*\\nPin-Priority: -1\\n' \
         >/etc/apt/preferences.d/site",
    );
    install(&lab, "apt", "nccl --record r").exits(0);
    assert_eq!(lab.on("gpu01", "dpkg-query -W libnccl2"), "libnccl2\t2.26.2-1+cuda12.8\n");
    assert!(!lab.on("gpu01", "apt-get -s dist-upgrade").contains("Inst "));
    lab.run("undo r -w gpu01 --yes").exits(0);
    assert_eq!(lab.on("gpu01", "find /etc/apt -name 'sharpdeck*'"), "");
}

#[test]
fn a_pin_never_holds_back_another_source_of_the_same_server() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "echo 'deb [trusted=yes] http://10.77.0.1:8080/distribution ./' >/etc/apt/sources.list",
    );
    install(&lab, "unlabelled", "nccl").exits(1).says("no Origin or Label");
    lab.on("gpu01", ": >/etc/apt/sources.list");
    install(&lab, "unlabelled", "nccl").exits(0);
    lab.on("gpu01", "grep -q 'Pin: origin' /etc/apt/preferences.d/sharpdeck-*");
}

#[test]
fn nccl_is_never_older_than_the_gpus_need_and_rhel_10_gets_its_own_key() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", "echo B200 >/etc/lab-gpu");
    lab.write("config/sharpdeck/assets/own.toml", "[nccl_floor]\n10 = '2.27'\n");
    install(&lab, "apt", "nccl=2.26.2").exits(1).says("no version on offer suits");

    lab.on(
        "gpu01",
        &format!(
            "{}; printf '#!/bin/sh\\necho $* >>/asked; exit 1' >/usr/local/bin/curl; chmod +x \
             /usr/local/bin/curl",
            ROCKY.replace("9.5", "10.0")
        ),
    );
    lab.run("install nccl -w gpu01 --dry-run --repo http://10.77.0.1:8080/rpm");
    lab.on("gpu01", "! grep -qs CDF6BA43 /asked");
    lab.run("install nccl -w gpu01 --dry-run --repo https://10.77.0.1:8080/rpm");
    lab.on("gpu01", "grep -q /CDF6BA43.pub /asked");
}

#[test]
fn doca_ofed_is_refused_where_its_driver_cannot_be_built_and_is_checked_afterwards() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "printf '#!/bin/sh\\necho MLNX_OFED_LINUX-5.8:' >/usr/local/bin/ofed_info; chmod +x \
         /usr/local/bin/ofed_info",
    );
    install(&lab, "apt", "doca-ofed=3.1.0")
        .exits(1)
        .says("MLNX_OFED_LINUX-5.8 must be removed first");
    lab.on("gpu01", "rm /usr/local/bin/ofed_info; rm -rf /lib/modules/$(uname -r)");
    install(&lab, "apt", "doca-ofed=3.1.0").exits(1).says("needs the headers of kernel");
    lab.on(
        "gpu01",
        "mkdir -p /lib/modules/$(uname -r)/build /sys/firmware/efi/efivars; printf \
             '\\6\\0\\0\\0\\1' >/sys/firmware/efi/efivars/SecureBoot-0",
    );
    install(&lab, "apt", "doca-ofed=3.1.0")
        .exits(1)
        .says("Secure Boot is on")
        .says("does not read back as planned");
}

#[test]
fn a_kubernetes_node_is_busy_while_a_pod_uses_or_holds_its_gpus() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", &format!("{}; echo 77 >/run/gpu-processes", healthy::KUBERNETES));
    install(&lab, "apt", "nccl").says("processes are using the GPUs");
    let given = r#"{"Data":{"PodDeviceEntries":[{"PodUID":"p1","ContainerName":"c","ResourceName":"nvidia.com/gpu"}]}}"#;
    lab.on(
        "gpu01",
        "rm /run/gpu-processes; mkdir -m 700 /var/lib/kubelet; cd /var/lib/kubelet; mkdir -p \
         pods/p1 device-plugins",
    );
    lab.on(
        "gpu01",
        &format!("echo '{given}' >/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"),
    );
    install(&lab, "apt", "nccl -l ops").says("a Kubernetes pod holds GPUs");
}

#[test]
fn an_hgx_board_needs_both_of_its_daemons() {
    let lab = Lab::start(1, "");
    let verify = || lab.run("verify -w gpu01 --only gpu.fabric_manager");
    lab.on("gpu01", "become-hgx");
    verify().exits(0);
    lab.on("gpu01", "daemon stop nvlsm");
    verify().exits(1).says("nvlsm");
    lab.on("gpu01", "daemon stop nv-fabricmanager");
    verify().exits(1).says("the fabric manager is not running");
}

#[test]
fn a_roce_gid_is_found_wherever_it_stands_and_a_lone_hosts_dead_rail_fails() {
    let lab = Lab::start(1, "");
    let set = |kind: &str| {
        lab.on(
            "gpu01",
            &format!(
            "for p in /sys/class/infiniband/*/ports/1; do cd $p; echo Ethernet >link_layer; mkdir -p gid_attrs/types
             echo 0000:0000:0000:0000:0000:ffff:0a00:0001 >gids/1; echo '{kind}' >gid_attrs/types/1; done"
        ),
        );
        lab.run("verify -w gpu01 --only rail.gid")
    };
    set("IB/RoCE v1").exits(1);
    set("RoCE v2").exits(0);
    lab.on(
        "gpu01",
        "cd /sys/class/infiniband/mlx5_1/ports/1; echo '1: DOWN' >state; echo '3: Disabled' \
             >phys_state",
    );
    assert_eq!(
        lab.run("verify -w gpu01 --only rail.state --json").findings("fail"),
        ["rail.state gpu01: mlx5_1 is down"]
    );
}

#[test]
fn the_nccl_that_jobs_get_is_the_one_that_is_judged() {
    let lab = Lab::start(1, "stack");
    lab.on(
        "gpu01",
        "for v in 21 22; do mkdir -p /opt/$v; echo \"NCCL version 2.$v.5+cuda12.4\" \
         >/opt/$v/libnccl.so.2; done",
    );
    lab.on(
        "gpu01",
        "echo '. /etc/profile.d/own.sh' >/etc/profile; echo 'export LD_LIBRARY_PATH=/opt/21' \
         >/etc/profile.d/own.sh",
    );
    lab.run("verify -w gpu01 --only nccl.installed --all").says("NCCL 2.21.5");
    lab.write("fleet.toml", "hosts = 'gpu01'\n[expect]\nnccl_path = '/opt/22'\n");
    lab.run("verify -i fleet.toml --only nccl.installed --all").says("NCCL 2.22.5");
}

#[test]
fn the_end_of_a_large_jobs_log_is_read_and_its_age_is_shown() {
    let lab = Lab::start(1, "");
    lab.write("config/sharpdeck/config.toml", "nccl_log = '/job.log'\n");
    lab.on("gpu01", r#"seq 4096 | awk '{ print "n" int($1 / 8) ":" $1 ":1 [0] NCCL INFO Using network IB" }' >/job.log
        echo 'n9:72:1 [0] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer with error 12' >>/job.log; touch -d '60 days ago' /job.log"#);
    lab.run("verify -w gpu01 --only nccl.log").exits(1).says("from /job.log, 60 days old");
}
