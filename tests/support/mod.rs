//! Running the real binary: in a home of its own, through pipes or on a pseudo-terminal.
#![allow(dead_code, reason = "each test program uses its own part of this")]

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sharpdeck");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const PATIENCE: Duration = Duration::from_secs(90);

pub fn eventually(what: impl Fn() -> String, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {}", what());
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn signal(pid: u32, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success()
    );
}

/// Compares a page of the manual with what the code says; `UPDATE_DOCS=1` rewrites it.
pub fn assert_current(page: &str, text: &str) {
    let path = Path::new(PROJECT).join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == text,
        "{page} is out of date: run the tests with UPDATE_DOCS=1"
    );
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code(),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.out, self.err))
    }

    /// Each host's outcome and cause, as `changed` or `failed locked`.
    #[track_caller]
    pub fn outcomes(&self) -> Vec<String> {
        let words = |host: &Value| {
            format!(
                "{} {}",
                host["outcome"].as_str().unwrap(),
                host["cause"].as_str().unwrap_or_default()
            )
            .trim()
            .to_owned()
        };
        self.json()["hosts"].as_array().unwrap().iter().map(words).collect()
    }

    /// The findings with one of some statuses, without any name.
    pub fn shape(&self, statuses: &str) -> Vec<String> {
        let json = self.json();
        let all = json["findings"].as_array().unwrap().iter();
        let wanted = all.filter(|finding| statuses.contains(finding["status"].as_str().unwrap()));
        let nameless = wanted.map(|each| {
            let subjects = each["subjects"].as_array().unwrap().len();
            format!("{} {} {} on {subjects}", each["check"], each["status"], each["code"])
        });
        let mut shape: Vec<_> = nameless.collect();
        shape.sort();
        shape
    }

    /// Those with one of some statuses, as `check hosts: summary`.
    #[track_caller]
    pub fn findings(&self, statuses: &str) -> Vec<String> {
        let json = self.json();
        let wanted = json["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| statuses.contains(finding["status"].as_str().unwrap()));
        wanted
            .map(|finding| {
                format!(
                    "{} {}: {}",
                    finding["check"].as_str().unwrap(),
                    finding["hosts"].as_str().unwrap(),
                    finding["summary"].as_str().unwrap()
                )
            })
            .collect()
    }
}

pub struct Home {
    pub folder: tempfile::TempDir,
    /// What each command is run through, and the flags that it always gets.
    pub wrapper: Vec<String>,
    pub flags: Vec<String>,
}

impl Home {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), wrapper: Vec::new(), flags: Vec::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap())
            .and_then(|()| std::fs::write(self.path(name), text))
            .unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The whole lines of a record.
    pub fn events(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn environment(&self) -> Vec<(&'static str, String)> {
        let own = |name: &str| self.path(name).display().to_string();
        let tools = Path::new(BINARY).parent().unwrap().display();
        let path = format!("{tools}:{}:/usr/sbin", std::env::var("PATH").unwrap());
        vec![
            ("HOME", own("")),
            ("XDG_CONFIG_HOME", own("config")),
            ("XDG_STATE_HOME", own("state")),
            ("PATH", path),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
        ]
    }

    fn words(&self, line: &str) -> Vec<String> {
        [self.wrapper.clone(), vec![BINARY.into()], self.flags.clone(), shlex::split(line).unwrap()]
            .concat()
    }

    fn spawn(&self, words: &[String]) -> Child {
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .envs(self.environment())
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn start(&self, line: &str) -> Child {
        self.spawn(&self.words(line))
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.start(line))
    }

    /// A shell script, with sharpdeck on its path.
    pub fn sh(&self, script: &str) -> Ran {
        Ran::of(self.spawn(
            &[self.wrapper.clone(), vec!["sh".into(), "-ec".into(), script.into()]].concat(),
        ))
    }

    pub fn open(&self, line: &str, width: u16, height: u16) -> Screen {
        let pair = portable_pty::native_pty_system()
            .openpty(portable_pty::PtySize { rows: height, cols: width, ..Default::default() })
            .unwrap();
        let mut command = portable_pty::CommandBuilder::from_argv(
            self.words(line).into_iter().map(Into::into).collect(),
        );
        command.env_clear();
        command.cwd(self.folder.path());
        self.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let mut output = pair.master.try_clone_reader().unwrap();
        let seen = Arc::new(Mutex::new((
            vt100::Parser::new(height.try_into().unwrap(), width.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let shared = seen.clone();
        std::thread::spawn(move || {
            let mut block = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut block) {
                let mut seen = shared.lock().unwrap();
                seen.0.process(&block[..count]);
                seen.1.extend(&block[..count]);
            }
        });
        Screen { input: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }
}

pub struct Screen {
    pub child: Box<dyn portable_pty::Child + Send + Sync>,
    pub master: Box<dyn portable_pty::MasterPty + Send>,
    input: Box<dyn Write + Send>,
    /// The screen, and every byte that made it.
    pub seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Screen {
    pub fn text(&self) -> String {
        let seen = self.seen.lock().unwrap();
        seen.0.screen().rows(0, u16::MAX).map(|row| row + "\n").collect()
    }

    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    pub fn shows(&mut self, text: &str) -> &mut Self {
        eventually(|| format!("`{text}` on:\n{}", self.text()), || self.text().contains(text));
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Longer than a plan must be on screen before a key can apply it.
    pub fn read_the_plan(&mut self) -> &mut Self {
        std::thread::sleep(Duration::from_millis(1300));
        self
    }

    /// As the kernel does when the line drops. It needs root.
    pub fn hang_up(&mut self) {
        let script = "import fcntl, os, sys; TIOCVHANGUP = 0x5437\n\
            fcntl.ioctl(os.open(sys.argv[1], os.O_RDWR | os.O_NOCTTY), TIOCVHANGUP)";
        let terminal = self.master.tty_name().unwrap();
        assert!(
            Command::new("python3").args(["-c", script]).arg(terminal).status().unwrap().success()
        );
    }

    pub fn is_taken(&self) -> bool {
        self.seen.lock().unwrap().0.screen().alternate_screen()
    }

    pub fn ends(&mut self) -> u32 {
        let mut status = None;
        let last = self.text();
        eventually(
            || format!("the end of:\n{last}"),
            || (status = self.child.try_wait().unwrap(), status.is_some()).1,
        );
        status.unwrap().exit_code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
