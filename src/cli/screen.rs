//! Opening the console: on a live engine, which gets a thread of its own so that keys never wait,
//! or on a record.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::args::{Common, Supplier};
use super::earlier;
use super::exit::{Exit, Stop};
use super::output::say;
use super::session::{Session, block_on};
use crate::console::{Choice, Look, Predecessor};
use crate::demo::Scenario;
use crate::engine::serve;
use crate::journal::Verdict;
use crate::plans::install::order::Order;
use crate::{console, journal};

pub fn has_terminal() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stdout())
}

fn need_terminal() -> Result<(), Stop> {
    if has_terminal() {
        Ok(())
    } else {
        Err("the console needs a terminal; without one, use verify, triage or another \
                 subcommand (see --help)"
            .into())
    }
}

/// The session to brief the operator on. One that nobody asked for is read while the console opens.
fn predecessor(session: &Session) -> Option<Predecessor> {
    if let Some(resumed) = &session.earlier {
        return Some(Arc::new(OnceLock::from(Ok(resumed.clone()))));
    }
    if !session.has_real_hosts() || session.taken_over.is_some() {
        return None;
    }
    let folder = session.settings.records_folder().ok()?;
    let path =
        earlier::last_console(&folder, false, Some(&session.fleet.hosts), earlier::LOOKED_BACK)?;
    let predecessor = Predecessor::default();
    let slot = predecessor.clone();
    std::thread::spawn(move || {
        let read = earlier::unbroken(&path).map_err(|Stop(_, why)| why);
        slot.set(read.map(|(state, _)| Arc::new(state)))
    });
    Some(predecessor)
}

pub fn live(mut common: Common, supplier: &Supplier) -> Result<Exit, Stop> {
    if !common.has_targets() {
        let look = Look::load(&common.settings()?)?;
        need_terminal()?;
        match console::start_screen(&look)? {
            Choice::Quit => return Ok(Exit::Good),
            Choice::Demo => common.demo = Some(Scenario::default()),
            Choice::Hosts(hosts) => common.include = vec![hosts],
            Choice::Inventory(path) => common.inventory = Some(path),
        }
    }
    open(Session::new(&common)?, supplier)
}

pub fn open(session: Session, supplier: &Supplier) -> Result<Exit, Stop> {
    let look = Look::load(&session.settings)?;
    let supply = Order::supplied_by(supplier.options())?;
    session.say_warnings();
    need_terminal()?;
    let (link, far) = console::link(supply.options.clone(), predecessor(&session));
    let (started, has_started) = std::sync::mpsc::channel();
    let engine = std::thread::spawn(move || {
        block_on(async move {
            let console::Far { commands, questions, publish } = far;
            let engine = session.start(Some(questions), true);
            let _ = started
                .send(engine.as_ref().map(|engine| engine.state().clone()).map_err(String::clone));
            let engine = engine.ok()?;
            serve::serve(engine.clone(), supply, commands, publish).await;
            Some(engine.close())
        })
    });
    let first = has_started.recv().map_err(|_| "the engine did not start")??;
    let ended = console::run(look, console::Source::Live(link), first);
    let closing = engine.join().map_err(|_| {
        Stop(Exit::Failed, "the engine stopped with an error; the record is unfinished".into())
    })?;
    closing.iter().for_each(|closing| say(&closing.words));
    if ended? {
        return Ok(Exit::Interrupted);
    }
    Ok(if closing.is_some_and(|closing| closing.is_whole) { Exit::Good } else { Exit::Unknown })
}

pub fn replay(common: &Common, path: &Path) -> Result<Exit, Stop> {
    let verification = journal::verify(path, None)?;
    let look = Look::load(&common.settings()?)?;
    let index = journal::Index::open(path)?;
    need_terminal()?;
    let first = index.state.clone();
    let warning = (verification.verdict == Verdict::Broken)
        .then(|| format!("BROKEN at line {}", verification.lines));
    let exit = if warning.is_some() { Exit::Failed } else { Exit::Good };
    Ok(if console::run(look, console::Source::replay(index, warning), first)? {
        Exit::Interrupted
    } else {
        exit
    })
}
