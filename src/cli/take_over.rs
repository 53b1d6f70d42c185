//! `attach --take-over`: going on with another process's session, in its record and over
//! connections of our own.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::args::{Command, Common, Supplier};
use super::exit::{Exit, Stop, status_of};
use super::session::{Session, block_on};
use super::task::Task;
use super::{ask, contact, earlier, output, screen};
use crate::engine::read::Scope;
use crate::engine::{Refusal, Refused, change};
use crate::events::{FORMAT, Header};
use crate::journal::handover;
use crate::report;
use crate::state::State;

fn refuse(why: impl Into<String>) -> Stop {
    Stop(Exit::Refused, format!("refused to take the session over: {}", why.into()))
}

fn check(state: &State, common: &Common) -> Result<(), Stop> {
    let header = &state.header;
    let obstacles = [
        (state.is_closed, "it has ended"),
        (
            header.demo.is_some() || header.capture.is_some(),
            "its hosts exist only in its own process",
        ),
        (header.format != FORMAT, "an earlier release began it"),
        (common.read_only || common.dry_run, "this is to change nothing"),
        (common.record.is_some(), "it goes on in its own record, so --record does not apply"),
        (
            state.unfinished_change().is_some_and(|change| change.plan.is_masked()),
            "the record has masked a part of its plan",
        ),
    ];
    obstacles.into_iter().find(|(stands, _)| *stands).map_or(Ok(()), |(_, why)| Err(refuse(why)))
}

/// The hosts are named as they were. A file can hold commands, so only those that the same user
/// named are opened unasked.
fn targets(own: &Common, header: &Header, is_same_user: bool) -> Result<Common, Stop> {
    let then = earlier::arguments_of(header).map(|cli| cli.common).unwrap_or_default();
    let folder = PathBuf::from(header.folder.as_deref().unwrap_or_default());
    let file = |flag: &str, own: &Option<PathBuf>, then: Option<PathBuf>| match (own, then) {
        (None, Some(path)) if is_same_user && path != Path::new("-") => Ok(Some(folder.join(path))),
        (None, Some(path)) => {
            Err(format!("that session had {flag} {}; give your own", path.display()))
        }
        _ => Ok(own.clone()),
    };
    let mut common = Common {
        inventory: file("-i", &own.inventory, then.inventory)?,
        ssh_config: file("-F", &own.ssh_config, then.ssh_config)?,
        user: own.user.clone().or(then.user.filter(|_| is_same_user)),
        inventory_format: own.inventory_format.or(then.inventory_format),
        include: then.include,
        exclude: then.exclude,
        management: then.management,
        switches: then.switches,
        appliances: then.appliances,
        local: then.local,
        wave: own.wave.or(then.wave),
        failure_budget: own.failure_budget.or(then.failure_budget),
        read_only: header.read_only,
        ..own.clone()
    };
    if !common.has_targets() {
        common.include = vec![header.hosts.to_string()];
    }
    Ok(common)
}

/// Whoever takes a rollout over runs its plan, and so must have seen it.
fn consent(common: &Common, state: &State) -> Result<(), Stop> {
    let Some(change) = state.unfinished_change() else { return Ok(()) };
    let rest = change.plan.narrowed(&change.outstanding());
    output::say(&report::text::plan(&rest).join("\n"));
    output::say(&format!("{} of {} done.", change.results.len(), change.size()));
    let refused = |why: Refusal| Refused { what: "take the session over".into(), why };
    Ok(block_on(ask::consent(common, change.plan.confirmation())).map(drop).map_err(refused)?)
}

pub fn take_over(own: &Common, path: &Path) -> Result<Exit, Stop> {
    let (seen, _) = earlier::unbroken(path)?;
    check(&seen, own)?;
    let is_watched = screen::has_terminal() && !own.json;
    if !is_watched && seen.unfinished_change().is_none() {
        return Err(refuse(
            "it has no change to go on with, and there is no terminal for a console",
        ));
    }
    let owner = path.metadata().map(|file| file.uid()).ok();
    let common = targets(own, &seen.header, owner == Some(rustix::process::getuid().as_raw()))?;
    let mut session = Session::new(&common)?;
    if session.fleet.hosts != seen.header.hosts {
        return Err(refuse(format!(
            "its hosts are {}, not {}",
            seen.header.hosts, session.fleet.hosts
        )));
    }
    if common.local && seen.header.machine != super::session::machine_name() {
        return Err(refuse(format!("it is local to {}", seen.header.machine)));
    }
    consent(&common, &seen)?;

    let writer = handover::take(path).map_err(refuse)?;
    let so_far = crate::journal::load(path)?;
    check(&so_far, own)?;
    let plan_of = |state: &State| state.unfinished_change().map(|change| change.plan.clone());
    if plan_of(&so_far).is_some() && plan_of(&so_far) != plan_of(&seen) {
        return Err(refuse("it has begun another change, and has now let go of it; ask again"));
    }
    session.taken_over = Some((writer, so_far));
    if is_watched {
        return screen::open(session, &Supplier::default());
    }
    contact::run_in(session, Command::Attach { session: None, take_over: true })
}

impl Task<'_> {
    pub async fn go_on(&self) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        change::go_on(self.engine).await?;
        let last = self.engine.state().changes.last().cloned();
        let endings = last.map(|change| change.endings()).unwrap_or_default();
        self.print(report::json::endings(&endings, None), report::text::endings(&endings))?;
        Ok(status_of(&endings).into())
    }
}
