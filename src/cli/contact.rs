//! The subcommands that contact hosts: checking their input, running one, and sealing its record.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::args::{Command, Common, FabricOptions, Verify, Voice};
use super::capture::Wish;
use super::exit::{Exit, Stop};
use super::session::Session;
use super::task::Task;
use super::{ask, inspect, output, progress, session};
use crate::capture::Taking;
use crate::engine::recover::recover;
use crate::engine::{Engine, Patience, remainder};
use crate::events::Header;
use crate::inventory::Fleet;
use crate::model::{Finding, Status};
use crate::plans::install::order::Order;
use crate::state::State;

const REPORT_IT: &str = "If sharpdeck should understand what is unknown, send a capture with a bug \
     report: `sharpdeck capture TARGETS --anonymise -o FILE`";

/// What a subcommand reads before it starts.
#[derive(Default)]
struct Input {
    order: Order,
    undone: State,
    fingerprints: Option<String>,
    /// The session that `--resume` names.
    earlier: Option<Arc<State>>,
}

/// Everything that can be wrong with the input is found before a host is contacted.
fn input(common: &Common, command: &Command, fleet: &Fleet) -> Result<Input, Stop> {
    let mut input = Input::default();
    if let Command::Verify(Verify { order, .. }) | Command::Fabric(FabricOptions { order, .. }) =
        command
        && let Some(path) = &order.work_order
    {
        output::check_new_file(path)?;
    }
    match command {
        Command::Accept(accept) => {
            accept.certificate.iter().try_for_each(|path| output::check_new_file(path))?;
            inspect::check_prefixes(&accept.options.only)?
        }
        Command::Bundle(bundle) => {
            input.order = Order::load(&bundle.recipes, false, bundle.options())?;
            input.order.check(fleet)?;
            crate::bundle::check_destination(&bundle.output)?;
        }
        Command::Install { recipes, options, .. } => {
            input.order = Order::load(recipes, false, options.clone())?;
            input.order.check(fleet)?;
        }
        Command::Uninstall { recipes, options } => {
            input.order = Order::load(recipes, true, options.clone())?
        }
        Command::Verify(Verify { only, supplier, .. }) => {
            inspect::check_prefixes(only)?;
            input.order = Order::supplied_by(supplier.options())?;
        }
        Command::Triage { supplier, .. } => input.order = Order::supplied_by(supplier.options())?,
        Command::Undo { session, .. } => {
            input.undone =
                super::earlier::trusted_record(session, &Common { demo: None, ..common.clone() })?
        }
        Command::Capture { output: Some(output), supplier, .. } => {
            check_output(output)?;
            input.order = Order::supplied_by(supplier.options())?
        }
        Command::Explain { job: Some(id), .. } => crate::facts::job::check_id(id)?,
        Command::Init { output } => check_output(output)?,
        Command::Trust { fingerprints: Some(file), .. } => {
            input.fingerprints = Some(crate::base::text::read_file(file)?)
        }
        Command::Run { command, .. } => super::command::check_words(command, fleet)?,
        Command::Shell { .. } if common.inventory.as_deref() == Some(Path::new("-")) => {
            return Err("standard input cannot hold both the hosts and the commands".into());
        }
        _ => {}
    }
    Ok(input)
}

/// `-` is standard output.
fn check_output(path: &Path) -> Result<(), String> {
    if path == Path::new("-") { Ok(()) } else { super::output::check_new_file(path) }
}

/// A new change waits for one that an earlier session left running.
fn patience(common: &Common, command: &Command) -> Patience {
    let changes = matches!(
        command,
        Command::Install { .. }
            | Command::Uninstall { .. }
            | Command::Reboot
            | Command::Undo { .. }
            | Command::Triage { fix: true, .. }
            | Command::Verify(Verify { fix: true, .. })
    );
    if changes && !common.dry_run { Patience::ToTheEnd } else { Patience::OneLook }
}

/// A command that changes hosts is taken for the operator's answer.
async fn tell_of_unfinished_rollouts(engine: &Engine, patience: Patience) {
    for rest in remainder::find(engine).await {
        let (title, hosts) = (&rest.plan.title, rest.plan.hosts());
        let news =
            format!("an earlier session left \"{title}\" with {}, before {hosts}", rest.progress);
        if patience == Patience::ToTheEnd {
            rest.settle();
            engine.recorder.notice(news);
        } else {
            engine.recorder.notice(format!("{news}; repeat it, or open the console, to go on"));
        }
    }
}

async fn dispatch(
    task: &Task<'_>,
    command: Command,
    Input { order, undone, fingerprints, earlier }: Input,
    taking: Option<Rc<Taking>>,
) -> Result<Exit, Stop> {
    let patience = patience(task.common, &command);
    recover(task.engine, patience).await;
    tell_of_unfinished_rollouts(task.engine, patience).await;
    match command {
        Command::Run { sudo, command } => task.run(&command.join(" "), sudo).await,
        Command::Shell { sudo } => task.shell(sudo).await,
        Command::Verify(options) if options.node => task.verify_node(&options).await,
        Command::Verify(options) => {
            let exit = task.verify(&options, &order).await?;
            task.write_work_order(options.order.work_order.as_deref()).map(|()| exit)
        }
        Command::Triage { fix, sat, .. } => task.triage(fix.then_some(&order), sat).await,
        Command::Fabric(options) => task.fabric(&options).await,
        Command::Topology { format } => task.topology(format).await,
        Command::Retest { parts, seconds } => task.retest(&parts, seconds).await,
        Command::Hello { sat } => task.hello(sat).await,
        Command::Accept(accept) => task.accept(&accept, earlier.as_deref()).await,
        Command::Bench(options) => task.bench(options).await,
        Command::Install { emit: Some(_), .. } => task.emit_script(&order).await,
        Command::Install { .. } | Command::Uninstall { .. } => task.install(&order).await,
        Command::Reboot => task.reboot().await,
        Command::Drain { reason, .. } => task.drain(reason).await,
        Command::Init { output } => task.init(&output).await,
        Command::Capture { output: Some(path), anonymise, .. } => {
            let wish = Wish { path: &path, is_anonymous: anonymise, supply: &order };
            task.capture(&taking.expect("the session takes a capture"), wish).await
        }
        Command::Explain { job: Some(id), .. } => task.explain_job(&id).await,
        Command::Trust { replace, .. } => task.trust(replace, fingerprints.as_deref()).await,
        Command::Attach { .. } => task.go_on().await,
        Command::Bundle(bundle) => task.bundle(&order, &bundle.output).await,
        Command::Undo { from, .. } => task.undo(&undone, from).await,
        _ => unreachable!("this subcommand contacts no host"),
    }
}

fn say_what_stands_in(header: &Header) {
    if let Some(scenario) = &header.demo {
        output::say(&format!("DEMO: a simulated fleet ({scenario})"));
    }
    if let Some(when) = &header.capture {
        output::say(&format!("CAPTURE: the hosts as they were at {when}"));
    }
}

fn ask_for_a_report(state: &State, ended: &Result<Exit, Stop>) {
    let is_puzzling =
        |each: &Arc<Finding>| each.status == Status::Unknown && each.check != "ssh.reach";
    if matches!(ended, Ok(Exit::Unknown)) && state.findings.iter().any(is_puzzling) {
        output::say(REPORT_IT);
    }
}

pub fn run(common: &Common, command: Command) -> Result<Exit, Stop> {
    if common.topology.is_some()
        && common.demo.is_none()
        && !matches!(command, Command::Fabric(_) | Command::Topology { .. })
    {
        return Err(
            "a saved topology has no hosts to work on: use it with `fabric`, `topology`, the console or --demo"
                .into(),
        );
    }
    let is_node = matches!(command, Command::Verify(Verify { node: true, .. }));
    run_in(if is_node { Session::of_this_node(common) } else { Session::new(common) }?, command)
}

pub fn run_in(mut session: Session, command: Command) -> Result<Exit, Stop> {
    let common = &session.common.clone();
    let is_fleeting = session.is_fleeting;
    let voice = command.voice();
    if voice == Voice::Full {
        session.say_warnings();
    }
    session.reviews_keys = matches!(command, Command::Trust { .. });
    let is_capturing = matches!(command, Command::Capture { .. });
    session.common.read_only |= is_capturing;
    let input =
        Input { earlier: session.earlier.clone(), ..input(common, &command, &session.fleet)? };
    let certificate =
        if let Command::Accept(accept) = &command { accept.certificate.clone() } else { None };
    session::block_on(async {
        let mut taking = None;
        let engine = session.start_through(ask::secrets(), false, |remote| match is_capturing {
            true => taking.insert(Rc::new(Taking::new(remote))).clone(),
            false => remote,
        })?;
        if voice == Voice::Full {
            say_what_stands_in(&engine.state().header);
        }
        let task = Task { engine: &engine, common, is_interrupted: Cell::new(false) };
        let seen = Cell::new(0);
        let ended = tokio::select! {
            biased;
            () = task.interruption() => Ok(Exit::Interrupted),
            ended = Box::pin(dispatch(&task, command, input, taking)) => ended,
            () = progress::show(&engine, &seen), if voice == Voice::Full => Ok(Exit::Failed),
        };
        if is_fleeting {
            return ended;
        }
        if voice == Voice::Full {
            progress::notices(&engine, &seen);
            ask_for_a_report(&engine.state(), &ended);
        }
        let closing = engine.close();
        if voice == Voice::Full || !closing.is_whole {
            output::say(&closing.words);
        }
        if task.is_interrupted.get() {
            return Ok(Exit::Interrupted);
        }
        if let Some(path) = certificate.filter(|_| ended.is_ok() && !common.dry_run) {
            super::accept::write_certificate(&engine.recorder.path(), &path)
                .map_err(|why| Stop(Exit::Unknown, why))?;
        }
        ended.map(|exit| if exit == Exit::Good && !closing.is_whole { Exit::Unknown } else { exit })
    })
}
