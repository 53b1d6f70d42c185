//! Exit codes, JSON and bad input.

use serde_json::json;

use crate::support::{Home, Ran, eventually, signal};

#[test]
fn each_scenario_fails_at_its_step_and_is_mended_or_not() {
    let home = Home::new();
    for (scenario, step, after, exit) in [
        ("bringup", json!(1), json!(null), 3),
        ("healthy", json!(null), json!(null), 0),
        ("sharp-disabled", json!(1), json!(null), 0),
        ("switch-sm", json!(1), json!(null), 0),
        ("bad-routing", json!(2), json!(null), 0),
        ("missing-an", json!(3), json!(3), 1),
        ("am-down", json!(4), json!(null), 0),
        ("ipoib-down", json!(4), json!(null), 0),
        ("no-libsharp", json!(5), json!(null), 0),
        ("gib-skew", json!(null), json!(null), 0),
    ] {
        for size in [1, 24] {
            let line = format!("triage --demo {scenario} --size {size} --json");
            assert_eq!(home.run(&line).json()["first_failing_step"], step, "{line}");
        }
        let mended = home
            .run(&format!(
                "triage --demo {scenario} --size 24 --json --fix --yes --allow-disruption"
            ))
            .exits(exit);
        assert_eq!(mended.json()["first_failing_step"], after, "{scenario}");
    }
    assert_eq!(
        home.run("verify --demo healthy --json").exits(0).findings("warn unknown fail"),
        [""; 0]
    );
    let skew = home.run("triage --demo gib-skew --json").exits(1).json();
    let statuses = |key: &str| {
        skew[key]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step["status"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        (statuses("steps").as_str(), statuses("gib_steps").as_str()),
        ("skip skip skip skip skip", "pass pass fail pass skip")
    );
    home.run("verify --demo gib-skew")
        .exits(1)
        .says("gIB is 1.1.0, but the fleet's is 1.1.2  gpu[077-079]");
}

#[test]
fn later_steps_are_blocked_only_for_the_hosts_concerned() {
    let skipped = Home::new().run("triage --demo ipoib-down --json").exits(1).findings("skip");
    assert!(
        skipped.contains(&"sharp.library gpu[038-041]: blocked by step 4".into()),
        "{skipped:?}"
    );
}

#[test]
fn fabric_and_hello_say_what_the_panes_do() {
    let home = Home::new();
    let fabric = home.run("fabric --demo healthy --json").exits(0).json();
    assert_eq!(
        fabric["summary"],
        json!({ "nodes": 1121, "switches": 48, "channel_adapters": 1025, "aggregation_nodes": 48, "routers": 0 })
    );
    assert_eq!(
        (&fabric["schema"], &fabric["tree_limit"], &fabric["subnets"][0]["summary"]),
        (&json!(1), &json!({ "total": 1023, "llt": 511, "sat": 511 }), &fabric["summary"])
    );
    assert!(
        fabric["trees"][0]["root"].as_str().unwrap().starts_with("spine")
            && fabric["trees"][0]["jobs"][0].is_u64()
            && fabric["trees"][0]["type"] == "LLT"
    );
    home.run("fabric --demo bringup --csv").says("leaf21 port 17,gpu081 mlx5_4,slow");
    let hello = home.run("hello --demo healthy --size 512").exits(0);
    assert_eq!(
        hello.out.lines().filter(|line| line.contains("gpu")).collect::<Vec<_>>(),
        ["✓ pass    4096 rails: LLT, osts 167  gpu[001-512]"]
    );
    assert_eq!(
        home.run("bench --demo bringup --size 12 --json")
            .findings("fail")
            .iter()
            .filter(|line| line.starts_with("bench.pairs"))
            .collect::<Vec<_>>(),
        ["bench.pairs gpu008: slow, also with a fast partner"]
    );
}

#[test]
fn a_change_needs_consent_and_passes_no_guard() {
    let home = Home::new();
    for (line, exit, words) in [
        ("install ibutils2", 4, "needs --yes"),
        ("install ibutils2 --dry-run --read-only", 0, "planned"),
        ("install ibutils2 --yes --read-only", 4, "is read-only"),
        ("triage --fix --yes", 4, "--allow-disruption"),
        ("hello --read-only", 4, "is read-only"),
        ("bench --read-only", 4, "is read-only"),
        ("run --read-only -- true", 4, "is read-only"),
        ("install ibutils2 --yes --record /dev/full", 4, "No space left"),
        ("verify --record /dev/full", 1, "sharp_am is not running"),
        ("run -- true", 3, "not simulated"),
    ] {
        home.run(&format!("--demo am-down --size 4 {line}")).exits(exit).says(words);
    }
    assert_eq!(
        home.run("install nccl=2.26 --demo healthy --size 2 --yes --json").exits(0).outcomes(),
        ["changed", "changed", "skipped management"]
    );
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    let home = Home::new();
    home.write("fleet.toml", "name = 'a'\nhosst = 'x'\n");
    home.write("taken", "precious");
    for (line, words) in [
        ("verify", "no targets"),
        ("verify -w 'gpu[3-1]'", "`3-1` runs backwards"),
        ("hosts -w 'a;b'", "a;b"),
        ("hosts -w=-oFoo", "-oFoo"),
        ("hosts -w @nope", "nope"),
        ("hosts -w a -x a", "empty"),
        ("hosts -w 'n[1-100001]'", "100000"),
        ("hosts -i missing", "cannot read missing"),
        ("hosts -i fleet.toml", "fleet.toml:2"),
        ("install ncl --local", "did you mean `nccl`"),
        ("install --local", "name a recipe"),
        ("install nccl='1;x' --local", "not a version"),
        ("install nccl --local --repo https://u:p@h/", "without a user or password"),
        ("install nccl --local --repo-key taken", "not an OpenPGP"),
        ("verify --local --only gpo.", "did you mean `gpu`"),
        ("verify --local --record taken", "already exists"),
        ("verify -w a -F missing", "missing"),
        ("demo helthy", "did you mean `healthy`"),
        ("demo", "needs a terminal"),
        ("verify --demo healthy --size 0", "from 1"),
        ("explain missing", "cannot read"),
        ("audit verify taken", "not a sharpdeck record"),
        ("init --local", "already exists"),
        ("demo --theme drak", "did you mean `dark`"),
    ] {
        home.run(line).exits(2).says(words);
    }
    assert_eq!(home.read("taken"), "precious");
    for (file, text, words) in [
        (
            "keymaps/default.toml",
            "quit = 'q'\nfix = 'q'\n",
            "default.toml:2: `q` is already the key of `quit`",
        ),
        (
            "keymaps/default.toml",
            "fixx = ['F']\n",
            "default.toml:1: the action `fixx` is unknown; did you mean `fix`?",
        ),
        (
            "themes/default.toml",
            "pass = 'gren'\n",
            "default.toml:1: the colour `gren` is unknown; did you mean `green`?",
        ),
        (
            "config.toml",
            "\u{feff}\r\nfanuot = 3\r\n",
            "config.toml:2: `fanuot` is unknown; did you mean `fanout`?",
        ),
    ] {
        home.write(&format!("config/sharpdeck/{file}"), text);
        home.run("demo").exits(2).says(words);
    }
    home.sh("rm -r config; echo hello | sharpdeck explain -").exits(3).says("nccl_log");
}

#[test]
fn run_reports_each_way_that_a_command_ends() {
    let home = Home::new();
    let host = |line: &str, exit| {
        home.run(&format!("run --local --json {line}")).exits(exit).json()["hosts"][0].clone()
    };
    assert_eq!(
        host("-- 'echo a; echo b >&2; exit 7'", 1),
        json!({ "host": "localhost", "outcome": "exited", "exit": 7, "stdout": "a\n", "stderr": "b\n", "truncated": false })
    );
    assert_eq!(host("--timeout 1 -- sleep 60", 3)["outcome"], "timeout");
    assert_eq!(host("-- 'yes | head -c 3000000'", 0)["truncated"], true);
    let escapes = home
        .run(r"run --local -- printf '\\033]0\;x\\007\\033[2Jplain\\302\\233'")
        .exits(0)
        .says("plain");
    assert!(!escapes.out.contains(['\x1b', '\x07', '\u{9b}']), "{escapes:?}");
    assert_eq!(home.sh("sharpdeck hosts -w 'n[1-90000]' --expand | head -n 1").exits(0).err, "");
    home.sh("printf 'echo one\\n\\nfalse\\necho two\\n' | sharpdeck shell --local")
        .exits(1)
        .says("two");
}

#[test]
fn an_interrupt_stops_starting_and_a_second_kills() {
    let home = Home::new();
    let child = home.start("run --local --record r -- 'echo $$ >pid; exec sleep 300'");
    eventually(|| "the command".into(), || home.read("pid").ends_with('\n'));
    for _ in 0..2 {
        assert!(std::path::Path::new(&format!("/proc/{}", home.read("pid").trim())).exists());
        signal(child.id(), "INT");
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
    Ran::of(child).exits(130).says("Interrupt again");
    home.run("audit verify r").exits(0);
}

#[test]
fn a_site_adds_a_check_with_a_fix() {
    let home = Home::new();
    let check = format!(
        "[[check]]\nid = 'motd'\nsummary = 'it greets'\ncommand = 'cat {}'\nexpect = '^hello'\n\
         fix = 'true'\n",
        home.path("motd").display()
    );
    home.write("config/sharpdeck/checks/site.toml", check);
    home.run("verify --local --only site.").exits(1).says("Mend site.motd");
    home.write("motd", "hello\n");
    home.run("verify --local --only site.").exits(0);
    home.run("verify --local --only site. --read-only").exits(3).says("not run");
}

#[test]
fn init_writes_a_fleet_file_that_reads_back() {
    let home = Home::new();
    home.run("init --demo healthy --size 40").exits(0);
    assert!(home.read("fleet.toml").contains("nccl = \"2.27.5\""));
    assert_eq!(home.run("hosts -i fleet.toml -w @su2").exits(0).out, "gpu[033-040]\n");
    home.run("hosts").exits(2);
}
