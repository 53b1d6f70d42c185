//! The console on a pseudo-terminal.

use crate::support::{Home, eventually, signal};

#[test]
fn bringup_is_mended_in_at_most_15_keystrokes() {
    let home = Home::new();
    let mut screen = home.open("demo --size 32 --record r", 80, 24);
    let mut keys = 0;
    for (fix, confirmation) in [
        ("f Turn SHARP on", "ufm1\r"),
        ("f Set a supported routing", "ufm1\r"),
        ("f Raise IPoIB", ""),
        ("f Install sharp", "f"),
        ("f Install nccl", "f"),
    ] {
        let done = home.read("r").matches("\"type\":\"rechecked\"").count();
        screen.shows(fix).read_the_plan().press("f");
        match confirmation {
            "" => &mut screen,
            "f" => screen.shows("$ apt-get install").read_the_plan().press("f"),
            name => screen.shows("Type ufm1").press(name),
        };
        keys += 1 + usize::from(confirmation == "f");
        eventually(
            || format!("{fix} to end"),
            || home.read("r").matches("\"type\":\"rechecked\"").count() > done,
        );
    }
    screen.shows("✓ 240 rails").press("q");
    assert!(screen.ends() == 0 && keys <= 15);
    let table = home.run("audit export r --format csv").exits(0).out;
    assert!(
        !table.contains(",fail,")
            && table.contains("ssh.reach,unknown")
            && table.contains("fabric.link_quality,warn"),
        "{table}"
    );

    let mut replay = home.open("replay r", 100, 30);
    replay
        .shows("DEMO")
        .shows("REPLAY")
        .press(">")
        .shows("The plan, approved by typed ufm1")
        .shows("paused")
        .press("f")
        .shows("connected to nothing");
    replay
        .press(":seek end\r1")
        .shows("✓ switches")
        .press(":host gpu020\r")
        .shows("gpu020  compute")
        .press("q");
    assert_eq!(replay.ends(), 0);
}

#[test]
fn the_terminal_is_given_back_after_a_suspension_and_a_signal() {
    let home = Home::new();
    let mut screen = home.open("demo healthy --size 4 --record r", 80, 24);
    let pid = screen.child.process_id().unwrap();
    let cooked = |screen: &crate::support::Screen| {
        format!("{:?}", screen.master.get_termios().unwrap()).contains("ICANON")
    };
    screen.shows("Fabric Summary").press("\x1a");
    eventually(
        || "the suspension".into(),
        || {
            std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ")
                && !screen.is_taken()
        },
    );
    assert!(cooked(&screen));
    signal(pid, "CONT");
    assert!(screen.shows("Fabric Summary").is_taken() && !cooked(&screen));
    screen
        .seen
        .lock()
        .unwrap()
        .0
        .screen_mut()
        .set_size(50.try_into().unwrap(), 200.try_into().unwrap());
    screen
        .master
        .resize(portable_pty::PtySize { rows: 50, cols: 200, ..Default::default() })
        .unwrap();
    screen.shows("9 Log");
    signal(pid, "TERM");
    assert_eq!(screen.ends(), 130);
    assert!(!screen.shows("last hash").is_taken() && cooked(&screen));
    home.run("audit verify r").exits(0);
}

#[test]
fn a_closed_terminal_ends_the_session_with_its_record_sealed() {
    let home = Home::new();
    let script = "import os, pty\npid, tty = pty.fork()\nif not pid: os.execlp('sharpdeck', \
             'sharpdeck', 'demo', '--size', '2', '--record', 'r')\nseen = b''\nwhile b'Triage' \
             not in seen: seen += os.read(tty, 9999)\nos.close(tty)\n\
             print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    home.write("hang-up.py", script);
    assert_eq!(home.sh("timeout 60 python3 hang-up.py").exits(0).out, "130\n");
    home.run("audit verify r").exits(0);
}

#[test]
fn the_start_screen_leads_to_the_demo_and_a_paste_reaches_no_key() {
    let home = Home::new();
    let mut screen = home.open("", 80, 24);
    screen
        .shows("Which hosts?")
        .press("a;b\r")
        .shows("a;b`")
        .press("\x15demo\r")
        .shows("DEMO")
        .shows("SHARP is off");
    screen.press("\x1b[200~qf\x1b[201~").shows("a paste is ignored").press("y").shows("copied");
    assert!(screen.bytes().contains("\x1b]52;c;dWZtMQ==\x07"));
    screen
        .press(":mouse\r2")
        .shows("Fleet by")
        .press("\x1b[<0;7;3M\x1b[<0;7;3M")
        .shows("[summary]")
        .press("q");
    assert_eq!(screen.ends(), 0);
}

#[test]
fn a_plain_terminal_gets_no_colour_that_it_lacks() {
    let moves = regex::Regex::new(r"\x1b\[[\d;]*H").unwrap();
    for (variables, forbidden, needed) in [
        ("NO_COLOR=1", r"\[[\d;]*\b(3[0-8]|4[0-8]|9\d)[;m]", "✗"),
        ("TERM=linux LANG=C", r"[34]8;[25];|[^\x00-\x7f]", "x SHARP fails at step 1"),
    ] {
        let home =
            Home { wrapper: shlex::split(&format!("env {variables}")).unwrap(), ..Home::new() };
        let mut screen = home.open("demo --size 4 --theme dark", 80, 24);
        let colours = moves.replace_all(&screen.shows(needed).bytes(), "").into_owned();
        assert_eq!(regex::Regex::new(forbidden).unwrap().find(&colours), None, "{variables}");
    }
}

#[test]
fn the_shell_pane_streams_and_lends_the_terminal_to_a_login() {
    let home = Home::new();
    let mut screen = home.open("--local --record r", 100, 30);
    screen
        .shows("1 of 1 host")
        .press("8")
        .shows("On localhost")
        .press("echo ea''rly; while [ ! -e go ]; do sleep 0.1; done; echo la''te\r")
        .shows("early")
        .shows("still running");
    home.write("go", "");
    screen
        .shows("late")
        .shows("exit 0")
        .press("\x1b[A")
        .shows("$ echo ea")
        .press("\x03")
        .shows("8 command")
        .press("2S");
    eventually(|| "the login".into(), || !screen.is_taken());
    screen
        .press("echo in''side; exit\r")
        .shows("ended with")
        .press("Nreseated\r")
        .shows("noted")
        .press("q");
    assert!(screen.ends() == 0 && screen.bytes().contains("inside"));
    home.run("audit show r").says("a shell was opened").says("note: reseated");
    home.run("verify --resume r --local --record next").says("resumed from session");
    home.run("audit show next --kind note").says("note: reseated");
}
