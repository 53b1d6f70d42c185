//! At each step of each change: a killed job, a full disk, a lost connection and a logout.

use super::bench::{Bench, Rig, Run, Snapshot, ensure, same};
use super::catalogue::Change;
use super::{for_each_change, sample};
use crate::Lab;

const KILL: &str = "kill -KILL 0";
const FILL: &str = "mount -o remount,size=$(df -k --output=used / | tail -n 1 | tr -d ' ')k /";
const FREE: &str = "mount -o remount,size=256m /";
/// These two wait for the operator to be logged in again, so that each cut takes something away.
const DISCONNECT: &str = "timeout 20 sh -c 'until pkill -KILL -P $(cat /run/sshd.pid) -f root@notty; do sleep 0.1; done'";
const LOG_OUT: &str =
    "timeout 20 sh -c 'until loginctl terminate-user ops 2>&-; do sleep 0.1; done'";

#[derive(Clone, Copy, Debug)]
pub enum Recovery {
    Undo,
    Finish,
}

/// The change when nothing cuts it.
pub struct Whole {
    pub before: Snapshot,
    after: Snapshot,
    exit: Option<i32>,
    /// Each with its number, as `cut-point` noted it.
    pub places: Vec<(usize, String)>,
}

fn without_live(snapshot: &Snapshot) -> Snapshot {
    snapshot.iter().filter(|line| !line.starts_with("live ")).cloned().collect()
}

impl<R: Rig> Bench<'_, R> {
    fn go_back(&self, records: &[&str], before: &Snapshot) -> Result<(), String> {
        if self.change.can_undo {
            return self.undo(records, before);
        }
        self.plant();
        Ok(())
    }

    pub fn whole(&self) -> Result<Whole, String> {
        let before = self.snapshot();
        self.arm("none", "");
        let run = self.run(&self.change.command);
        ensure(self.ending(&run) == "changed", "it fails uncut", &run.ran)?;
        let places = (1..).zip(self.disarm()).collect();
        let after = self.snapshot();
        ensure(after != before, "it changes nothing", &run.ran)?;
        self.go_back(&[&run.record], &before)?;
        Ok(Whole { before, after, exit: run.ran.code, places })
    }

    /// The next run must tell of a job that left no status. Its advice on dpkg is followed.
    pub fn recover(
        &self,
        whole: &Whole,
        record: &str,
        is_in_doubt: bool,
        recovery: Recovery,
    ) -> Result<(), String> {
        let Run { ran, .. } = self.run("verify --only package.state --fix");
        ensure(ran.code == Some(0), "dpkg's state is not mended", &ran)?;
        ensure(
            !is_in_doubt || ran.err.contains("of an earlier session: "),
            "the next run is silent",
            &ran,
        )?;
        if self.change.can_undo && matches!(recovery, Recovery::Undo) {
            return self.undo(&[record], &whole.before);
        }
        let finish = self.run(&self.change.finish);
        ensure(finish.ran.code == whole.exit, "it cannot be finished", &finish.ran)?;
        same(
            "the finished host",
            &without_live(&self.snapshot()),
            &without_live(&whole.after),
            &finish.ran,
        )?;
        self.go_back(&[record, &finish.record], &whole.before)
    }
}

impl Bench<'_, Lab> {
    fn cut(
        &self,
        whole: &Whole,
        at: usize,
        action: &str,
        recovery: Recovery,
    ) -> Result<(), String> {
        self.arm(&at.to_string(), action);
        let run = self.run(&self.change.command);
        self.on(FREE);
        ensure(self.disarm().len() >= at, "the place was not reached", &run.ran)?;
        let ending = self.ending(&run);
        let truthful: &[_] = match action {
            KILL => &["unknown died"],
            _ => &["changed", "failed no_space", "unknown no_space", "failed not_rescued"],
        };
        ensure(truthful.contains(&ending.as_str()), &format!("it ended as {ending}"), &run.ran)?;
        if ending == "changed" {
            same("the changed host", &self.snapshot(), &whole.after, &run.ran)?;
        } else {
            ensure(run.ran.code != Some(0), "it passed", &run.ran)?;
        }
        self.recover(whole, &run.record, ending.starts_with("unknown"), recovery)
    }

    /// The job goes on without its operator, so one run is cut at every step. Returns how often.
    fn outlive(&self, whole: &Whole, action: &str, login: &str) -> Result<usize, String> {
        self.arm("step", &format!("{action} && echo >>/run/cut/made"));
        self.rig.configure(&format!("Host {}\nUser {login}", self.change.host));
        let run = self.run(&self.change.command);
        let steps = self.disarm().iter().filter(|place| place.starts_with("step")).count();
        ensure(
            self.on("cat /run/cut/made; true").len() == steps,
            "not every step was cut",
            &run.ran,
        )?;
        ensure(self.ending(&run) == "changed", "it did not go on", &run.ran)?;
        same("the changed host", &self.snapshot(), &whole.after, &run.ran)?;
        self.go_back(&[&run.record], &whole.before)?;
        Ok(steps)
    }
}

fn cut_everywhere(change: &Change) -> Result<usize, String> {
    let bench = Bench::in_lab(change);
    bench.on("start-logind");
    let whole = bench.whole()?;
    let mut cuts = Vec::new();
    for (at, place) in &whole.places {
        let is_step = place.starts_with("step");
        let [one, other] = match at % 2 {
            0 => [Recovery::Undo, Recovery::Finish],
            _ => [Recovery::Finish, Recovery::Undo],
        };
        if is_step || change.is_cut_inside {
            cuts.push((*at, place, KILL, one));
        }
        if is_step {
            cuts.push((*at, place, FILL, other));
        }
    }
    let cuts = sample(cuts, 2, change.name.len() as u64);
    for (at, place, action, recovery) in &cuts {
        bench
            .cut(&whole, *at, action, *recovery)
            .map_err(|why| format!("at {at}, {place}: {action}; {recovery:?}: {why}"))?;
    }
    let lost =
        bench.outlive(&whole, DISCONNECT, "root").map_err(|why| format!("disconnected: {why}"))?;
    let left = bench.outlive(&whole, LOG_OUT, "ops").map_err(|why| format!("logged out: {why}"))?;
    Ok(cuts.len() + lost + left)
}

#[test]
fn a_cut_change_is_told_of_and_is_undone_or_finished() {
    for_each_change(3, 1, cut_everywhere);
}
