use std::path::Path;

use proptest::prelude::*;

use super::*;

fn load(name: &str, bytes: &[u8]) -> Result<Fleet, String> {
    Selection::default().apply(formats::read(Path::new(name), bytes, None)?)
}

#[test]
fn expressions_fold_as_clustershell_does() {
    for (expression, folded) in [
        ("n3,n1 n2", "n[1-3]"),
        ("n1,n01,n001,n2", "n[1-2,01,001]"),
        ("n[097-102]", "n[097-102]"),
        ("n[08-99],n100", "n[08-99,100]"),
        ("n0[5-6]", "n[05-06]"),
        ("n[3-4]0", "n[30,40]"),
        ("n[2-11/4]", "n[2,6,10]"),
        ("a[1-3]b[1-2]!a3b2", "a[1-2]b[1-2],a3b1"),
        ("n[1-9]!n2&n[1-5]^n[5-6]", "n[1,3-4,6]"),
        ("10.0.[0-1].[7-8]", "10.0.[0-1].[7-8]"),
        ("me@n[1-2]:2200", "n[1-2]"),
    ] {
        assert_eq!(parse(expression).unwrap().folded(), folded, "{expression}");
    }
}

#[test]
fn bad_expressions_name_their_cause() {
    for (expression, cause) in [
        ("n[4-2]", "backwards"),
        ("n[1-2", "never closed"),
        ("n[01-100]", "padded"),
        ("n[1-2][1-2]", "touch"),
        ("n1,,n2", "both sides"),
        ("-oFoo", "not a host name"),
        ("a;b", "not a host name"),
        ("-oX@n1", "not a valid user"),
        ("@nope", "unknown"),
        ("n[1-100001]", "limit"),
        ("a[1-999]b[1-999]c[1-999]", "limit"),
    ] {
        assert!(
            parse(expression).unwrap_err().contains(cause),
            "{expression}: {:?}",
            parse(expression)
        );
    }
}

fn host_name() -> impl Strategy<Value = String> {
    let index = || {
        (prop_oneof![0..12u32, 93..105u32], 1..4usize)
            .prop_map(|(number, width)| format!("{number:0width$}"))
    };
    prop_oneof![
        index().prop_map(|one| format!("g{one}")),
        (index(), index()).prop_map(|(rack, node)| format!("r{rack}n{node}x"))
    ]
}

proptest! {
    #[test]
    fn any_set_survives_folding(names in prop::collection::vec(host_name(), 0..30)) {
        let hosts: NodeSet = names.into_iter().collect();
        prop_assert_eq!(parse(hosts.folded()).unwrap(), hosts);
    }
}

const FILES: &[(&str, &str)] = &[
    (
        "fleet.toml",
        "hosts = \"@a\"\n[groups]\na = \"n[1-2]\"\n[host.n3]\naddress = \"192.0.2.3\"\n",
    ),
    ("list", "# rack one\nn[1-2]\nn3 # spare\n"),
    (
        "coloured",
        "\x1b[1mNAME\x1b[0m  STATUS  ROLES   AGE  VERSION\nn1    \x1b[32mReady\x1b[0m   <none>  1d   v1\nn2    Ready   <none>  1d   v1\nn3    Ready   <none>  1d   v1\n",
    ),
    ("a.csv", "Rack,Host Name,IP\nr1,n1,\nr1,n2,\nr2,n3,192.0.2.3\n"),
    (
        "b.csv",
        "Cluster alpha;;\n;;\nRACK;HOSTNAME;Notes\nr1;n1;\"a;b\"\nr1; n2 ;\n;;\nr2;n3;\nTotal;3;\n",
    ),
    ("hosts.ini", "[a]\nn[1:2]\n[b]\nn3 ansible_host=192.0.2.3\n[c:children]\na\nb\n"),
    (
        "hosts.yml",
        "all:\n  children:\n    a:\n      hosts:\n        n[1:2]:\n        n3:\n          \
         ansible_port: 2200\n",
    ),
    (
        "list.json",
        r#"{"a": {"hosts": ["n1", "n2", "n3"]}, "_meta": {"hostvars": {"n3": {"ansible_user": "x"}}}}"#,
    ),
    (
        "slurm.conf",
        "NodeName=DEFAULT Gres=gpu:h100:8\nnodename=n[1-3] \\\n CPUS=8\nPartitionName=a \
         Nodes=ALL\n",
    ),
    ("groups.yaml", "site:\n  a: 'n[1-2]'\n  b: '@a,n3'\nstate:\n  drain: 'n9'\n"),
    ("local.cfg", "a: n[1-2]\nb: @a,n3\n"),
    ("genders", "n[1-2] gpu,rack=r1\nn3 gpu\n"),
    (
        "hosts",
        "127.0.0.1 localhost\nff02::1 ip6-allnodes\n192.0.2.1 n1 a\n192.0.2.2\tn2\n192.0.2.3 n3\n",
    ),
    (
        "sinfo",
        "PARTITION AVAIL  NODES  STATE NODELIST\nbatch*       up      3  idle~ n[1-2],n3\nspare        up      0    n/a\n",
    ),
    (
        "scontrol",
        "NodeName=n1 Arch=x\n   CPUAlloc=0\n   Reason=NodeName=x\n\nNodeName=n2\n   State=IDLE+CLOUD\nNodeName=n3\n",
    ),
    (
        "kubectl",
        "NAME   STATUS     ROLES\nn1     Ready      <none>\nn2     NotReady   gpu\nn3     Ready      gpu\n",
    ),
    ("names", "node/n1\nnode/n2\nnode/n3\n"),
    (
        "gcloud",
        "NAME  ZONE  MACHINE_TYPE      INTERNAL_IP  STATUS\nn1    z-a   custom (8 vCPU)   192.0.2.1    RUNNING\n\
         n2    z-a   a4                             RUNNING\nn3    z-b   a4                192.0.2.3    RUNNING\n\
         n4    z-b   a4                192.0.2.4    TERMINATED\n",
    ),
    (
        "gcloud.json",
        r#"[{"name": "n1", "zone": "x/zones/z"}, {"name": "n2"}, {"name": "n3"}, {"name": "n4", "status": "TERMINATED"}]"#,
    ),
    (
        "kubectl.json",
        r#"{"items": [{"metadata": {"name": "n1"}}, {"metadata": {"name": "n2"}}, {"metadata": {"name": "n3"}}]}"#,
    ),
    (
        "sinfo.json",
        r#"{"sinfo": [{"nodes": {"nodes": ["n1", "n2", "n3"]}, "partition": {"name": "p"}}]}"#,
    ),
    (
        "scontrol.json",
        r#"{"nodes": [{"name": "n1"}, {"name": "n2"}, {"name": "n3"}, {"name": "n4", "state": ["FUTURE"]}]}"#,
    ),
    (
        "errors.csv",
        "Name,alpha,\n#,Hostname,Notes\n#N/A,n1,Total loss\n2,n2,\"two\nlines\"\n\nNotes,Rack,Hostname\n,r2,n3\n",
    ),
    ("beside.csv", "Host,Rack,,Host,Rack\nn1,r1,,n3,r2\nn2,r1,,,\n"),
    ("hostfile", "n1 slots=8 max_slots=8\nn2 SLOTS=8\nn3\nn1 slots=8\n"),
];

#[test]
fn every_format_reads_the_same_however_it_was_saved() {
    for (name, clean) in FILES {
        let windows = clean.replace('\n', "\r\n");
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{windows}").encode_utf16().flat_map(order).collect()
        };
        let spaced = format!("\n\n{}\n\n", clean.replace("\n[", "\n\n["));
        let forms: [Vec<u8>; 6] = [
            (*clean).into(),
            windows.clone().into(),
            format!("\u{feff}{clean}").into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            spaced.into(),
        ];
        for (form, bytes) in forms.iter().enumerate() {
            for name in [name, "-"] {
                assert_eq!(
                    load(name, bytes).map(|fleet| fleet.hosts.to_string()),
                    Ok("n[1-3]".into()),
                    "{clean} as {name}, form {form}"
                );
            }
        }
    }
}

#[test]
fn a_wrong_line_is_named() {
    for (name, text, message) in [
        ("l", "n1\n\nn[2\n", "l:3: `[` is never closed"),
        ("l", "n1:8\n", "l:1: the number in `n1:8` could be MPI slots or a port"),
        ("l", "Our hosts\nn1\n", "l:1: `Our` could be a host"),
        ("l", "n1,192.0.2.1\n", "l:1: `192.0.2.1` could be a host"),
        ("l.csv", "Rack\nr1\nr2\n", "l.csv:1: `Rack` could be a host"),
        ("l", "server\nn1\n", "l:1: `server` could be a title"),
        ("l", "# none\n", "l names no hosts; give them with -w"),
        ("s.csv", "Host,Notes\nn1,\"a\nn2,b\n", "s.csv:2: a quote here"),
        ("s.csv", "Rack,Host\nr1,n1\nr2,\n", "s.csv:3: expected one host name"),
        ("h.ini", "[a:children]\nb\n[b:children]\na\n", "h.ini: group `"),
        ("h.ini", "[a]\nn[00001:99999]\nm[00001:99999]\n", "h.ini:3: more than the limit"),
        (
            "h.ini",
            "[a]\nn1 ansible_host=\"{{ a | b }}\"\n",
            "h.ini: host n1: ansible_host uses Jinja",
        ),
        (
            "h.yml",
            "all:\n  hosts:\n    n1:\n      ansible_user: !vault |\n        $ANSIBLE_VAULT;1\n",
            "h.yml: host n1: ansible_user uses",
        ),
        ("h.ini", "[a]\nn[1-3]\n", "h.ini:2: bad range `[1-3]`"),
        ("h.ini", "[a]\nn[3:1]\n", "h.ini:2: the range `3-1` runs backwards"),
        ("s.csv", "host,port\nn1,22\n\nn2,ssh\n", "s.csv:4: `ssh` is not a port"),
        (
            "f.toml",
            "hosts = \"n1\"\nnmae = \"x\"\n",
            "f.toml:2: `nmae` is unknown; did you mean `name`?",
        ),
        (
            "f.toml",
            "[groups]\na = \"n1\"\nb = \"@b\"\n",
            "f.toml:3: in group `b`: group `b` contains itself",
        ),
        ("slurm.conf", "NodeName=n[1-2] NodeAddr=a1\n", "slurm.conf:1: 2 names but 1 addresses"),
    ] {
        let error = load(name, text.as_bytes()).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn the_nearest_ansible_variable_wins() {
    let text = "[all:vars]\nansible_user=a\nansible_port=1\n[p:children]\nc\n[p:vars]\n\
             ansible_user=p\nansible_port=2\n[c]\nn1\nn2:4\n[c:vars]\nansible_port=3\n\
             ansible_ssh_common_args='-o ProxyJump=gate'\n[ufm]\nu1\n";
    let fleet = load("h.ini", text.as_bytes()).unwrap();
    let of = |host: &str| {
        (fleet.addresses[host].user.clone().unwrap(), fleet.addresses[host].port.unwrap())
    };
    assert_eq!([of("n1"), of("n2"), of("u1")], [("p".into(), 3), ("p".into(), 4), ("a".into(), 1)]);
    assert_eq!(fleet.addresses["n1"].options, ["ProxyJump=gate"]);
    assert_eq!(fleet.roles["u1"], Role::Management);
}

#[test]
fn slurm_pairs_names_and_addresses_by_position() {
    let fleet =
        load("slurm.conf", b"NodeName=n[10,01-02] NodeAddr=192.0.2.[1-3] Gres=gpu:4").unwrap();
    assert_eq!(fleet.addresses["n10"].host.as_deref(), Some("192.0.2.1"));
    assert_eq!(fleet.expected.of_all.gpus, Some(4));
}

#[test]
fn zones_labels_and_attributes_become_groups_and_what_is_left_out_is_counted() {
    let of = |wanted: &str| {
        let (name, text) = FILES.iter().find(|(name, _)| *name == wanted).unwrap();
        load(name, text.as_bytes()).unwrap()
    };
    for (file, group, hosts) in [
        ("gcloud", "z-a", "n[1-2]"),
        ("gcloud", "a4", "n[2-3]"),
        ("gcloud.json", "z", "n1"),
        ("genders", "rack_r1", "n[1-2]"),
        ("sinfo", "batch", "n[1-3]"),
        ("kubectl", "gpu", "n[2-3]"),
    ] {
        assert_eq!(of(file).groups[group].folded(), hosts, "{file}");
    }
    assert_eq!(of("gcloud").warnings, ["left out 1 host that is not running: n4"]);
    assert!(of("hosts").warnings[0].starts_with("left out 2 hosts with a loopback"));
}

#[test]
fn ansibles_arguments_become_sshs_settings() {
    let text = "[a]\nfd00::1 ansible_user=late\nlocalhost ansible_connection=local\n[a:vars]\nansible_ssh_args=-C -l first\n\
                ansible_ssh_common_args=-p 2200 -F own -J {{ gate }}\ngate=g1\n";
    let fleet = load("h.ini", text.as_bytes()).unwrap();
    let address = Address {
        host: Some("fd00::1".into()),
        port: Some(2200),
        user: Some("first".into()),
        identity: None,
        options: vec!["ProxyJump=g1".into()],
        config: Some("own".into()),
    };
    assert_eq!((fleet.hosts.folded(), &fleet.addresses["ip6-fd00--1"]), ("ip6-fd00--1", &address));
}

#[test]
fn every_sheet_of_a_workbook_is_read() {
    let fleet = load("racks.xlsx", include_bytes!("../../tests/fixtures/racks.xlsx")).unwrap();
    assert_eq!((fleet.hosts.folded(), fleet.groups["r2"].folded()), ("n[1-3]", "n3"));
    assert_eq!(fleet.addresses["n1"].port, Some(2200));
}
