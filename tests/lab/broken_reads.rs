//! Every tool that a fact runs, broken in every way, over hosts with faults planted on them. No
//! fault may become a pass, and no new fix may be offered. The tools are taken from the scripts in
//! a record, so a new fact is covered unasked.
//!
//! A seeded sample runs by default, and with `EVERY_CASE=1` all of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{Lab, sample};

const SAMPLE: usize = 12;
const VERIFY: &str = "verify -w gpu01 --management ufm1 --read-only --json";

const HOST_FAULTS: &str = r#"
    sed 's/ hypervisor//' /proc/cpuinfo >/run/cpuinfo; mount --bind /run/cpuinfo /proc/cpuinfo
    d=/sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0; mkdir -p $d /sys/bus/pci/devices
    echo 0x10de >$d/vendor; echo 0x030200 >$d/class; ln -s $d /sys/bus/pci/devices
    printf '#!/bin/sh\necho "00:01.0 PCI bridge"; echo "Capabilities: [148] Access Control Services"; echo "ACSCtl: SrcValid+"\n' >/usr/local/bin/lspci
    chmod +x /usr/local/bin/lspci
    sed -i 's/^ *ecc.errors.* | /ecc.errors.*) cell=$((index * 7)) ;; /' /usr/local/bin/nvidia-smi
    : >/etc/lab-gpu-brake; echo 'NVRM: Xid (PCI:0000:41:00): 79, GPU has fallen off the bus.' >/run/kernel-log
    echo 1 >/sys/class/infiniband/mlx5_1/device/current_link_width; ln -s mlxlink-stand-in /usr/local/bin/mlxlink; echo 4E-9 >/run/symbol-ber
    dpkg --unpack /srv/repo/apt/nccl-gib_1.1.2-1_all.deb
    echo 'APT::Periodic::Unattended-Upgrade "1";' >/etc/apt/apt.conf.d/20auto; cp /bin/true /usr/local/bin/unattended-upgrade
    cp /usr/bin/sleep /run/slurmd; (ulimit -l 64; daemon start slurmd /run/slurmd 9999)
    printf 'gpu0%s:1:1 [0] NCCL INFO Using network IB\n' 1 2 >/var/log/job.log
    echo 'gpu01:1:1 [0] NCCL WARN Got completion with error 12' >>/var/log/job.log
    rm /etc/profile.d/site.sh; : >/usr/lib64/libnccl.so.2; ip address flush dev ib0"#;

const MANAGER_FAULTS: &str = "/etc/init.d/sharp_am stop; /etc/init.d/opensmd stop
    sed -i 's/^sharp_enabled.*/sharp_enabled 1/; s/^routing_engine.*/routing_engine minhop/' /etc/opensm/opensm.conf
    /etc/init.d/opensmd start; echo 3 >/lab/sharp-stage-errors; : >/lab/old-b00010";

/// Each with the script that stands in for the tool, which is `$real`.
const BREAKS: [(&str, &str); 8] = [
    ("absent", ""),
    ("killed", "kill -KILL $$"),
    ("denied", "echo 'Permission denied' >&2; exit 126"),
    ("hanging", "exec /usr/bin/sleep 30"),
    ("failing", "echo 'it went wrong' >&2; exit 3"),
    ("silent", ":"),
    ("cut in half", "said=$($real \"$@\"); printf %s \"${said:0:${#said}/2}\"; exit 3"),
    ("garbled", "echo 'Lorem ipsum 42'"),
];

/// The shell's own words, what the connection itself needs, and a program that is only looked for.
const NOT_TOOLS: [&str; 9] =
    ["echo", "printf", "test", "true", "false", "sh", "bash", "env", "unattended-upgrade"];

/// The words of the recorded scripts that are programs on a host.
fn tools(lab: &Lab, host: &str) -> Vec<String> {
    let events = lab.events("r");
    let used: BTreeSet<_> = events
        .iter()
        .filter(|event| event["type"] == "fact" && event["host"] == host)
        .map(|event| event["script"].as_str())
        .collect();
    let scripts = events
        .iter()
        .filter(|event| event["type"] == "script" && used.contains(&event["id"].as_str()));
    let lines = scripts
        .flat_map(|script| script["text"].as_str().unwrap().lines())
        .filter(|line| !line.trim().starts_with('#'));
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || "();|=".contains(c)));
    let is_name = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let names: BTreeSet<_> =
        words.filter(is_name).filter(|word| !NOT_TOOLS.contains(word)).collect();
    let find = format!(
        "for w in {}; do case $(command -v $w) in /*) echo $w;; esac; done",
        Vec::from_iter(names).join(" ")
    );
    lab.on(host, &find).lines().map(str::to_owned).collect()
}

fn break_tool(lab: &Lab, host: &str, tool: &str, body: &str) {
    let script = format!("#!/bin/bash\nreal=/run/real/{tool}\n{body}\n");
    let replace = match body {
        "" => format!(
            "for f in /usr/bin/{tool} /usr/sbin/{tool}; do [ ! -e $f ] || mount --bind \
                 /dev/null $f; done"
        ),
        _ => format!(
            "printf %s {} >/run/shim; chmod +x /run/shim; mv /run/shim /usr/local/bin/{tool}",
            shlex::try_quote(&script).unwrap()
        ),
    };
    lab.on(
        host,
        &format!(
            "mkdir -p /run/real /run/aside; cp -L $(command -v {tool}) /run/real/{tool}
        [ ! -e /usr/local/bin/{tool} ] || mv /usr/local/bin/{tool} /run/aside; {replace}"
        ),
    );
}

fn mend_tool(lab: &Lab, host: &str, tool: &str) {
    lab.on(host, &format!("/usr/bin/umount /usr/bin/{tool} /usr/sbin/{tool} 2>/dev/null; /usr/bin/rm -f /usr/local/bin/{tool} /run/real/{tool}
        [ ! -L /run/aside/{tool} ] && [ ! -e /run/aside/{tool} ] || /usr/bin/mv /run/aside/{tool} /usr/local/bin"));
}

/// Each check's worst status, and the fixes on offer.
#[derive(Debug, PartialEq)]
struct Verdicts {
    worst: BTreeMap<String, String>,
    fixes: BTreeSet<String>,
}

fn verdicts(result: &Value) -> Verdicts {
    let findings = result["findings"].as_array().unwrap();
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap().to_owned();
    Verdicts {
        // The worst come first.
        worst: findings
            .iter()
            .rev()
            .map(|finding| (text(finding, "check"), text(finding, "status")))
            .collect(),
        fixes: findings
            .iter()
            .filter(|finding| finding["fix"].is_object())
            .map(|finding| format!("{} {}", finding["check"], finding["fix"]["do"]))
            .collect(),
    }
}

fn break_every_tool_on(host: &str) {
    let lab = Lab::start(1, "fabric stack");
    lab.write("config/sharpdeck/config.toml", "nccl_log = '/var/log/job.log'\n");
    lab.on("gpu01", HOST_FAULTS);
    lab.on("ufm1", MANAGER_FAULTS);
    // The checks of error counters need a sweep before the one that they judge.
    lab.run(VERIFY).exits(1);
    let planted = verdicts(&lab.run(&format!("{VERIFY} --record r")).exits(1).json());
    let faults: Vec<_> = planted
        .worst
        .iter()
        .filter(|(_, status)| ["warn", "fail"].contains(&status.as_str()))
        .map(|(check, _)| check)
        .collect();
    assert!(faults.len() >= 12, "{faults:?}");
    let tools = tools(&lab, host);
    let cases: Vec<_> = tools.iter().flat_map(|tool| BREAKS.map(|way| (tool, way))).collect();
    println!("{host}: {} cases over {} faults {faults:?}", cases.len(), faults.len());
    let mut wrong = Vec::new();
    for (tool, (way, body)) in sample(cases, SAMPLE, 1) {
        break_tool(&lab, host, tool, body);
        let now = verdicts(&lab.run(&format!("{VERIFY} --timeout 4")).json());
        mend_tool(&lab, host, tool);
        // A check may not apply on a host that lacks its tool.
        let is_hidden = |check: &&&String| {
            now.worst
                .get(**check)
                .is_some_and(|status| status == "pass" || (status == "skip" && way != "absent"))
        };
        let is_reached = now.worst["ssh.reach"] == "pass";
        let hidden: Vec<_> = faults.iter().filter(is_hidden).filter(|_| is_reached).collect();
        let offered: Vec<_> = now.fixes.difference(&planted.fixes).collect();
        if !hidden.is_empty() || !offered.is_empty() {
            wrong.push(format!("{tool} {way}: hides {hidden:?}, offers {offered:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(verdicts(&lab.run(VERIFY).json()), planted, "the faults did not last");
}

#[test]
fn on_a_compute_host() {
    break_every_tool_on("gpu01");
}

#[test]
fn on_a_management_host() {
    break_every_tool_on("ufm1");
}
