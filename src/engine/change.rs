//! Applying a plan: a canary, then waves, each recorded before it is sent and verified before the next.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::join_all;

use super::{Engine, pause};
use crate::events::{Event, mask};
use crate::facts::{Pace, slurm, value};
use crate::inventory::NodeSet;
use crate::journal::pending::{Doubt, Pending};
use crate::plans::install::driver;
use crate::plans::job::{self, Job, Progress};
use crate::plans::{Ending, Op, Outcome, Plan, Reach, Work, drain};
use crate::remote::{Effect, Lane, Request};

/// A fix on more hosts than this tries one first. An install always does.
const WITHOUT_CANARY: usize = 8;
/// How long a host may be out of reach before its change is left in doubt.
const LOST_MILLIS: u64 = 90_000;

impl Engine {
    pub fn plan(&self, id: &str) -> Option<Rc<Plan>> {
        self.plans.borrow().get(id).cloned()
    }

    pub fn propose(&self, plan: Plan) -> Rc<Plan> {
        let plan = self.publish(plan);
        self.emit(Event::Proposed { plan: plan.id.clone() });
        plan
    }

    /// Asks Slurm about the hosts, and plans to drain them; with no reason, to lift their drain.
    pub async fn plan_drain(
        &self,
        hosts: &NodeSet,
        reason: Option<String>,
    ) -> Result<Plan, String> {
        let runner = drain::runner(&self.survey(), hosts)
            .ok_or("no host was reached to run scontrol on")?
            .name
            .clone();
        let request = slurm::request();
        let reply = self.ask(&runner, &request).await;
        self.record_fact(&runner, slurm::ID, &request, &reply);
        let known =
            reply.whole().and_then(slurm::nodes).map_err(|why| format!("on {runner}: {why}"))?;
        Ok(drain::plan(&runner, &known, hosts, reason))
    }

    /// Follows a job to its end. With `waits` false it takes one look.
    async fn follow(&self, host: &Arc<str>, change: &str, waits: bool) -> (Ending, String) {
        let (request, mut last_seen) = (job::follow(change), self.clock.elapsed());
        let ended = loop {
            match job::progress(&self.ask(host, &request).await) {
                Ok(Progress::Ended(ending, log)) => break (ending, log),
                Ok(Progress::Running { .. }) if !waits => {
                    break (
                        Ending::new(Outcome::Unknown, "running", "it is still running"),
                        String::new(),
                    );
                }
                Ok(Progress::Running { step, line }) => {
                    let line = mask::text(&line, &self.vault.typed()).into_owned();
                    self.live(|live| {
                        Arc::make_mut(&mut live.steps).insert(host.clone(), (step, line))
                    });
                    last_seen = self.clock.elapsed();
                }
                Err(reason) if !waits || self.clock.elapsed() > last_seen + LOST_MILLIS => {
                    break (
                        Ending::new(
                            Outcome::Unknown,
                            "lost",
                            format!("{reason}; the next start looks again"),
                        ),
                        String::new(),
                    );
                }
                Err(reason) => {
                    self.live(|live| {
                        Arc::make_mut(&mut live.steps)
                            .insert(host.clone(), ("waiting".into(), reason))
                    });
                    pause(1000).await;
                }
            }
        };
        self.live(|live| Arc::make_mut(&mut live.steps).remove(host));
        ended
    }

    async fn change_host(
        &self,
        index: usize,
        change: &str,
        plan: &Plan,
        work: &Work,
    ) -> (Ending, String) {
        let (host, without_log) = (self.name(index), |ending| (ending, String::new()));
        if plan.idle_only
            && let Some(reason) = self.busy(index).await
        {
            return without_log(Ending::new(Outcome::Skipped, "busy", reason));
        }
        if let [op @ Op::SwitchSm { .. }] = &work.ops[..] {
            let reply = self
                .ask(
                    host,
                    &Request {
                        lane: Lane::Cli,
                        ..Request::change("switch.change", op.commands().concat()).with(op)
                    },
                )
                .await;
            let ending = match reply.whole() {
                Ok(_)
                    if reply.merged().contains("% ")
                        || reply.merged().contains("cannot be executed") =>
                {
                    Ending::from_log(&reply.merged())
                }
                Ok(_) => Ending::plain(Outcome::Changed),
                Err(reason) => Ending::unknown(reason),
            };
            return (ending, reply.merged());
        }
        for request in work.ops.iter().filter_map(|op| job::upload(change, op)) {
            self.live(|live| {
                Arc::make_mut(&mut live.steps)
                    .insert(host.clone(), ("uploading".into(), String::new()))
            });
            if let Err(reason) = self.ask(host, &request).await.success() {
                return without_log(Ending::from_log(&format!("the upload failed: {reason}")));
            }
        }
        let owner = {
            let header = &self.state().header;
            format!("{}@{}", header.sudo_user.as_ref().unwrap_or(&header.user), header.machine)
        };
        let job = Job {
            change: change.into(),
            ops: work.ops.clone(),
            undoes: plan.undoes.clone(),
            owner,
            lock_seconds: self.settings.lock_seconds,
        };
        let reply = self.ask(host, &job.start()).await;
        match Job::refusal(&reply) {
            Some(ending) => without_log(ending),
            None => self.follow(host, change, true).await,
        }
    }

    /// Whether the packages are as the operations should have left them.
    fn packages_agree(&self, index: usize, work: &Work) -> bool {
        let moves = work
            .ops
            .iter()
            .filter_map(|op| {
                if let Op::Packages(transaction) = op { Some(&transaction.moves) } else { None }
            })
            .flatten();
        let survey = self.survey();
        let packages = value(&survey.hosts[index].facts.packages);
        let mut known = moves.filter(|each| crate::assets::get().is_in_a_recipe(&each.name));
        let without_epoch = |version: &String| version.rsplit(':').next().map(str::to_owned);
        let has_modules = value(&survey.hosts[index].facts.libraries)
            .is_some_and(|libraries| libraries.has_built_driver);
        (has_modules || !driver::builds_modules(work))
            && known.all(|each| {
                packages.is_some_and(|packages| {
                    packages.installed.get(&each.name).and_then(without_epoch)
                        == each.to.as_ref().and_then(without_epoch)
                })
            })
    }

    /// Whether a finding that the plan answers still names a host.
    fn still_stands(&self, plan: &Plan, host: &str) -> bool {
        self.judge();
        self.state()
            .findings
            .iter()
            .any(|finding| plan.findings.contains(&finding.id) && finding.hosts.contains(host))
    }

    /// Returns each host's ending.
    async fn wave(
        &self,
        change: &str,
        plan: &Plan,
        wave: &[(usize, &Work)],
        is_canary: bool,
    ) -> Vec<Ending> {
        let one = async |&(index, work): &(usize, &Work)| {
            let say = |ending: &Ending, log| {
                self.emit(Event::Result {
                    change: change.into(),
                    host: self.name(index).clone(),
                    ending: ending.clone(),
                    log,
                })
            };
            let (mut ending, log) = self.change_host(index, change, plan, work).await;
            say(&ending, log.clone());
            let is_there = self.read_host(index, Pace::Full).await;
            let is_mended = || {
                plan.reach == Reach::Fabric
                    || !is_canary
                    || !self.still_stands(plan, self.name(index))
            };
            if ending.outcome == Outcome::Changed
                && !(is_there && self.packages_agree(index, work) && is_mended())
            {
                ending = match is_there {
                    true => Ending::new(
                        Outcome::Failed,
                        "unverified",
                        "it ran, but the host does not read back as planned",
                    ),
                    false => Ending::new(
                        Outcome::Unknown,
                        "unverified",
                        "it ran, and then the host stopped answering",
                    ),
                };
                say(&ending, log);
            }
            ending
        };
        let endings = join_all(wave.iter().map(one)).await;
        self.emit(Event::Read {
            hosts: wave.iter().map(|(index, _)| self.name(*index).clone()).collect(),
            full: true,
        });
        endings
    }

    /// Notes and records that hosts are about to be changed, by a job on each of `runners`.
    fn intend(
        &self,
        change: &str,
        hosts: NodeSet,
        runners: &NodeSet,
        pending: Option<&mut Pending>,
    ) -> Result<(), String> {
        if let Some(pending) = pending {
            pending.set(pending.doubt.hosts.union(runners)).map_err(|error| error.to_string())?;
        }
        self.commit(Event::Intent { change: change.into(), hosts })
    }

    /// One job on another host does the work of all, and its result is filed under each of them.
    async fn delegate(
        &self,
        change: &str,
        plan: &Plan,
        runner: &str,
        mut pending: Option<Pending>,
    ) {
        let runners = NodeSet::one(runner);
        let (ending, log) = match (
            self.fleet.hosts.position(runner),
            self.intend(change, plan.hosts(), &runners, pending.as_mut()),
        ) {
            (Some(index), Ok(())) => {
                self.change_host(index, change, plan, &plan.groups[0].work).await
            }
            (_, Err(why)) => (Ending::new(Outcome::Skipped, "stopped", why), String::new()),
            (None, _) => (
                Ending::new(Outcome::Skipped, "not_targeted", format!("{runner} is not a target")),
                String::new(),
            ),
        };
        for host in plan.hosts().names().iter().cloned() {
            self.emit(Event::Result {
                change: change.into(),
                host,
                ending: ending.clone(),
                log: log.clone(),
            });
        }
        self.flush();
        if ending.cause.as_deref() != Some("lost") {
            let _ = pending.as_mut().map(|pending| pending.set(NodeSet::default()));
        }
    }

    async fn roll_out(&self, change: &str, plan: &Plan, mut pending: Option<Pending>) {
        let mut queue: VecDeque<_> = plan
            .groups
            .iter()
            .flat_map(|group| {
                self.indexes(&group.hosts).into_iter().map(|index| (index, &group.work))
            })
            .collect();
        let (mut needs_canary, mut failures) = (
            plan.reach == Reach::Fabric
                || queue.len()
                    > if plan.checks.is_empty() || plan.idle_only { 1 } else { WITHOUT_CANARY },
            0,
        );
        let stopped = loop {
            while self.state().live.is_paused {
                pause(100).await;
            }
            let Some(phase) = queue.front().map(|(_, work)| work.phase) else { return };
            if self.is_stopping.get() {
                break "the operator stopped the rollout".to_owned();
            }
            let size = queue
                .iter()
                .take(if needs_canary { 1 } else { self.settings.wave })
                .take_while(|(_, work)| work.phase == phase)
                .count();
            let hosts: NodeSet =
                queue.iter().take(size).map(|(index, _)| self.name(*index).clone()).collect();
            let doubted =
                pending.as_ref().map(|pending| pending.doubt.hosts.clone()).unwrap_or_default();
            if let Err(why) = self.intend(change, hosts.clone(), &hosts, pending.as_mut()) {
                break why;
            }
            let wave: Vec<_> = queue.drain(..size).collect();
            let endings = self.wave(change, plan, &wave, needs_canary).await;
            let lost = wave
                .iter()
                .zip(&endings)
                .filter(|(_, ending)| ending.cause.as_deref() == Some("lost"))
                .map(|((index, _), _)| self.name(*index).clone());
            self.flush();
            let _ = pending.as_mut().map(|pending| pending.set(doubted.union(&lost.collect())));
            let bad = endings
                .iter()
                .filter(|ending| matches!(ending.outcome, Outcome::Failed | Outcome::Unknown))
                .count();
            failures += bad;
            match queue.front() {
                _ if endings.iter().any(|ending| ending.cause.as_deref() == Some("stale")) => {
                    break "a host changed after the plan was made".into();
                }
                _ if needs_canary && bad > 0 => break "the canary failed".into(),
                Some((_, next)) if next.phase != phase && failures > 0 => {
                    break "an earlier part of the plan failed".into();
                }
                _ if failures > self.settings.failure_budget => {
                    break format!("more than {} hosts failed", self.settings.failure_budget);
                }
                _ => {
                    needs_canary &=
                        plan.reach == Reach::Fabric || endings[0].outcome == Outcome::Skipped
                }
            }
        };
        for (index, _) in queue {
            self.emit(Event::Result {
                change: change.into(),
                host: self.name(index).clone(),
                ending: Ending::new(Outcome::Skipped, "stopped", &stopped),
                log: String::new(),
            });
        }
    }

    /// Runs a plan that was shown and approved. Returns the change's id, or why it was refused.
    pub async fn apply(&self, plan: &Plan, how: &str) -> Result<String, String> {
        let what = format!("apply \"{}\"", plan.title);
        self.allow(Effect::Change, &what)?;
        let _activity = self
            .begin("changing")
            .ok_or_else(|| self.refuse(&what, "another change is running"))?;
        let change = {
            let state = self.state();
            format!("{}-{}", state.header.session, state.changes.len() + 1)
        };
        let record = self.journal.borrow().path.display().to_string();
        let doubt = Doubt {
            change: change.clone(),
            title: plan.title.clone(),
            record,
            hosts: NodeSet::default(),
        };
        // Without its note a crash is found only in the record, which is no reason to refuse.
        let pending = self.pending.as_ref().and_then(|folder| Pending::create(folder, doubt).ok());
        self.commit(Event::Approved {
            plan: plan.id.clone(),
            change: change.clone(),
            how: how.into(),
        })
        .map_err(|why| self.refuse(&what, &why))?;
        self.live(|live| live.is_paused = false);
        match plan.runner() {
            Some(runner) => self.delegate(&change, plan, runner, pending).await,
            None => self.roll_out(&change, plan, pending).await,
        }
        if plan.reach == Reach::Fabric {
            self.lead_with_subnet_manager(&change).await;
        }
        let changed = self
            .state()
            .changes
            .last()
            .map(|change| change.hosts_that(Outcome::Changed))
            .unwrap_or_default();
        let unmended =
            if changed.is_empty() { changed } else { self.recheck(plan, &changed).await };
        self.judge();
        self.emit(Event::Rechecked { change: change.clone(), unmended });
        self.flush();
        Ok(change)
    }

    /// Looks at the hosts that an earlier session left in doubt. With `waits`, it sees running changes to their end.
    pub async fn recover(&self, waits: bool) {
        for mut pending in self.pending.iter().flat_map(|folder| Pending::orphans(folder)) {
            let Doubt { change, title, record, hosts } = pending.doubt.clone();
            let ours = hosts.intersection(&self.fleet.hosts);
            if ours.is_empty() {
                continue;
            }
            self.notice(format!("an earlier session left \"{title}\" in doubt on {ours}; looking"));
            let _activity = self.begin("looking at an earlier change");
            let look = async |index: usize| {
                let host = self.name(index).clone();
                let waits = self.connect(index).await && waits;
                let (ending, _) = self.follow(&host, &change, waits).await;
                let is_settled = !matches!(ending.cause.as_deref(), Some("lost" | "running"));
                self.emit(Event::Recovered {
                    change: change.clone(),
                    record: record.clone(),
                    host: host.clone(),
                    ending,
                });
                is_settled.then_some(host)
            };
            let settled = join_all(self.indexes(&ours).into_iter().map(look))
                .await
                .into_iter()
                .flatten()
                .collect();
            let _ = pending.set(hosts.minus(&settled));
        }
    }
}
