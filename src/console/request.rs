//! The actions that ask something of the engine. None changes a host unless its plan is on screen.

use clap::Parser;

use super::actions::Action;
use super::app::{App, Effect};
use super::panes::fleet::FleetView;
use super::place::{Page, Place};
use super::prompt::Asking;
use super::sheet::Target;
use crate::base::text;
use crate::engine::protocol::{Command, Intent};
use crate::facts::bench;
use crate::inventory::NodeSet;
use crate::loads::bench::Bench;
use crate::model::{Finding, Waiver};
use crate::plans::fixes;
use crate::plans::install::order::Options;

/// How long a plan must have been on screen before a key can apply it.
const SETTLE_MILLIS: u64 = 1000;
/// To drain more hosts than this, their number is typed.
const DRAINED_ON_ONE_KEY: usize = 8;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct InstallLine {
    recipe: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct BenchLine {
    #[command(flatten)]
    options: bench::Options,
}

/// Reads a palette line with the command line's own options.
fn parse<T: Parser>(line: &str) -> Result<T, String> {
    T::try_parse_from(shlex::split(line).ok_or("a quote is not closed")?).map_err(|error| {
        error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .to_owned()
    })
}

fn seconds(argument: &str) -> Result<u64, String> {
    argument.parse().map_err(|_| format!("`{argument}` is not a number of seconds"))
}

impl App {
    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Engine(command));
    }

    /// The chosen hosts, without management hosts and switches unless those are marked.
    pub fn commandable(&self) -> Result<NodeSet, String> {
        let is_ordinary = |name: &str| {
            self.context.state.host(name).is_some_and(|host| !host.profile.role.is_fabric())
        };
        let hosts =
            self.under_test()?.filter(|name| !self.context.marks.is_empty() || is_ordinary(name));
        Some(hosts)
            .filter(|hosts| !hosts.is_empty())
            .ok_or("a management host or a switch runs a command only when it is marked".into())
    }

    pub fn approve(&mut self, plan: String, how: String) {
        let is_install =
            self.context.state.plans.get(&plan).is_some_and(|plan| plan.findings.is_empty());
        self.pages.clear();
        self.context.staged.clear();
        if is_install {
            self.context.tab = Action::Installs;
            *self.place_in(Action::Installs) = Place::default();
        }
        self.send(Command::Apply { plan, how });
    }

    /// A fabric plan needs a name typed, under the whole plan. Any other needs only to have been
    /// seen.
    fn apply(&mut self, id: &str) -> Result<(), String> {
        let plan = self
            .context
            .state
            .plans
            .get(id)
            .cloned()
            .filter(|plan| !plan.groups.is_empty())
            .ok_or("this plan has nothing to do")?;
        let count = plan.hosts().len();
        let typed = match plan.confirmation() {
            Some(name) => Some((name.to_owned(), "Affects the whole fabric.".to_owned())),
            None if plan.runner().is_some() && count > DRAINED_ON_ONE_KEY => {
                Some((count.to_string(), format!("Changes {count} hosts in Slurm.")))
            }
            None => None,
        };
        match (typed, &self.drawn.plan) {
            (Some((name, why)), _) => {
                self.open(Page::Plan(id.into()));
                self.ask(Asking::Confirm { plan: id.into(), name, why }, "");
            }
            (None, Some((shown, since)))
                if shown == id && self.context.now < since + SETTLE_MILLIS =>
            {
                return Err(
                    "the plan has only just appeared, or keys were just typed; read it, then \
                     press again"
                        .into(),
                );
            }
            (None, Some((shown, _))) if shown == id => {
                self.approve(id.into(), "one key, with the plan on screen".into())
            }
            (None, _) => self.open(Page::Plan(id.into())),
        }
        Ok(())
    }

    fn fix(&mut self) -> Result<(), String> {
        self.pin();
        if self.frozen.is_some() {
            return Err("the view is frozen, so the plan may be out of date".into());
        }
        let staged: Vec<_> = self.context.staged.iter().cloned().collect();
        match (self.page().cloned(), self.finding()) {
            (Some(Page::Plan(id)), _) => self.apply(&id),
            (Some(Page::Keys(keys)), _) => {
                self.pages.pop();
                self.send(Command::Trust(keys));
                Ok(())
            }
            (_, _) if !staged.is_empty() => self.propose(Intent::Fix(staged)),
            (_, Some(finding)) => {
                match (self.context.state.offers.get(&finding.id).cloned(), &finding.fix) {
                    (Some(plan), _) => self.apply(&plan),
                    (None, Some(_)) => self.propose(Intent::Fix(vec![finding.id.clone()])),
                    (None, None) => Err("this finding has no one-key fix".into()),
                }
            }
            (_, None) => Err("there is no finding here to fix".into()),
        }
    }

    fn propose(&mut self, intent: Intent) -> Result<(), String> {
        self.frozen
            .as_ref()
            .map_or(Ok(()), |_| Err("the view is frozen, so a plan could not be shown"))?;
        self.say("making the plan…");
        self.send(Command::Propose(intent));
        Ok(())
    }

    fn install(&mut self, remove: bool, line: &str) -> Result<(), String> {
        let InstallLine { recipe, mut options } = parse(line)?;
        let recipe = recipe.or_else(|| {
            if let Target::Recipe(recipe) = self.target() { Some(recipe.into()) } else { None }
                .filter(|_| remove)
        });
        if remove && recipe.is_none() {
            return Err("choose a recipe in the Install pane, or name one: uninstall RECIPE".into());
        } else if options.repo.is_none() && options.from.is_none() {
            options.repo = self.options.repo.clone();
            options.repo_key = options.repo_key.or(self.options.repo_key.clone());
        }
        self.propose(Intent::Install {
            recipe,
            remove,
            options: Box::new(options),
            hosts: self.aimed_at()?,
            is_named: !self.context.marks.is_empty(),
        })
    }

    /// The finding, narrowed to the host whose page this is, or else to the chosen ones. One that
    /// has no host is whole.
    fn concerned(&self) -> Result<Finding, String> {
        let finding = self
            .finding()
            .filter(|finding| finding.needs_attention() || finding.is_owed())
            .ok_or("move to a finding first")?;
        let within = match self.page() {
            Some(Page::Host(index, _)) => NodeSet::one(self.context.name(*index)),
            Some(_) | None if finding.hosts.is_empty() || !self.is_narrowed() => {
                return Ok((*finding).clone());
            }
            Some(_) | None => self.chosen()?,
        };
        Some(finding.narrowed(&within))
            .filter(|part| !part.hosts.is_empty())
            .ok_or("none of this finding's hosts is chosen".into())
    }

    /// The finding's subjects, and the hardware that they led to.
    fn retest(&mut self) -> Result<(), String> {
        let finding = self.concerned()?;
        let blamed = self
            .context
            .state
            .culprits
            .iter()
            .filter(|culprit| culprit.symptoms.contains(&finding.id));
        let hardware = blamed.flat_map(|culprit| &culprit.parts).filter(|part| {
            part.is_hardware() && part.host().is_none_or(|host| finding.hosts.contains(host))
        });
        let subjects = finding.subjects();
        let parts = crate::base::distinct(hardware.chain(&subjects)).cloned().collect();
        self.pin();
        self.send(Command::Retest(parts));
        Ok(())
    }

    /// Never the whole fleet for want of a choice.
    fn to_drain(&self) -> Result<NodeSet, String> {
        let singled_out = self.singled_out()?;
        let is_by_hand = self.host().is_some() || !self.context.marks.is_empty();
        let Some(finding) =
            self.finding().filter(|finding| finding.needs_attention() && !is_by_hand)
        else {
            return singled_out
                .ok_or("move to a host or a finding, or mark some hosts, first".into());
        };
        Some(self.hosts_to_drain(&finding).intersection(&self.chosen()?))
            .filter(|hosts| !hosts.is_empty())
            .ok_or("this finding is about no host that runs jobs".into())
    }

    /// Without a reason it opens the line, with the finding's words to edit.
    fn drain(&mut self, reason: &str) -> Result<(), String> {
        let hosts = self.to_drain()?;
        if !reason.is_empty() {
            return self.propose(Intent::Drain { hosts, reason: Some(reason.into()) });
        }
        let finding = self.finding().filter(|finding| finding.needs_attention());
        let suggested = finding
            .map(|finding| format!("{}: {}", finding.check, finding.summary))
            .unwrap_or_default();
        self.pin();
        self.say(format!(
            "Give the reason. Enter plans draining {}",
            text::shorten(hosts.folded(), 60)
        ));
        self.ask(Asking::Palette { choice: 0 }, &format!("{} {suggested}", Action::Drain));
        Ok(())
    }

    pub fn load(
        &mut self,
        what: &str,
        command: impl FnOnce(NodeSet) -> Command,
    ) -> Result<(), String> {
        let hosts = self.under_test()?;
        self.say(format!("{what} on {}", text::count(hosts.len(), "chosen host")));
        self.send(command(hosts));
        Ok(())
    }

    pub fn bench(&mut self, line: &str) -> Result<(), String> {
        let options = parse::<BenchLine>(line)?.options;
        self.load("bench", |hosts| Command::Load(Box::new(Bench(options)), hosts))?;
        self.go(Action::Fleet);
        *self.place_in(Action::Fleet) =
            Place { view: FleetView::Findings as usize, ..Place::default() };
        Ok(())
    }

    pub fn request(&mut self, action: Action, argument: &str) -> Result<(), String> {
        match action {
            Action::Fix => self.fix()?,
            Action::Stage => {
                let finding = self
                    .finding()
                    .filter(|finding| finding.fix.as_ref().is_some_and(fixes::is_for_manager))
                    .ok_or("only fixes of the fabric's managers can be staged")?;
                self.pin();
                if !self.context.staged.remove(&finding.id) {
                    self.context.staged.insert(finding.id.clone());
                }
            }
            Action::Undo => self.propose(Intent::Undo)?,
            Action::Retry => self.propose(Intent::Retry)?,
            Action::Install | Action::Uninstall => {
                self.install(action == Action::Uninstall, argument)?
            }
            Action::Drain => self.drain(argument)?,
            Action::Undrain => {
                let hosts = self.singled_out()?.ok_or("move to a host, or mark some, first")?;
                self.propose(Intent::Drain { hosts, reason: None })?;
            }
            Action::Recheck => self.load("re-checking", Command::Recheck)?,
            // A test takes trees or GPUs beside running jobs, so one stray key only opens the line.
            Action::RunHello | Action::Bench => {
                let what = if action == Action::Bench {
                    "the data-path tests on the idle hosts among"
                } else {
                    "sharp_hello on"
                };
                self.say(format!(
                    "Enter starts {what} {}",
                    text::shorten(self.under_test()?.folded(), 60)
                ));
                self.ask(Asking::Palette { choice: 0 }, &format!("{action} "));
            }
            Action::Retest => self.retest()?,
            Action::AcceptWiring => self.send(Command::AcceptWiring),
            Action::Sweep => self.send(Command::Sweep),
            Action::Image => self.send(Command::Image(Some(argument.into()))),
            Action::SweepEvery => self.send(Command::SweepTimer(seconds(argument)?)),
            Action::HelloEvery => self.send(Command::HelloTimer(seconds(argument)?)),
            Action::Pause => self.send(Command::Pause),
            Action::Cancel => self.send(Command::Cancel(self.slot(self.focus()).pane.task())),
            // The Shell pane's prompt names the hosts before anything runs.
            Action::Run => {
                self.go(Action::Shell);
                self.ask(Asking::Command { hosts: self.commandable()?, recalled: 0 }, argument);
            }
            Action::Sudo => {
                self.sudo = !self.sudo;
                self.go(Action::Shell);
            }
            Action::Ssh => {
                let host = self
                    .host()
                    .map(|index| self.context.name(index).clone())
                    .or_else(|| self.finding()?.hosts.names().first().cloned());
                self.effects.push(Effect::Ssh(host.ok_or("move to a host first")?));
            }
            Action::Trust => self.open(Page::Keys(
                Some(self.context.state.new_keys())
                    .filter(|keys| !keys.is_empty())
                    .ok_or("no host offers a new key")?,
            )),
            Action::Note => {
                let hosts = self.singled_out()?;
                let place = hosts
                    .as_ref()
                    .map_or("the session".into(), |hosts| text::shorten(hosts.folded(), 60));
                self.say(format!("noted on {place}"));
                self.send(Command::Note(hosts.unwrap_or_default(), argument.into()));
            }
            Action::Owner => {
                let hosts = self.singled_out()?.ok_or("move to a host, or mark some, first")?;
                let owner = if argument.is_empty() { "nobody" } else { argument };
                self.say(format!("{owner} sees to {}", text::shorten(hosts.folded(), 60)));
                self.send(Command::Assign(hosts, argument.into()));
            }
            Action::Waive => {
                let waiver = Waiver::of(&self.concerned()?, argument);
                self.say(format!(
                    "{} waived on {}",
                    waiver.check,
                    text::shorten(&waiver.scope(), 60)
                ));
                self.send(Command::Waive(waiver));
            }
            _ => return Err("that is for a replay".into()),
        }
        Ok(())
    }
}
