//! The real binary against real sshd, sudo, apt, dnf and OpenSM. It needs root; `tests/run`
//! installs the rest.

mod air_gap;
mod broken_reads;
mod captures;
mod changes;
mod connect;
mod fabric;
mod google;
mod gpu_stack;
mod hang_up;
mod hardware;
mod harm;
mod healthy;
mod install;
mod launchers;
mod like_ssh;
mod lockout;
mod machines;
mod main_job;
mod matrix;
mod owners;
mod packaging;
mod sites;
mod soft_roce;
#[path = "../support/mod.rs"]
mod support;
mod systemd;
mod unattended;
mod watching;

use std::io::BufRead;
use std::process::{Child, Command, Stdio};

use support::{Home, PROJECT, Ran};

const KIT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/lab-kit");
/// A current OpenSSH and Ansible, where `.ci/install` could get them.
const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers");
const REPOSITORY: &str = "http://10.77.0.1:8080";

/// It ends when it is dropped, or when the tests do.
struct Lab {
    keeper: Child,
    home: Home,
}

impl std::ops::Deref for Lab {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl Lab {
    fn start(hosts: usize, flags: &str) -> Self {
        let mut home = Home::new();
        let mut line = String::new();
        let mut command = Command::new(format!("{PROJECT}/tests/lab/lab"));
        command
            .arg("serve")
            .arg(home.path("lab"))
            .arg(hosts.to_string())
            .args(flags.split_whitespace())
            .env("LAB_KIT", KIT);
        let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let hub = line.trim().strip_prefix("ready ").expect("the lab did not start");
        home.wrapper = ["nsenter", "-t", hub, "-n"].map(Into::into).into();
        home.flags = vec!["-F".into(), "lab/ssh_config".into()];
        home.write(
            "config/sharpdeck/config.toml",
            "am_stable_seconds = 1\nlock_seconds = 1\nsweep_seconds = 1\nrefresh_seconds = 1\n",
        );
        Self { keeper, home }
    }

    fn try_on(&self, host: &str, script: &str) -> Ran {
        let mut command = Command::new(format!("{PROJECT}/tests/lab/lab"));
        Ran::of(
            command
                .arg("on")
                .arg(self.path("lab"))
                .args([host, script])
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    /// Runs a script as root on a host, not through SSH.
    #[track_caller]
    fn on(&self, host: &str, script: &str) -> String {
        self.try_on(host, script).exits(0).out
    }

    /// Puts lines before the lab's own ssh_config, so that they win.
    fn configure(&self, lines: &str) {
        let original = Some(self.read("lab/original_config"))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| self.read("lab/ssh_config"));
        self.write("lab/original_config", &original);
        self.write(
            "lab/ssh_config",
            format!(
                "{}\nHost *\n{original}",
                lines.replace("HOME", &self.folder.path().display().to_string())
            ),
        );
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        drop(self.keeper.stdin.take());
        let _ = self.keeper.wait();
    }
}

/// Whether generated tests run in full, as `tests/run --every-case` asks.
fn is_every_case() -> bool {
    std::env::var_os("EVERY_CASE").is_some()
}

fn sample<T>(all: Vec<T>, size: usize, seed: u64) -> Vec<T> {
    if is_every_case() { all } else { fastrand::Rng::with_seed(seed).choose_multiple(all, size) }
}

/// The flags that name the lab's `apt` or `rpm` repository.
fn mirror(kind: &str) -> String {
    format!("--repo {REPOSITORY}/{kind} --repo-key {KIT}/repo/key.asc")
}
