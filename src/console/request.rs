//! The actions that ask something of the engine. None changes a host unless its plan is on screen.

use clap::Parser;

use super::actions::Action;
use super::app::{App, Effect};
use super::panes::name;
use super::place::{Holder, Page, Target};
use super::prompt::Asking;
use crate::base::text;
use crate::engine::protocol::{Command, Intent};
use crate::facts::bench;
use crate::inventory::NodeSet;
use crate::loads::bench::Bench;
use crate::loads::hello::SharpHello;
use crate::plans::install::order::Options;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct InstallLine {
    recipes: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct BenchLine {
    #[command(flatten)]
    options: bench::Options,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct AcceptLine {
    #[command(flatten)]
    options: crate::loads::acceptance::Options,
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

    fn install(&mut self, remove: bool, line: &str) -> Result<(), String> {
        let InstallLine { mut recipes, mut options } = parse(line)?;
        if let Target::Recipe(recipe) = self.target()
            && remove
            && recipes.is_empty()
        {
            recipes.push(recipe.into());
        }
        if remove && recipes.is_empty() {
            return Err("choose a recipe in the Install pane, or name one: uninstall RECIPE".into());
        } else if options.repo.is_none() && options.from.is_none() {
            options.repo = self.options.repo.clone();
            options.from = self.options.from.clone();
            options.repo_key = options.repo_key.or(self.options.repo_key.clone());
        }
        self.propose(Intent::Install {
            recipes,
            remove,
            options: Box::new(options),
            hosts: self.aimed_at()?,
            is_named: !self.context.marks.is_empty(),
        })
    }

    /// The finding's subjects, and the hardware that they led to.
    fn retest(&mut self) -> Result<(), String> {
        let finding = self.concerned()?.swap_remove(0);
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
        self.ask(Asking::Drain(hosts), &suggested);
        Ok(())
    }

    fn load(&mut self, what: &str, command: impl FnOnce(NodeSet) -> Command) -> Result<(), String> {
        let hosts = self.under_test()?;
        self.say(format!("{what} on {}", text::count(hosts.len(), "chosen host")));
        self.send(command(hosts));
        Ok(())
    }

    pub fn accept(&mut self, line: &str) -> Result<(), String> {
        let options = Box::new(parse::<AcceptLine>(line)?.options);
        self.load("acceptance", |hosts| Command::Accept(options, hosts))?;
        self.go_to_view(Action::Hello, name::ACCEPT);
        Ok(())
    }

    pub fn bench(&mut self, line: &str) -> Result<(), String> {
        let options = parse::<BenchLine>(line)?.options;
        self.load("bench", |hosts| Command::Load(Box::new(Bench::whole(options)), hosts))?;
        self.go_to_view(Action::Hello, name::BENCH);
        Ok(())
    }

    /// With no id, the job under the cursor; and with none there, it asks.
    fn explain_job(&mut self, id: &str) -> Result<(), String> {
        let target = self.target();
        let pointed_at = [target.page(), self.page()].into_iter().find_map(|page| match page {
            Some(Page::Job(Holder::Slurm(id))) => Some(id.to_string()),
            _ => None,
        });
        let named = Some(id.to_owned()).filter(|id| !id.is_empty());
        let id =
            named.or(pointed_at).ok_or("move to a job in the Trees pane, or name one: job ID")?;
        self.say(format!("reading the output of job {id}…"));
        self.send(Command::ExplainJob(id));
        Ok(())
    }

    pub fn run_hello(&mut self) -> Result<(), String> {
        self.load("sharp_hello", |hosts| {
            Command::Load(Box::new(SharpHello { streaming: true }), hosts)
        })
    }

    pub fn request(&mut self, action: Action, argument: &str) -> Result<(), String> {
        match action {
            Action::Fix => self.fix()?,
            Action::Stage => self.stage()?,
            Action::Undo => self.undo()?,
            Action::Retry => self.propose(Intent::Retry)?,
            Action::Install | Action::Uninstall => {
                self.install(action == Action::Uninstall, argument)?
            }
            Action::Drain => self.drain(argument)?,
            Action::ExplainJob => self.explain_job(argument)?,
            Action::Reboot => self.propose(Intent::Reboot(self.chosen()?))?,
            Action::Undrain => {
                let hosts = self.singled_out()?.ok_or("move to a host, or mark some, first")?;
                self.propose(Intent::Drain { hosts, reason: None })?;
            }
            Action::Recheck if self.is_in_view(name::RECIPES) => {
                self.say("asking the repositories what they offer…");
                self.send(Command::Offers(self.chosen()?));
            }
            Action::Recheck => self.load("re-checking", Command::Recheck)?,
            // A test takes trees or GPUs beside running jobs, so one stray key only opens the line.
            Action::RunHello | Action::Bench | Action::Accept => {
                let what = match action {
                    Action::Accept => "an acceptance, which loads the idle hosts among",
                    Action::Bench => "the data-path tests on the idle hosts among",
                    _ => "sharp_hello on",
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
            Action::Pause if matches!(self.page(), Some(Page::Plan(_))) => {
                self.context.holds_after_canary ^= true
            }
            Action::Pause => self.send(Command::Pause),
            Action::Cancel => self.send(Command::Cancel(self.view().task)),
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
                let hosts = self.pointed_at(&self.target()).or_else(|| Some(self.finding()?.hosts));
                let host = hosts.and_then(|hosts| hosts.names().first().cloned());
                self.effects.push(Effect::Ssh(host.ok_or("move to a host first")?));
            }
            Action::Trust => self.open(Page::Keys(
                Some(self.context.state.new_keys())
                    .filter(|keys| !keys.is_empty())
                    .ok_or("no host offers a new key")?,
            )),
            Action::Note => self.note(argument)?,
            Action::Owner => self.assign(argument)?,
            Action::Waive => self.waive(argument)?,
            Action::Unwaive => self.unwaive()?,
            Action::Resume => self.resume()?,
            _ => return Err("that is for a replay".into()),
        }
        Ok(())
    }
}
