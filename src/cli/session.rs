//! From flags to a running engine.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::args::Common;
use super::earlier;
use super::exit::Stop;
use super::output::say;
use super::targets::Ground;
use crate::base::clock::Clock;
use crate::base::{hash, text};
use crate::cabling::Plan;
use crate::capture::{Replaying, Site};
use crate::demo::Demo;
use crate::engine::memory::Store;
use crate::engine::{Engine, Setup, resume, waivers};
use crate::events::{FORMAT, Header};
use crate::inventory::{Fleet, Selection, short_name};
use crate::journal::Writer;
use crate::remote::{Hosts, Question, Remote, Vault};
use crate::settings::Settings;
use crate::state::State;
use crate::{journal, remote, settings};

/// A `--timeout` under this also limits connecting.
const CONNECT_SECONDS: usize = 15;

/// All that can be checked before anything is contacted. It can be sent to the engine's thread.
pub struct Session {
    pub reviews_keys: bool,
    /// It has no record, and no memory of other runs.
    pub is_fleeting: bool,
    /// Another process's record, and what it holds.
    pub taken_over: Option<(Writer, State)>,
    pub common: Common,
    pub settings: Settings,
    pub fleet: Fleet,
    pub earlier: Option<Arc<State>>,
    ground: Ground,
    plan: Option<Plan>,
}

/// The session that `--resume` names.
fn resumed(common: &Common, ground: &Ground) -> Result<Option<State>, Stop> {
    let Some(mut path) = common.resume.clone() else { return Ok(None) };
    if path == Path::new(earlier::LAST) && !path.is_file() {
        let apart = Common { resume: None, ..common.clone() };
        // Standard input can be read only once.
        let is_known = apart.has_targets() && apart.inventory.as_deref() != Some(Path::new("-"));
        let fleet = is_known.then(|| apart.fleet(ground, None)).transpose()?;
        path = earlier::last(common, fleet.as_ref().map(|fleet| &fleet.hosts))?;
    }
    let state = earlier::trusted_record(&path, common)?;
    earlier::check_resume(common, &state.header)?;
    Ok(Some(state))
}

impl Session {
    pub fn new(common: &Common) -> Result<Self, Stop> {
        let ground = common.ground()?;
        let earlier = resumed(common, &ground)?.map(Arc::new);
        let mut fleet = common.fleet(&ground, earlier.as_deref())?;
        super::vocabulary::check(&fleet.mentions)?;
        if let Some(platform) = &common.platform {
            super::vocabulary::check_platform(platform)
                .map_err(|why| format!("--platform: {why}"))?;
            fleet.platform = Some(platform.clone());
        }
        fleet.is_an_image = common.for_image;
        if fleet.is_an_image && fleet.platform.is_none() {
            return Err("an image shows no hardware, so --for-image needs --platform".into());
        }
        let brought =
            if let Ground::Demo(simulation) = &ground { simulation.plan.clone() } else { None };
        let plan = super::hardware::load_plan(&common.plan)?.or(brought);
        plan.iter().for_each(|plan| fleet.places.put_all(&plan.places));
        let mut settings = common.settings()?;
        if let Ground::Captured(capture) = &ground {
            capture.site.impose(&mut settings);
        }
        fleet.colour.as_deref().map(crate::console::colour).transpose().map_err(|why| {
            format!("{}: {why}", common.inventory.clone().unwrap_or_default().display())
        })?;

        Ok(Self {
            common: common.clone(),
            settings,
            fleet,
            earlier,
            ground,
            plan,
            reviews_keys: false,
            is_fleeting: false,
            taken_over: None,
        })
    }

    /// This machine, under the name that its fleet file has for it. It leaves nothing behind.
    pub fn of_this_node(common: &Common) -> Result<Self, Stop> {
        let mut session = Self::new(&Common { local: true, ..common.clone() })?;
        session.is_fleeting = true;
        let listed = Selection { inventory: common.inventory.clone(), ..Selection::default() };
        if common.inventory.is_some() {
            let listed = listed.load()?.hosts;
            let machine = short_name(&machine_name());
            let own = listed.filter(|name| short_name(name) == machine);
            if own.len() != 1 {
                return Err(format!("this host, {machine}, is not once among {listed}").into());
            }
            session.fleet.hosts = own;
        }
        Ok(session)
    }

    pub fn say_warnings(&self) {
        self.fleet.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    }

    pub fn has_real_hosts(&self) -> bool {
        matches!(self.ground, Ground::Hosts)
    }

    fn header(&self, origin: jiff::Timestamp) -> Header {
        let site =
            if let Ground::Captured(capture) = &self.ground { Some(&capture.site) } else { None };
        let demo = self.common.demo.map(|scenario| scenario.to_string());
        Header {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            session: format!("{}-{}", origin.strftime("%Y%m%dT%H%M%SZ"), &hash::nonce()[..6]),
            started: origin.to_string(),
            user: remote::local_user(),
            sudo_user: std::env::var("SUDO_USER").ok(),
            machine: machine_name(),
            command_line: command_line(),
            ticket: self.common.ticket.clone(),
            demo: demo.or_else(|| site?.demo.clone()),
            capture: site.map(Site::when),
            read_only: self.common.read_only || self.fleet.is_saved || site.is_some(),
            fleet: self.fleet.name.clone(),
            colour: self.fleet.colour.clone(),
            hosts: self.fleet.hosts.clone(),
            groups: self.fleet.groups.clone(),
            expected: self.fleet.expected.shared_versions(),
            folder: std::env::current_dir().ok().map(|folder| folder.display().to_string()),
            successors: Vec::new(),
        }
    }

    /// Call it inside the runtime. `is_watched` slows a simulated fleet to a pace that can be seen.
    pub fn start(
        self,
        questions: Option<mpsc::UnboundedSender<Question>>,
        is_watched: bool,
    ) -> Result<Rc<Engine>, String> {
        self.start_through(questions, is_watched, |remote| remote)
    }

    /// `between` may put something between the engine and what answers it.
    pub fn start_through(
        self,
        questions: Option<mpsc::UnboundedSender<Question>>,
        is_watched: bool,
        between: impl FnOnce(Rc<dyn Remote>) -> Rc<dyn Remote>,
    ) -> Result<Rc<Engine>, String> {
        let remembers = self.has_real_hosts() && !self.is_fleeting;
        let state_folder = remembers.then(settings::state_folder).transpose()?;
        let memory = match (&self.ground, &state_folder) {
            (Ground::Captured(capture), _) => Store::Capture(capture.memory.clone()),
            (_, Some(_)) => Store::of_this_user()?,
            (_, None) => Store::Nothing,
        };
        let clock = match &self.taken_over {
            Some((_, so_far)) => Clock::going_on_from(so_far.header.origin(), so_far.now),
            None => Clock::starting_at(jiff::Timestamp::now()),
        };
        let header = self.header(clock.origin);
        let Self {
            reviews_keys,
            is_fleeting,
            taken_over,
            common,
            settings,
            fleet,
            earlier,
            ground,
            plan,
        } = self;
        let fleet = Rc::new(fleet);
        let vault = Rc::new(Vault::new(questions));
        let seconds = |seconds: usize| Duration::from_secs(seconds as u64);
        let remote: Rc<dyn Remote> = match ground {
            Ground::Demo(simulation) => Rc::new(Demo::new(*simulation, clock, is_watched)),
            Ground::Saved(dump) => Rc::new(dump),
            Ground::Captured(capture) => Rc::new(Replaying(*capture)),
            Ground::Hosts => {
                let connect_timeout =
                    common.timeout.filter(|limit| *limit < CONNECT_SECONDS).map(seconds);
                let options = remote::Options {
                    config: common.ssh_config,
                    user: common.user,
                    transport: common.transport,
                    fanout: settings.fanout,
                    connect_timeout,
                    local: common.local,
                    reviews_keys,
                };
                Rc::new(Hosts::new(fleet.clone(), options, vault.clone())?)
            }
        };
        let sign = common.sign.or(Some(&settings.sign)
            .filter(|key| !key.is_empty())
            .map(|key| settings::expand_home(key)));
        sign.as_deref().map_or(Ok(()), journal::check_key)?;
        let debug_log = common.debug_log.as_deref().map(private_file).transpose()?;
        let (journal, so_far) = match (taken_over, common.record) {
            (Some((journal, so_far)), _) => (journal, Some(so_far)),
            (None, Some(path)) => (named_record(path)?, None),
            (None, None) if is_fleeting => (Writer::create("/dev/null".into()), None),
            (None, None) => (Writer::create(usual_record(&settings, &header)?), None),
        };
        let pending = state_folder.map(|folder| folder.join("pending"));
        let deadline = common.timeout.map(seconds);
        let engine = Engine::new(Setup {
            fleet,
            settings: Rc::new(settings),
            remote: between(remote),
            vault,
            header,
            so_far,
            clock,
            journal,
            dry_run: common.dry_run,
            deadline,
            debug_log,
            pending,
            memory,
            plan,
            sign,
        });
        waivers::give_the_fleet_files(&engine);
        earlier.iter().for_each(|earlier| resume::inherit(&engine, earlier));
        Ok(engine)
    }
}

/// Runs a future on a runtime of its own, on this thread.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime can be made");
    let result = tokio::task::LocalSet::new().block_on(&runtime, work);
    runtime.shutdown_background();
    result
}

pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn private_file(path: &Path) -> Result<std::fs::File, String> {
    journal::private_file(path)
        .map_err(|error| format!("cannot write {}: {}", path.display(), text::io_reason(&error)))
}

/// A full disk stops only changes, but a named file that cannot be made is a mistake to hear of at
/// once.
fn named_record(path: PathBuf) -> Result<Writer, String> {
    let journal = Writer::create(path);
    match journal.error().filter(|error| error.kind != std::io::ErrorKind::StorageFull) {
        Some(error) => Err(error.to_string()),
        None => Ok(journal),
    }
}

fn usual_record(settings: &Settings, header: &Header) -> Result<PathBuf, String> {
    let folder = settings.records_folder()?;
    // If it cannot be made, the writer says why.
    let _ = journal::private_folder(&folder);
    let mark = if header.demo.is_some() { "-demo" } else { "" };
    Ok(folder.join(format!("{}{mark}.jsonl", header.session)))
}

/// Each word is masked before quoting can split a secret. They are then one string, so that a flag
/// and the secret after it are masked together.
fn command_line() -> String {
    let words = std::env::args_os().skip(1);
    let quoted =
        words.map(|word| text::quote(&crate::events::mask::text(&word.to_string_lossy(), &[])));
    quoted.collect::<Vec<_>>().join(" ")
}
