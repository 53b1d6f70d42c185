//! The console. It shows a state and sends commands; it never talks to a host, and never waits for
//! one.

mod actions;
mod aim;
mod app;
mod approval;
pub mod cast;
mod chart;
mod context;
mod cursor;
mod depth;
mod digest;
mod draw;
mod files;
mod filter;
mod glossary;
mod ink;
mod input;
mod look;
mod moving;
mod news;
mod pages;
mod paint;
mod palette;
mod panels;
mod panes;
mod perform;
mod place;
mod player;
mod prompt;
mod remarks;
mod replay;
mod request;
mod sheet;
mod start;
mod table;
mod terminal;
#[cfg(test)]
mod tests;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use app::{App, Effect};
pub use context::Predecessor;
pub use glossary::glossary_page;
pub use look::{Look, colour, key_reference};
pub use start::{Choice, start_screen};
use terminal::Terminal;
use tokio::sync::mpsc;

use crate::base::{hang_up, text};
use crate::engine::protocol::Command;
use crate::journal;
use crate::journal::Index;
use crate::plans::install::order::Options;
use crate::remote::Question;
use crate::state::State;

/// How long to wait for a key before looking for a new state: while things move, and once they have
/// stopped.
const BUSY: Duration = Duration::from_millis(20);
const IDLE: Duration = Duration::from_millis(250);

/// The console's end of its connection to the engine.
pub struct Link {
    commands: mpsc::UnboundedSender<Command>,
    questions: mpsc::UnboundedReceiver<Question>,
    latest: Arc<Mutex<Option<Arc<State>>>>,
    options: Options,
    predecessor: Option<Predecessor>,
}

impl Link {
    /// With a session before it, the console opens on the briefing.
    fn introduce(&self, app: &mut App) {
        app.options = self.options.clone();
        app.context.predecessor = self.predecessor.clone();
        if self.predecessor.is_some() {
            app.open(place::Page::Briefing);
        }
        if app.context.state.unfinished_change().is_some() {
            app.go_to_view(actions::Action::Installs, panes::name::ROLLOUT);
        }
        if let Some(earlier) = app.context.earlier().filter(|_| app.context.state.resumed.is_some())
        {
            app.send(Command::Resume(earlier.clone()));
        }
    }
}

/// The engine's end.
pub struct Far {
    pub commands: mpsc::UnboundedReceiver<Command>,
    pub questions: mpsc::UnboundedSender<Question>,
    pub publish: Box<dyn Fn(Arc<State>) + Send>,
}

pub fn link(options: Options, predecessor: Option<Predecessor>) -> (Link, Far) {
    let (commands, commanded) = mpsc::unbounded_channel();
    let (asker, questions) = mpsc::unbounded_channel();
    let latest = Arc::<Mutex<_>>::default();
    let slot = latest.clone();
    let publish = Box::new(move |state| {
        drop(slot.lock().map(|mut slot: std::sync::MutexGuard<Option<_>>| slot.replace(state)))
    });
    (
        Link { commands, questions, latest, options, predecessor },
        Far { commands: commanded, questions: asker, publish },
    )
}

pub enum Source {
    Live(Link),
    Replay(Box<player::Player>),
}

impl Source {
    pub fn replay(index: Index, warning: Option<String>) -> Self {
        Self::Replay(Box::new(player::Player {
            index,
            time: 0,
            is_playing: true,
            speed: 0,
            warning,
        }))
    }
}

fn ssh(app: &mut App, terminal: &mut Terminal, link: &Link, host: Arc<str>) -> std::io::Result<()> {
    let (reply, command) = std::sync::mpsc::channel();
    let _ = link.commands.send(Command::Shell(host, reply));
    if let Ok([program, arguments @ ..]) = command.recv_timeout(Duration::from_secs(5)).as_deref() {
        let status =
            terminal.lend(|| std::process::Command::new(program).args(arguments).status())?;
        terminal.is_ended.store(false, Ordering::SeqCst);
        app.say(status.map_or_else(
            |error| format!("cannot run {program}: {}", text::io_reason(&error)),
            |status| format!("{program} ended with {status}"),
        ));
    }
    Ok(())
}

/// Returns whether to go on.
fn carry_out(app: &mut App, terminal: &mut Terminal, link: Option<&Link>) -> std::io::Result<bool> {
    for effect in std::mem::take(&mut app.effects) {
        match (effect, link) {
            (Effect::Quit, _) => return Ok(false),
            (Effect::Engine(command), Some(link)) => _ = link.commands.send(command),
            (Effect::Ssh(host), Some(link)) => ssh(app, terminal, link, host)?,
            (Effect::Engine(_) | Effect::Ssh(_), None) => {}
            (Effect::Copy(text), _) => terminal.copy(&text)?,
            (Effect::Bell, _) => terminal.ring()?,
            (Effect::Suspend, _) => terminal.suspend()?,
            (Effect::Mouse, _) => {
                terminal.has_mouse = app.context.look.has_mouse;
                terminal.capture_mouse()?;
            }
            (Effect::Write(path, text), _) => {
                let written = journal::private_file(&path)
                    .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
                app.say(written.map_or_else(
                    |error| format!("cannot write {}: {}", path.display(), text::io_reason(&error)),
                    |()| format!("wrote {}", path.display()),
                ));
            }
        }
    }
    Ok(true)
}

fn serve(app: &mut App, terminal: &mut Terminal, mut link: Option<Link>) -> std::io::Result<()> {
    let started = Instant::now();
    let offset = app.context.now;
    let mut last_tick = 0;
    let mut last_activity = Instant::now();
    let mut is_dirty = true;
    while !terminal.is_ended.load(Ordering::SeqCst) {
        let elapsed = started.elapsed().as_millis() as u64;
        let before =
            (app.context.now / 1000, Arc::as_ptr(&app.context.state), app.prompt.is_some());
        match &mut link {
            Some(link) if link.commands.is_closed() => break,
            Some(link) => {
                app.questions.extend(std::iter::from_fn(|| link.questions.try_recv().ok()));
                app.tick(offset + elapsed);
                link.latest
                    .lock()
                    .ok()
                    .and_then(|mut latest| latest.take())
                    .into_iter()
                    .for_each(|state| app.update(state));
            }
            None => app.advance(elapsed - std::mem::replace(&mut last_tick, elapsed)),
        }
        if before.1 != Arc::as_ptr(&app.context.state) {
            last_activity = Instant::now();
        }
        if std::mem::take(&mut is_dirty)
            || before
                != (app.context.now / 1000, Arc::as_ptr(&app.context.state), app.prompt.is_some())
        {
            terminal.show(app.render(terminal.area()))?;
        }
        if let Some(event) = terminal.next(if last_activity.elapsed() < Duration::from_secs(1) {
            BUSY
        } else {
            IDLE
        })? {
            app.handle(event);
            is_dirty = true;
            last_activity = Instant::now();
        }
        if terminal.is_stopped.load(Ordering::SeqCst) {
            app.effects.push(Effect::Suspend);
            is_dirty = true;
        }
        if !carry_out(app, terminal, link.as_ref())? {
            break;
        }
    }
    Ok(())
}

/// Runs until the operator quits. Returns whether a signal, or the terminal's closing, ended it
/// instead.
pub fn run(look: Look, source: Source, first: State) -> Result<bool, String> {
    let mut terminal = Terminal::take(look.depth, look.has_mouse)
        .map_err(|error| format!("the terminal cannot be used: {}", text::io_reason(&error)))?;
    let mut app = App::new(look, Arc::new(first));
    let link = match source {
        Source::Live(link) => Some(link).inspect(|link| link.introduce(&mut app)),
        Source::Replay(player) => {
            app.replay(*player);
            None
        }
    };
    let commands = link.as_ref().map(|link| link.commands.clone());
    let failed = serve(&mut app, &mut terminal, link).is_err();
    let is_ended = failed || terminal.is_ended.load(Ordering::SeqCst);
    if terminal.is_hung_up() {
        drop(terminal);
        hang_up::let_go();
        commands.iter().for_each(|commands| _ = commands.send(Command::HangUp));
    }
    Ok(is_ended)
}
