//! A rollout whose terminal, or whose process, goes away.

use crate::support::{Screen, eventually, signal};
use crate::{Lab, mirror};

const HOSTS: &str = "-w 'gpu[01-03]'";

/// The second and the third host's installs each wait for a file.
fn slow_lab() -> Lab {
    let lab = Lab::start(3, "");
    let wait = "h=$(uname -n); touch /lab/at-$h; until [ -e /lab/go-$h ]; do sleep 0.1; done";
    for host in ["gpu02", "gpu03"] {
        lab.on(host, &format!("echo '{wait}' >/etc/lab-postinst"));
    }
    lab
}

impl Lab {
    fn await_wave(&self, host: &str) {
        eventually(
            || format!("{host}'s wave"),
            || self.path(&format!("lab/shared/at-{host}")).exists(),
        );
    }

    fn let_finish(&self, host: &str) {
        self.write(&format!("lab/shared/go-{host}"), "");
    }

    fn console_in_the_second_wave(&self) -> Screen {
        let mut console =
            self.open(&format!("{HOSTS} --wave 1 --record r {}", mirror("apt")), 100, 30);
        console.shows("3 of 3").press(":install nccl-gib\r").shows("$ apt-get install");
        console.read_the_plan().press("f");
        self.await_wave("gpu02");
        console
    }

    fn assert_installed_once(&self) {
        for host in ["gpu01", "gpu02", "gpu03"] {
            assert_eq!(self.on(host, "grep -c ' install nccl-gib' /var/log/dpkg.log"), "1\n");
        }
    }

    fn count(&self, kind: &str) -> usize {
        self.events("r").iter().filter(|event| event["type"] == kind).count()
    }
}

#[test]
fn a_hang_up_in_the_second_of_three_waves_is_attached_to_and_taken_over() {
    let mut lab = slow_lab();
    let mut first = lab.console_in_the_second_wave();
    first.hang_up();
    eventually(|| lab.read("r"), || lab.read("r").contains("has hung up"));

    lab.home.flags.clear();
    lab.home.wrapper.extend(["env".into(), "SUDO_USER=night".into()]);
    let mut watcher = lab.open("attach r", 100, 30);
    watcher.shows("WATCHING").shows("1/3").press("c").shows("only watching");
    let mut second = lab.open("attach r --take-over", 100, 30);
    second.shows("1 of 3 done").shows("Go ahead?").press("y\r").shows("REC");
    first.ends();

    lab.let_finish("gpu02");
    lab.let_finish("gpu03");
    second.shows("3/3").shows("ended").press("q").ends();
    watcher.shows("3/3").shows("ENDED");
    lab.assert_installed_once();
    lab.run("audit verify r").exits(0);
    lab.run("audit show r")
        .says("approved by root")
        .says("taken over by night@")
        .says("gib: changed");
    assert_eq!([lab.count("approved"), lab.count("result")], [1, 3]);
    let next = lab.run(&format!("verify -F lab/ssh_config {HOSTS} --only ssh."));
    let story = lab.run("audit show r").out;
    assert!(!next.err.contains("earlier"), "{}\n{story}", next.err);
}

#[test]
fn a_command_outlives_its_terminal_under_the_same_budget() {
    let lab = slow_lab();
    lab.on("gpu02", "echo 'exit 1' >>/etc/lab-postinst");
    let install = format!("install nccl-gib {HOSTS} --wave 1 --failure-budget 0 --record r");
    let mut terminal = lab.open(&format!("{install} {}", mirror("apt")), 100, 30);
    terminal.shows("Go ahead?").press("y\r");
    lab.await_wave("gpu02");
    terminal.hang_up();
    eventually(|| lab.read("r"), || lab.read("r").contains("has hung up"));
    let watcher = lab.start("attach r --json");
    lab.let_finish("gpu02");
    let outcomes = crate::support::Ran::of(watcher).exits(1).outcomes();
    assert_eq!(outcomes, ["changed", "failed script_failed", "skipped stopped"]);
    lab.run("audit verify r").exits(0);
}

#[test]
fn after_a_crash_one_key_goes_on() {
    let lab = slow_lab();
    let mut first = lab.console_in_the_second_wave();
    lab.await_watching("gpu02");
    signal(first.child.process_id().unwrap(), "KILL");
    first.ends();
    lab.await_no_watcher("gpu02");
    lab.run("attach r").exits(3).says("its session is gone");
    lab.run(&format!("verify {HOSTS} --only ssh.")).says("with 1 of 3 done, before gpu03");
    lab.let_finish("gpu02");
    lab.let_finish("gpu03");
    let mut second = lab.open(HOSTS, 100, 30);
    second
        .shows("ended with 2 of 3 done")
        .shows("On gpu03")
        .read_the_plan()
        .press("f")
        .shows("1/1");
    lab.assert_installed_once();
}

#[test]
fn a_crashed_session_is_taken_over_without_a_terminal() {
    let lab = slow_lab();
    let mut first = lab.console_in_the_second_wave();
    signal(first.child.process_id().unwrap(), "KILL");
    first.ends();
    lab.write("r", lab.read("r") + r#"{"seq":9"#);
    lab.let_finish("gpu02");
    lab.let_finish("gpu03");
    lab.run("attach r --take-over").exits(4).says("this needs --yes");
    assert_eq!(lab.run("attach r --take-over --yes --json").exits(0).outcomes(), ["changed"; 3]);
    lab.run("audit verify r").exits(0);
    lab.run("attach r --take-over --yes").exits(4).says("it has ended");
    lab.assert_installed_once();
}
