//! A change on one host, as a detached job with its log and exit status in files, so that it
//! outlives the connection.

use serde::{Deserialize, Serialize};

use super::ending::Cause;
use super::ops::Op;
use super::{Ending, Outcome, Plan};
use crate::base::text;
use crate::base::text::quote;
use crate::facts::{Sections, TRUSTED};
use crate::remote::{Lane, Reply, Request};

pub const START: &str = "change.start";
pub const FOLLOW: &str = "change.follow";
pub const UPLOAD: &str = "change.upload";
const HOME: &str = "/var/lib/sharpdeck";
pub const FILES: &str = include_str!("shell/files.sh");
pub const PACKAGES: &str = include_str!("shell/packages.sh");

/// On a full disk no log or status can be written, so the disk is asked. One with under 128 KiB
/// or 128 inodes left counts as full.
const SAY_IF_FULL: &str = r#"{ df -Pk /etc /var/lib/sharpdeck; df -Pi /etc /var/lib/sharpdeck; } | awk '$4 ~ /^[0-9]+$/ && $2 > 0 && $4 < 128 { print "No space left on device"; exit }'"#;

/// Set aside at the start, so that a change that fills the disk can still say so.
const ROOM_FOR_LOG: &str = "16K";

/// What to do about a change that left no status.
const NEXT: &str = "undo its record, or repeat it to finish";

/// Exit statuses with a meaning of their own.
const TAKEN: i32 = 75;
const STALE: i32 = 76;
const NOTHING_TO_DO: i32 = 77;
const NOT_RESCUED: i32 = 78;
const CANNOT_RESTART: i32 = 79;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub change: String,
    pub ops: Vec<Op>,
    /// As in [`super::Work`].
    pub origins: Vec<usize>,
    pub undoes: Option<String>,
    /// Who to name to another operator who finds the host taken.
    pub owner: String,
    pub lock_seconds: u64,
}

/// The shell functions that some commands use, directly or not.
fn library(commands: &[String]) -> String {
    let uses = |words: &[&str]| {
        commands.iter().any(|command| words.iter().any(|word| command.contains(word)))
    };
    let packages = uses(&[
        "apt_",
        "dnf_",
        "dpkg",
        "unneeded",
        "key_",
        "unpack",
        "receive ",
        "download ",
        "expect_folder",
    ]);
    [FILES, if packages { PACKAGES } else { "" }, if uses(&["trusted "]) { TRUSTED } else { "" }]
        .concat()
}

impl Job {
    /// After a failure the files go back, and so do the services that were stopped for them. A
    /// source stays with the packages that came from it.
    fn rescue(&self) -> Vec<String> {
        let mut commands = Vec::new();
        for op in self.ops.iter().rev() {
            let condition =
                if matches!(op, Op::Source(_)) { "[ -e \"$D/lasting\" ] || " } else { "" };
            let restores = op
                .files()
                .into_iter()
                .map(|path| Op::Restore { change: self.change.clone(), path });
            commands.extend(
                restores
                    .flat_map(|op| op.commands())
                    .map(|command| format!("{condition}{command}")),
            );
        }
        for op in self.ops.iter().rev() {
            if let Op::Stop { service } = op {
                commands.extend(Op::Revive { service: service.clone() }.commands());
            }
        }
        commands
    }

    /// An undo leaves out what reverses an operation that never began.
    fn if_needed(&self, index: usize, command: &str) -> String {
        match self.origins.get(index) {
            Some(origin @ 1..) => format!("if had_begun {origin}; then {command}\nfi"),
            _ => command.into(),
        }
    }

    fn guards(&self) -> String {
        let mut first = String::new();
        let mut rest = String::new();
        // A service that this very job registers cannot be looked for beforehand.
        let registers = self.ops.iter().any(|op| matches!(op, Op::RegisterAm { on: true, .. }));
        for (index, op) in self.ops.iter().enumerate() {
            let lines = op.guards().into_iter().map(|guard| self.if_needed(index, &guard) + "\n");
            match op {
                Op::ExpectChange { .. } => first.extend(lines),
                Op::Revive { .. } if registers => {}
                _ => rest.extend(lines),
            }
        }
        let standing = self.undoes.as_ref().map(|change| {
            format!("UNDONE=\"$D\"/../{}; expect_standing \"$UNDONE\"\n", quote(change))
        });
        first + &standing.unwrap_or_default() + &rest
    }

    /// That an operation has begun is on disk before it does anything.
    fn steps(&self) -> String {
        let count = self.ops.iter().flat_map(Op::commands).count();
        let mut script = String::new();
        let mut step = 0;
        for (index, op) in self.ops.iter().enumerate() {
            // Packages and tarballs tell for themselves whether they did anything.
            let is_marked = op.outlasts_a_failure() && !op.impact().needs_idle;
            let mark = if is_marked { "mark lasting\n" } else { "" };
            for command in op.commands() {
                step += 1;
                script += &format!(
                    "begin {} {step}/{count} && {{ {}\n}} || rescue\n{mark}",
                    index + 1,
                    self.if_needed(index, &command)
                );
            }
        }
        script
    }

    fn script(&self) -> String {
        let commands: Vec<_> = self.ops.iter().flat_map(Op::commands).collect();
        let rescue: String = self
            .rescue()
            .iter()
            .map(|command| format!("{{ {command}\n}} || status={NOT_RESCUED}\n"))
            .collect();
        // The rescue must run even where its log cannot be made.
        let mut script = format!(
            "{}umask 022; LOCK_SECONDS={}\nrescue() {{\n{SAY_IF_FULL}\nlog=$D/rescue.log; true >\"$log\" || \
             log=/dev/null\n{{ status=1\n{rescue}}} >\"$log\" 2>&1\nexit $status\n}}\n",
            library(&commands),
            self.lock_seconds
        );
        script += &format!("tidy; prune\n{}{}", self.guards(), self.steps());
        if self.undoes.is_some() {
            // An undo cannot be undone, so its own folder is spent too.
            script += "sync -f /etc; mark undone; D=$UNDONE mark undone\n";
        }
        script
    }

    /// Starting twice is harmless: a job whose folder exists is not started again. Under systemd it
    /// gets a scope of its own, as a logout may kill all that is left in the login's.
    pub fn start(&self) -> Request {
        let script = format!(
            r#"umask 077; mkdir -p {HOME}/changes && cd {HOME} || exit; export D={HOME}/changes/{change}
[ -d "$D" ] && exit; sent=/var/tmp/sharpdeck-{change}
exec 9>>lock; flock -n 9 || {{ cat owner; rm -rf "$sent"; exit {TAKEN}; }}
printf '%s\n' {owner} >owner && mkdir "$D" && true >"$D/began-0" && printf %s {script} >"$D/run" || {{ rm -rf "$D" "$sent"; {SAY_IF_FULL}; exit 1; }}
scope='systemd-run --quiet --collect --scope'; {{ [ -d /run/systemd/system ] && $scope true; }} >/dev/null 2>&1 || scope=
for file in log exit.new; do true >"$D/$file"; fallocate -n -l {ROOM_FOR_LOG} "$D/$file" 2>/dev/null; done
sync "$D/run" "$D" changes; cd /
$scope setsid sh -c 'sh "$D/run" 9>&-; status=$?; rm -rf "/var/tmp/sharpdeck-${{D##*/}}"; cd "$D" && rm -rf ./*.deb ./*.rpm ./*.tbz ./*.tar* ./*.tgz gpg; echo $status >>exit.new; sync exit.new log; exec 9>&-; mv exit.new exit; sync .' >>"$D/log" 2>&1 </dev/null &"#,
            change = quote(&self.change),
            owner = quote(&format!("{}, change {}", self.owner, self.change)),
            script = quote(&self.script()),
        );
        Request::change(START, script + "\n").with(self).by_root()
    }

    /// None if it started, or may have.
    pub fn refusal(reply: &Reply) -> Option<Ending> {
        match (&reply.outcome, reply.exit()) {
            (_, Some(TAKEN)) => Some(Ending::new(
                Outcome::Failed,
                "taken",
                format!("the host is being changed by {}", text::last_line(&reply.stdout)),
            )),
            (_, Some(1..)) => Some(Ending::from_log(&reply.merged())),
            (crate::remote::Outcome::NotRun(reason), _) => {
                Some(Ending::new(Outcome::Failed, "not_root", reason))
            }
            _ => None,
        }
    }
}

/// Sends a file as the login user, to a folder that no other user can have prepared.
pub fn upload(change: &str, op: &Op) -> Option<Request> {
    let Op::Upload { local, name, size, .. } = op else { return None };
    let folder = quote(&format!("/var/tmp/sharpdeck-{change}"));
    let name = quote(name);
    let script = format!(
        "head -c {size} | {{ (mkdir -m 700 {folder} 2>/dev/null; [ -O {folder} ] && [ ! -L \
         {folder} ] && cat >{folder}/{name}) || {{ cat >/dev/null; rm -rf {folder}; exit 1; }}; \
         }}"
    );
    Some(Request {
        lane: Lane::Upload(local.clone()),
        ..Request::change(UPLOAD, script).within(600)
    })
}

/// Waits up to a second for the job to end, and reports on it. A job frees the host before it gives
/// its status the final name, which on a busy host is waited for too.
pub fn follow(change: &str) -> Request {
    let script = r#"
        cd "$D" 2>/dev/null || { echo state=absent; echo '@@ end'; exit; }
        n=0; while [ ! -e exit ] && [ $((n += 1)) -le 10 ]; do sleep 0.1; done
        if grep -qs "${D##*/}\$" ../../owner && ! flock -n ../../lock true; then echo state=running
        else n=0; while [ -s exit.new ] && [ $((n += 1)) -le 100 ]; do sleep 0.1; done; fi
        echo "exit=$(cat exit 2>/dev/null)"; echo "step=$(cat step 2>/dev/null)"
        [ ! -e exit ] || sync .
        echo "disk=$(full)"
    echo '@@ log'; tail -c 16000 log; echo; echo '@@ rescue'; tail -c 2000 rescue.log 2>/dev/null; echo; echo '@@ end'"#;
    Request::read(
        FOLLOW,
        format!("full() {{ {SAY_IF_FULL}; }}; D={HOME}/changes/{}{script}\n", quote(change)),
    )
    .with(change)
    .by_root()
}

pub enum Progress {
    Running { step: String, line: String },
    Ended(Ending, String),
}

pub fn progress(reply: &Reply) -> Result<Progress, String> {
    let sections = Sections::complete(reply.whole()?)?;
    let raw = sections.section("log").unwrap_or_default();
    let is_status = |line: &&str| line.starts_with("pmstatus:") || line.starts_with("dlstatus:");
    let rescue = sections.section("rescue").unwrap_or_default().trim();
    let mut log: String =
        raw.lines().filter(|line| !is_status(line)).map(|line| format!("{line}\n")).collect();
    let is_full = sections.value("disk").is_some();
    let ending = match (
        sections.value("exit").and_then(|status| status.parse().ok()),
        sections.value("state"),
    ) {
        (Some(0), _) => Ending::plain(Outcome::Changed),
        (Some(NOTHING_TO_DO), _) => Ending::plain(Outcome::Unchanged),
        (Some(STALE), _) => Ending::new(Outcome::Failed, Cause::Stale, text::last_line(&log)),
        (Some(CANNOT_RESTART), _) => {
            Ending::new(Outcome::Failed, "cannot_restart", text::last_line(&log))
        }
        (Some(NOT_RESCUED), _) => {
            let detail = format!(
                "{}; putting things back failed too: {}",
                text::last_line(&log),
                text::last_line(rescue)
            );
            Ending::new(Outcome::Failed, Cause::NotRescued, detail)
        }
        (Some(_), _) if is_full => Ending::from_log("No space left on device"),
        (Some(_), _) => Ending::from_log(&log),
        (None, Some("absent")) => {
            Ending::new(Outcome::Skipped, Cause::NotStarted, "the change never started")
        }
        (None, Some(_)) => {
            let percent = raw
                .lines()
                .rfind(is_status)
                .and_then(|line| line.split(':').nth(2)?.parse::<f32>().ok());
            let step = format!(
                "step {}{}",
                sections.value("step").unwrap_or("1"),
                percent.map_or(String::new(), |percent| format!(" {percent:.0}%"))
            );
            return Ok(Progress::Running { step, line: text::last_line(&log) });
        }
        (None, None) if is_full => Ending::new(
            Outcome::Unknown,
            "no_space",
            format!(
                "the disk is full, so the change left no status; free some of /var, then {NEXT}"
            ),
        ),
        (None, None) => {
            let step = sections.value("step").filter(|step| step.contains('/'));
            let place =
                step.map_or("before its first step".into(), |step| format!("in step {step}"));
            Ending::new(
                Outcome::Unknown,
                "died",
                format!("the change died {place}, as in a reboot; {NEXT}"),
            )
        }
    };
    if !rescue.is_empty() {
        log += &format!("While putting things back:\n{rescue}\n");
    }
    Ok(Progress::Ended(ending, log))
}

/// The plan as a script to run by hand or in an image build. It has no guards, so it can be run
/// twice.
pub fn emit(plan: &Plan, lock_seconds: u64) -> String {
    let commands: Vec<_> = plan.groups.iter().flat_map(|group| group.commands.clone()).collect();
    let comment = |line: &str| format!("# {}\n", line.replace('\n', " "));
    let mut script = format!("#!/bin/sh\n{}", comment(&plan.title));
    script.extend(plan.notes.iter().map(|note| comment(note)));
    script += &format!(
        "{}LOCK_SECONDS={lock_seconds} D={HOME}/changes/{}; mkdir -p \"$D\" && chmod 700 \"$D\" \
         || exit; umask 022\n",
        library(&commands),
        plan.id
    );
    let is_single = plan.groups.len() == 1;
    if !is_single {
        script += "\ncase ${1:-$(uname -n | cut -d. -f1)} in\n";
    }
    for group in &plan.groups {
        let body = group.work.ops.iter().flat_map(|op| match op {
            Op::Upload { local, name, sha256, .. } => vec![format!(
                "cp -- {} \"$D\"/{name} && expect_sum \"$D\"/{name} {sha256}",
                quote(&local.to_string_lossy()),
                name = quote(name)
            )],
            Op::SwitchSm { .. } => op
                .commands()
                .iter()
                .map(|command| format!("echo On the switch: {}", quote(command)))
                .collect(),
            _ => op.commands(),
        });
        let body: String = body.map(|command| format!("{{ {command}\n}} || exit\n")).collect();
        let names = group.hosts.iter().map(quote).collect::<Vec<_>>().join("|");
        script += &if is_single {
            format!("\n{}{body}", comment(&format!("For {}", group.hosts)))
        } else {
            format!("{names})\n{body};;\n")
        };
    }
    if !is_single {
        for (hosts, _) in
            plan.left.iter().filter(|(_, ending)| ending.outcome == Outcome::Unchanged)
        {
            script += &format!("{}) ;;\n", hosts.iter().map(quote).collect::<Vec<_>>().join("|"));
        }
        script += "*) echo 'This script has no part for this host. Give its name in the plan as \
                 the argument.' >&2; exit 1 ;;\nesac\n";
    }
    script
}
