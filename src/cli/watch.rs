//! `attach`: following a session in its record.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::args::Common;
use super::exit::{Exit, Stop, status_of};
use super::output;
use crate::base::clock::Clock;
use crate::console::{self, Look};
use crate::journal::{self, Reader, handover};
use crate::state::entry::Entry;
use crate::state::{State, Watched, timeline};

const LOOK_AGAIN: Duration = Duration::from_millis(200);

/// During a take-over, nobody holds the record for a moment.
const LOOKS_UNTIL_ABANDONED: usize = 5;

struct Follower {
    path: PathBuf,
    reader: Reader,
    state: State,
    looks_unheld: usize,
}

impl Follower {
    fn open(path: &Path) -> Result<Self, String> {
        let reader = Reader::open(path)?;
        Ok(Self { path: path.into(), reader, state: State::default(), looks_unheld: 0 })
    }

    /// Reads what has been written since. Returns whether the state has changed.
    fn catch_up(&mut self, mut tell: impl FnMut(&State, Entry)) -> Result<bool, String> {
        self.looks_unheld = if handover::is_held(&self.path) { 0 } else { self.looks_unheld + 1 };
        let before = (self.reader.position, self.state.live.watched);
        while let Some((at, event)) = self.reader.next()? {
            let routine = matches!(event, crate::events::Event::Result { .. })
                .then(|| timeline::routine(&self.state, at, &event));
            let entries = timeline::entries(&self.state, at, &event).into_iter();
            entries.chain(routine.flatten()).for_each(|entry| tell(&self.state, entry));
            self.state.apply(at, event);
        }
        self.state.live.watched = Some(match self.looks_unheld {
            _ if self.state.is_closed => Watched::Closed,
            LOOKS_UNTIL_ABANDONED.. => Watched::Abandoned,
            _ => Watched::Running,
        });
        Ok(before != (self.reader.position, self.state.live.watched))
    }
}

/// The newest that is running; or with none, the newest.
pub fn newest(common: &Common) -> Result<PathBuf, String> {
    let folder = common.settings()?.records_folder()?;
    let records = journal::records_in(&folder);
    let running = records.iter().rfind(|path| handover::is_held(path));
    running.or(records.last()).cloned().ok_or(format!("{} holds no record", folder.display()))
}

fn on_screen(common: &Common, mut follower: Follower) -> Result<Exit, Stop> {
    let look = Look::load(&common.settings()?)?;
    follower.catch_up(|_, _| {})?;
    let mut first = follower.state.clone();
    first.now = Clock::going_on_from(first.header.origin(), first.now).elapsed();
    let (link, far) = console::link(Default::default(), None);
    let following = std::thread::spawn(move || {
        while !far.commands.is_closed() {
            if follower.catch_up(|_, _| {})? {
                (far.publish)(Arc::new(follower.state.clone()));
            }
            std::thread::sleep(LOOK_AGAIN);
        }
        Ok::<_, String>(())
    });
    let is_interrupted = console::run(look, console::Source::Live(link), first)?;
    following.join().map_err(|_| "the record could not be followed")??;
    Ok(if is_interrupted { Exit::Interrupted } else { Exit::Good })
}

/// Ends when the session does, with the status of its last change.
fn in_lines(common: &Common, mut follower: Follower) -> Result<Exit, Stop> {
    while follower.state.live.watched.is_none_or(|watched| watched == Watched::Running) {
        let mut lines = Vec::new();
        follower.catch_up(|state, entry| {
            let time = state.header.time(entry.at, "%T");
            lines.push(format!("{time} {} {}", entry.text, entry.hosts).trim_end().to_owned());
        })?;
        if !common.json {
            output::lines(lines)?;
        }
        std::thread::sleep(LOOK_AGAIN);
    }
    let endings = follower.state.changes.last().map(|change| change.endings()).unwrap_or_default();
    common.print(crate::report::json::endings(&endings, None), Vec::new())?;
    if !follower.state.is_closed {
        let why = "its session is gone, and did not close it; --take-over goes on with it";
        return Err(Stop(Exit::Unknown, format!("{}: {why}", follower.path.display())));
    }
    Ok(status_of(&endings).into())
}

pub fn watch(common: &Common, path: &Path) -> Result<Exit, Stop> {
    super::earlier::unbroken(path)?;
    let follower = Follower::open(path)?;
    if super::screen::has_terminal() && !common.json {
        on_screen(common, follower)
    } else {
        in_lines(common, follower)
    }
}
