//! Virtual machines, for what needs a kernel of its own: power cuts, reboots and RDMA.

use std::process::{Command, Stdio};

use crate::support::{Home, PROJECT, Ran};

/// The hosts vm1 and so on, which share a wire if there are two. They end when it is dropped.
pub struct Machines {
    pub home: Home,
    count: usize,
}

impl Machines {
    pub fn start(count: usize) -> Self {
        let mut machines = Self { home: Home::new(), count };
        machines.home.flags = vec!["-F".into(), "ssh_config".into()];
        std::thread::scope(|scope| {
            for number in 1..=count {
                let machines = &machines;
                scope.spawn(move || machines.control(number, &["up"]).exits(0));
            }
        });
        machines.home.sh("cat vm?/ssh_config >ssh_config").exits(0);
        machines
    }

    pub fn control(&self, number: usize, words: &[&str]) -> Ran {
        let folder = |number| self.home.path(&format!("vm{number}"));
        let mut command = Command::new(format!("{PROJECT}/tests/lab/vm"));
        command.arg(words[0]).arg(folder(number)).args(&words[1..]);
        command.env("VM_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/vm-cache"));
        command.env("VM_NUMBER", number.to_string());
        if self.count == 2 {
            command.env("VM_PEER", folder(3 - number));
        }
        Ran::of(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub fn on(&self, number: usize, script: &str) -> String {
        self.control(number, &["on", script]).exits(0).out
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        (1..=self.count).for_each(|number| _ = self.control(number, &["cut"]));
    }
}
