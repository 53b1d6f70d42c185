//! Sites that are odd but healthy: on each, a triage that may fix anything fails nothing and
//! changes nothing.

use crate::support::assert_current;
use crate::{Lab, mirror};

/// Every file that is no log, the daemons' process ids, the interfaces and the firewall.
const EVERYTHING: &str = r#"find /etc /opt /usr/local /var/lib /home /root -type f ! -path '*/log/*' ! -name '*.sqlite-*' -exec cksum {} + | sort
find /usr/sbin -name 'policy-rc*'; grep -lsxE 'opensm|sharp_am|nvlsm|nv-fabricmanage' /proc/[0-9]*/comm; ip -br link; nft list ruleset"#;

const UCX: &str = "/etc/init.d/sharp_am stop; sed -i /smx_protocol/d /etc/sharp/sharp_am.cfg; \
         /etc/init.d/sharp_am start";
const RESTART_AM: &str = "/etc/init.d/sharp_am stop; /etc/init.d/sharp_am start";
const NO_IPOIB: &str = "rm /sys/class/infiniband/mlx5_0/device/net/ib0; ip link delete ib0";
const IPV6: &str = r#"n=$(ip -o -4 address show ib0 | sed 's/.*0\.\([0-9]*\)\/.*/\1/'); ip address flush ib0; ip address add fd78::$n/64 dev ib0 nodad"#;
const PARTITION: &str = r#"own=$(ip -br -4 address show ib0 | awk '{ print $3 }'); ip address flush ib0
ip link add ib0.8001 link ib0 up type macvlan; ip address add $own dev ib0.8001
ln -s /run/sys/class/net/ib0.8001 /sys/class/infiniband/mlx5_0/device/net"#;
const STORAGE_PORT_FIRST: &str =
    "add-adapter mlx4_0 0x0200000001a00001 0000:09:00.0; echo '7170 H-0200000001a00000' >/etc/lab-ports/mlx4_0
echo guid 0x0200000000a00001 >>/etc/opensm/opensm.conf";
const M_KEYS: &str =
    "printf 'm_key 0x77aa77\\nm_key_protection_level 2\\n' >>/etc/opensm/opensm.conf; touch /lab/m_keys
echo '0x0200000000a00001 0x000000000077aa77' >/var/cache/opensm/guid2mkey";
const OWN_ROOTS: &str =
    "/etc/init.d/sharp_am stop; /etc/init.d/opensmd stop; sed -i '1i # Only one spine is a root here.
2d' /etc/opensm/roots; /etc/init.d/opensmd start; /etc/init.d/sharp_am start";
pub const KUBERNETES: &str =
    "mkdir -p /home/kubernetes/bin/nvidia/bin; mv /usr/local/bin/nvidia-smi /home/kubernetes/bin/nvidia/bin
cp /bin/sleep /usr/local/bin/kubelet; daemon start kubelet kubelet 9999";
const ORACLE: &str = r#"printf 'ID=ol\nID_LIKE=fedora\nVERSION_ID=9.4\nPLATFORM_ID=platform:el9\n' >/etc/os-release; rpm --initdb"#;

/// What the run ends with.
#[derive(Clone, Copy)]
enum Outcome {
    /// All five steps pass, and `verify` has nothing to say.
    Clean,
    /// A job is created on every rail, with a warning from this check alone.
    Warns(&'static str),
    /// What cannot be read is unknown.
    Unknown,
}

struct Site {
    name: &'static str,
    flags: &'static str,
    on_every_host: &'static str,
    on_gpu_hosts: &'static str,
    on_manager: &'static str,
    outcome: Outcome,
}

const PLAIN: Site = Site {
    name: "",
    flags: "",
    on_every_host: "",
    on_gpu_hosts: "",
    on_manager: "",
    outcome: Outcome::Clean,
};

fn check(site: &Site) {
    let lab = Lab::start(2, &format!("fabric stack {}", site.flags));
    for (host, own) in
        [("gpu01", site.on_gpu_hosts), ("gpu02", site.on_gpu_hosts), ("ufm1", site.on_manager)]
    {
        lab.on(host, &format!("set -e\n{}\n{own}", site.on_every_host));
    }
    let managers = if site.flags.contains("storage") { "ufm1,sufm1" } else { "ufm1" };
    let targets = format!("-w 'gpu[01-02]' --management {managers} --json");
    let everything = || {
        managers
            .split(',')
            .chain(["gpu01", "gpu02"])
            .map(|host| lab.on(host, EVERYTHING))
            .collect::<Vec<_>>()
    };
    let before = everything();

    let ran = lab.run(&format!(
        "triage {targets} --fix --yes --allow-disruption --record r {}",
        mirror("apt")
    ));
    assert_eq!(ran.findings("fail"), [""; 0]);
    assert_eq!(ran.json()["plans"], serde_json::json!([]));
    assert_eq!(everything(), before);
    assert!(!lab.path("lab/shared/bridge-was-swept").exists());
    assert!(!lab.read("r").contains("77aa77"), "a key is in the record");

    let mut concerns = lab.run(&format!("verify {targets}")).findings("warn unknown fail");
    match site.outcome {
        Outcome::Clean => {}
        Outcome::Warns(check) => {
            assert!(
                concerns.iter().any(|finding| finding.starts_with(check)),
                "{check} does not warn"
            );
            concerns.retain(|finding| !finding.starts_with(check));
        }
        Outcome::Unknown => {
            lab.on("ufm1", "grep -q 'security_keys /var/cache/opensm' /run/ibdiagnet-arguments");
            return drop(ran.exits(3).says("M_Keys"));
        }
    }
    assert_eq!(concerns, [""; 0]);
    assert!(
        ran.exits(0)
            .findings("pass")
            .contains(&"sharp.hello gpu[01-02]: every rail created a job".into())
    );
}

macro_rules! sites {
    ($($test:ident: $site:expr;)+) => {
        const SITES: &[Site] = &[$($site),+];
        $(
            #[test]
            fn $test() {
                check(&$site);
            }
        )+
    };
}

sites! {
    storage: Site { name: "A second fabric for storage, whose UFM has SHARP off", flags: "storage", ..PLAIN };
    storage_first: Site { name: "The management host's first port is on that fabric", flags: "storage", on_manager: STORAGE_PORT_FIRST, ..PLAIN };
    b200: Site { name: "HGX B200 boards, with their NVSwitch bridge", on_gpu_hosts: "become-hgx", ..PLAIN };
    ucx: Site { name: "SHARP 3.13 on its default of UCX", on_manager: UCX, ..PLAIN };
    ufmapp: Site { name: "`sharp_am` runs as `ufmapp`", on_manager: "become-ufm bare; touch /run/sharp_am-drops-root; start-ufm", ..PLAIN };
    docker_pair: Site { name: "UFM is in Docker and in an HA pair", on_manager: "become-ufm docker ha; start-ufm", ..PLAIN };
    m_keys: Site { name: "M_Keys", on_manager: M_KEYS, outcome: Outcome::Unknown, ..PLAIN };
    ipv6: Site { name: "IPoIB has only IPv6", on_every_host: IPV6, on_manager: RESTART_AM, ..PLAIN };
    partition: Site { name: "IPoIB's address is on a partition", on_every_host: PARTITION, on_manager: RESTART_AM, ..PLAIN };
    no_ipoib: Site { name: "No IPoIB, under UCX", on_every_host: NO_IPOIB, on_manager: UCX, outcome: Outcome::Warns("rail.ipoib"), ..PLAIN };
    ethernet: Site {
        name: "`sharp_am` listens on Ethernet",
        on_manager: "/etc/init.d/sharp_am stop; echo smx_sock_interface eth0 \
                 >>/etc/sharp/sharp_am.cfg; /etc/init.d/sharp_am start",
        ..PLAIN
    };
    own_roots: Site { name: "The site's root file names only some spines", on_manager: OWN_ROOTS, ..PLAIN };
    rotated: Site { name: "OpenSM's log was rotated and compressed", on_manager: "cd /var/log; gzip <opensm.log >opensm.log.2.gz; : >opensm.log", ..PLAIN };
    kubernetes: Site { name: "Kubernetes nodes, with `nvidia-smi` off the path", on_gpu_hosts: KUBERNETES, ..PLAIN };
    oracle: Site { name: "Oracle Linux", on_every_host: ORACLE, ..PLAIN };
    directors: Site { name: "Three tiers of directors, with empty leaves", flags: "--pods=2 --spines=3 --directors --empty-leaves=3", ..PLAIN };
    short: Site { name: "A leaf lacks an uplink", flags: "--spines=4 --empty-leaves=2 --short-uplinks=1", outcome: Outcome::Warns("fabric.uplinks"), ..PLAIN };
    stray: Site { name: "A stray cable joins two switches of a tier", flags: "--spines=3 --strays=1", outcome: Outcome::Warns("fabric.strays"), ..PLAIN };
}

#[test]
fn the_manual_lists_the_sites() {
    let row = |site: &Site| {
        let outcome = match site.outcome {
            Outcome::Clean => "no warning".into(),
            Outcome::Warns(check) => format!("`{check}` warns"),
            Outcome::Unknown => "what needs a sweep is unknown".into(),
        };
        format!("| {} | {outcome} |\n", site.name)
    };
    let head = "# Healthy, odd sites\n\n<!-- Made from tests/lab/healthy.rs. -->\n\nEach site is \
             made in [the lab](testing.md). On each, `triage --fix --yes --allow-disruption` \
             must fail nothing,\nchange no file, interface or firewall rule, and restart no \
             daemon.\n\n| Site | Result |\n|---|---|\n";
    assert_current(
        "docs/healthy-sites.md",
        &(head.to_owned() + &SITES.iter().map(row).collect::<String>()),
    );
}
