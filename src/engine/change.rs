//! Applying a plan: a canary, then waves, each recorded before it is sent and verified before the next.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::join_all;

use super::{Engine, pause};
use crate::checks::Status;
use crate::events::{Event, mask};
use crate::facts::{Pace, value};
use crate::inventory::NodeSet;
use crate::journal::pending::{Doubt, Pending};
use crate::plans::job::{self, Job, Progress};
use crate::plans::{Ending, Op, Outcome, Plan, Reach, Work};
use crate::remote::{Effect, Lane, Request};

/// A fix on more hosts than this tries one first. An install always does.
const WITHOUT_CANARY: usize = 8;
/// How long a host may be out of reach before its change is left in doubt.
const LOST_MILLIS: u64 = 90_000;
/// How long the fabric may take to show that a fix worked.
const FABRIC_MILLIS: u64 = 45_000;

impl Engine {
    pub fn plan(&self, id: &str) -> Option<Rc<Plan>> {
        self.plans.borrow().get(id).cloned()
    }

    pub fn propose(&self, plan: Plan) -> Rc<Plan> {
        let plan = self.publish(plan);
        self.emit(Event::Proposed { plan: plan.id.clone() });
        plan
    }

    /// Follows a job to its end. With `waits` false it takes one look.
    async fn follow(&self, host: &Arc<str>, change: &str, waits: bool) -> (Ending, String) {
        let (request, mut last_seen) = (job::follow(change), self.clock.elapsed());
        let ended = loop {
            match job::progress(&self.ask(host, &request).await) {
                Ok(Progress::Ended(ending, log)) => break (ending, log),
                Ok(Progress::Running { .. }) if !waits => {
                    break (Ending::new(Outcome::Unknown, "running", "it is still running"), String::new());
                }
                Ok(Progress::Running { step, line }) => {
                    let line = mask::text(&line, &self.vault.typed()).into_owned();
                    self.live(|live| Arc::make_mut(&mut live.steps).insert(host.clone(), (step, line)));
                    last_seen = self.clock.elapsed();
                }
                Err(reason) if !waits || self.clock.elapsed() > last_seen + LOST_MILLIS => {
                    break (
                        Ending::new(Outcome::Unknown, "lost", format!("{reason}; the next start looks again")),
                        String::new(),
                    );
                }
                Err(reason) => {
                    self.live(|live| Arc::make_mut(&mut live.steps).insert(host.clone(), ("waiting".into(), reason)));
                    pause(1000).await;
                }
            }
        };
        self.live(|live| Arc::make_mut(&mut live.steps).remove(host));
        ended
    }

    async fn change_host(&self, index: usize, change: &str, plan: &Plan, work: &Work) -> (Ending, String) {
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
                        ..Request::new("switch.change", op.commands().concat()).with(op).having(Effect::Change)
                    },
                )
                .await;
            let ending = match reply.whole() {
                Ok(_) if reply.merged().contains("% ") || reply.merged().contains("cannot be executed") => {
                    Ending::from_log(&reply.merged())
                }
                Ok(_) => Ending::plain(Outcome::Changed),
                Err(reason) => Ending::unknown(reason),
            };
            return (ending, reply.merged());
        }
        for request in work.ops.iter().filter_map(|op| job::upload(change, op)) {
            self.live(|live| Arc::make_mut(&mut live.steps).insert(host.clone(), ("uploading".into(), String::new())));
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
            .filter_map(|op| if let Op::Packages(transaction) = op { Some(&transaction.moves) } else { None })
            .flatten();
        let survey = self.survey();
        let packages = value(&survey.hosts[index].facts.packages);
        let mut known = moves.filter(|each| crate::assets::get().is_in_a_recipe(&each.name));
        let without_epoch = |version: &String| version.rsplit(':').next().map(str::to_owned);
        known.all(|each| {
            packages.is_some_and(|packages| {
                packages.installed.get(&each.name).and_then(without_epoch) == each.to.as_ref().and_then(without_epoch)
            })
        })
    }

    /// The hosts among `hosts` on which one of the plan's checks does not pass. A fix of a shared cause is judged by all hosts.
    fn unmended(&self, plan: &Plan, hosts: &NodeSet) -> NodeSet {
        self.judge();
        let state = self.state();
        let is_shared = plan.reach == Reach::Fabric || plan.checks.iter().any(|check| check == "sharp.am_reach");
        let unmended = |check: &String| {
            let findings =
                state.findings.iter().filter(|finding| finding.check == *check && finding.status != Status::Skip);
            let (bad, good): (Vec<_>, Vec<_>) =
                findings.partition(|finding| finding.status > Status::Warn || plan.findings.contains(&finding.id));
            let [bad, good] = [bad, good].map(|findings| {
                findings.iter().flat_map(|finding| finding.hosts.names()).cloned().collect::<NodeSet>()
            });
            hosts.filter(|host| {
                if is_shared { !bad.is_empty() || good.is_empty() } else { bad.contains(host) || !good.contains(host) }
            })
        };
        plan.checks.iter().map(unmended).fold(NodeSet::default(), |all, hosts| all.union(&hosts))
    }

    /// Whether a finding that the plan answers still names a host.
    fn still_stands(&self, plan: &Plan, host: &str) -> bool {
        self.judge();
        self.state().findings.iter().any(|finding| plan.findings.contains(&finding.id) && finding.hosts.contains(host))
    }

    /// Returns each host's ending.
    async fn wave(&self, change: &str, plan: &Plan, wave: &[(usize, &Work)], is_canary: bool) -> Vec<Ending> {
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
            let is_mended = || plan.reach == Reach::Fabric || !is_canary || !self.still_stands(plan, self.name(index));
            if ending.outcome == Outcome::Changed && !(is_there && self.packages_agree(index, work) && is_mended()) {
                ending = match is_there {
                    true => {
                        Ending::new(Outcome::Failed, "unverified", "it ran, but the host does not read back as planned")
                    }
                    false => Ending::new(Outcome::Unknown, "unverified", "it ran, and then the host stopped answering"),
                };
                say(&ending, log);
            }
            ending
        };
        let endings = join_all(wave.iter().map(one)).await;
        self.emit(Event::Read { hosts: wave.iter().map(|(index, _)| self.name(*index).clone()).collect(), full: true });
        endings
    }

    async fn roll_out(&self, change: &str, plan: &Plan, mut pending: Option<Pending>) {
        let mut queue: VecDeque<_> = plan
            .groups
            .iter()
            .flat_map(|group| self.indexes(&group.hosts).into_iter().map(|index| (index, &group.work)))
            .collect();
        let (mut needs_canary, mut failures) = (
            plan.reach == Reach::Fabric
                || queue.len() > if plan.checks.is_empty() || plan.idle_only { 1 } else { WITHOUT_CANARY },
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
            let hosts: NodeSet = queue.iter().take(size).map(|(index, _)| self.name(*index).clone()).collect();
            let doubted = pending.as_ref().map(|pending| pending.doubt.hosts.clone()).unwrap_or_default();
            let noted = pending
                .as_mut()
                .map_or(Ok(()), |pending| pending.set(doubted.union(&hosts)))
                .map_err(|error| error.to_string());
            if let Err(why) = noted.and_then(|()| self.commit(Event::Intent { change: change.into(), hosts })) {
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
            let bad =
                endings.iter().filter(|ending| matches!(ending.outcome, Outcome::Failed | Outcome::Unknown)).count();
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
                _ => needs_canary &= plan.reach == Reach::Fabric || endings[0].outcome == Outcome::Skipped,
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

    /// Reads again what the change may have moved, until its checks pass or the fabric has had its time.
    async fn recheck(&self, plan: &Plan, changed: &NodeSet) -> NodeSet {
        let _activity = self.begin("re-checking");
        let everyone = &self.fleet.hosts;
        if plan.reach == Reach::Host {
            self.forget_tests(
                &if plan.idle_only { changed.clone() } else { NodeSet::default() },
                "its packages changed",
            );
            let on_manager = self.indexes(changed).iter().any(|index| self.managers().contains(index));
            self.try_ports(if on_manager { everyone } else { changed }, true).await;
            return self.unmended(plan, changed);
        }
        self.forget_tests(everyone, "the fabric's managers changed");
        let (managers, deadline): (NodeSet, _) = (
            self.managers().into_iter().map(|index| self.name(index).clone()).collect(),
            self.clock.elapsed() + FABRIC_MILLIS,
        );
        loop {
            self.read(&managers, Pace::Full, true).await;
            self.settle().await;
            let unmended = self.unmended(plan, changed);
            let has_ended = plan.checks.iter().all(|check| check == "sharp.am_running");
            let is_routed = || {
                self.state()
                    .findings
                    .iter()
                    .all(|finding| finding.check != "sm.routing" || finding.status != Status::Unknown)
                    || !self.survey().hosts.iter().any(|host| host.runs("opensm"))
            };
            if (unmended.is_empty() && is_routed())
                || has_ended
                || self.clock.elapsed() > deadline
                || self.is_stopping.get()
            {
                self.read(everyone, Pace::Quick, false).await;
                return unmended;
            }
            pause(1000).await;
        }
    }

    /// Runs a plan that was shown and approved. Returns the change's id, or why it was refused.
    pub async fn apply(&self, plan: &Plan, how: &str) -> Result<String, String> {
        let what = format!("apply \"{}\"", plan.title);
        self.allow(Effect::Change, &what)?;
        let _activity = self.begin("changing").ok_or_else(|| self.refuse(&what, "another change is running"))?;
        let change = {
            let state = self.state();
            format!("{}-{}", state.header.session, state.changes.len() + 1)
        };
        let record = self.journal.borrow().path.display().to_string();
        let doubt = Doubt { change: change.clone(), title: plan.title.clone(), record, hosts: NodeSet::default() };
        // Without its note a crash is found only in the record, which is no reason to refuse.
        let pending = self.pending.as_ref().and_then(|folder| Pending::create(folder, doubt).ok());
        self.commit(Event::Approved { plan: plan.id.clone(), change: change.clone(), how: how.into() })
            .map_err(|why| self.refuse(&what, &why))?;
        self.live(|live| live.is_paused = false);
        self.roll_out(&change, plan, pending).await;
        let changed = self.state().changes.last().map(|change| change.hosts_that(Outcome::Changed)).unwrap_or_default();
        let unmended = if changed.is_empty() { changed } else { self.recheck(plan, &changed).await };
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
            let settled = join_all(self.indexes(&ours).into_iter().map(look)).await.into_iter().flatten().collect();
            let _ = pending.set(hosts.minus(&settled));
        }
    }
}
