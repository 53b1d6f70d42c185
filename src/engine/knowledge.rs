//! The survey and its only writer, which knows when the fleet must be judged again.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::tickets::Tickets;
use crate::assets::{Image, SiteCheck};
use crate::checks;
use crate::checks::cables::bad_links;
use crate::checks::{Changed, Docket, Host, Judgement, Survey, duties};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::history::Cable;
use crate::facts::ports::Port;
use crate::facts::rises::{Counted, Probation, Rises, gpu_part};
use crate::facts::trial::Trial;
use crate::facts::{Context, Facts, Parser, Source, container};
use crate::inventory::{NodeSet, Role};
use crate::model::{Subject, Waiver};
use crate::remote::{Failure, Peer, Reply};

/// Something learnt. Hosts are given by their positions in the fleet.
pub enum Reading<'a> {
    Link(usize, Result<Peer, Failure>),
    /// With no reply, the fact does not apply.
    Fact(usize, &'static Source, Option<&'a Reply>),
    Site(usize, &'static SiteCheck, &'a Reply),
    Image(usize, &'a Reply),
    /// The container image to judge from now on.
    ImageName(Option<String>),
    /// A host's counters have been read.
    Counters {
        host: usize,
        counted: Counted,
        /// The baselines of its boot, if that is new.
        recalled: Option<Rises>,
        at: i64,
    },
    /// These parts have been mended, and their counters are watched.
    Probation(&'a [Subject], Probation),
    Subnets(Vec<Subnet>),
    /// A round of reads has ended, so the subnets' duties can be decided again.
    RoundEnded,
    Trial(Arc<Trial>),
    /// These hosts' trials, of one load or of all, no longer count.
    Stale(&'a NodeSet, Option<&'a str>),
    Waiver(Waiver),
    Unwaived(&'a Waiver),
}

impl Reading<'_> {
    /// The one host that it tells of.
    fn host(&self) -> Option<usize> {
        match *self {
            Self::Link(index, _)
            | Self::Fact(index, ..)
            | Self::Site(index, ..)
            | Self::Image(index, _)
            | Self::Counters { host: index, .. } => Some(index),
            _ => None,
        }
    }
}

type Machine = (Option<String>, String);

pub struct Knowledge {
    survey: RefCell<Survey>,
    parser: RefCell<Parser>,
    pub tickets: Tickets,
    /// None if nothing has been learnt since the last judgement.
    changed: RefCell<Option<Changed>>,
    docket: RefCell<Docket>,
    /// The switches, or their order, must be said again.
    is_rewired: Cell<bool>,
    /// The hosts known to show no trace of managing the fabric.
    vetted: RefCell<HashSet<usize>>,
    /// By bastion and address, the first host that was reached there. None once a second name has
    /// been told of.
    machines: RefCell<HashMap<Machine, Option<usize>>>,
}

/// All that checks can tell about a sweep. While it stays the same, the fleet need not be judged
/// again.
fn meaning(subnet: &Subnet) -> impl PartialEq {
    let read = (
        &subnet.sm,
        &subnet.topology,
        &subnet.silent,
        &subnet.diagnosis,
        subnet.counters.as_ref().err(),
    );
    (&subnet.host, &subnet.port, subnet.history.has_compared(), read, bad_links(subnet))
}

fn wiring(subnet: &Subnet) -> impl PartialEq {
    (&subnet.host, &subnet.topology, &subnet.silent, subnet.report().map(|report| &report.firmware))
}

/// What was known about a host that is lost is forgotten, except that it manages the fabric.
fn relink(host: &mut Host, link: Result<Peer, Failure>) -> bool {
    let is_same = match (&host.link, &link) {
        (Some(Err(old)), Err(new)) => old.cause == new.cause && old.key == new.key,
        (old, new) => old.as_ref() == Some(new),
    };
    if is_same {
        return false;
    }
    if link.is_err() {
        if host.role() == Role::Management {
            host.stated = Some(Role::Management);
        }
        host.facts = Facts::default();
    }
    host.link = Some(link);
    true
}

fn holds(check: &SiteCheck, reply: &Reply) -> Result<bool, String> {
    let output = reply.whole()?;
    Ok(reply.exit() == Some(check.exit)
        && check.expect.as_ref().is_none_or(|pattern| pattern.is_match(output)))
}

fn image_in(name: &str, reply: &Reply) -> Result<Image, String> {
    container::parse(name, reply.success()?).ok_or("the image does not say what is in it".into())
}

fn forget(survey: &mut Survey, hosts: &NodeSet, load: Option<&str>) -> bool {
    let mut has_forgotten = false;
    let mut sift = |trials: &mut Vec<Arc<Trial>>| {
        let before = trials.len();
        trials.retain(|trial| !trial.is_outdated_by(hosts, load));
        has_forgotten |= trials.len() < before;
    };
    for index in survey.indexes(hosts) {
        sift(&mut survey.hosts[index].trials);
    }
    sift(&mut survey.joint_trials);
    has_forgotten
}

fn forgive(survey: &mut Survey, part: &Subject, probation: Probation) {
    let mut guids = Vec::new();
    for subnet in survey.subnets.iter_mut().flatten() {
        let is_meant = |cable: &Cable| match part {
            Subject::Cable(meant) => cable.ends == meant.ends,
            Subject::Switch { guid, .. } => cable.ends.iter().any(|end| end.guid == *guid),
            _ => false,
        };
        guids.extend(
            subnet.history.cables().filter(|cable| is_meant(cable)).map(|cable| cable.far_guid),
        );
        subnet.history.forgive(probation, is_meant);
    }
    let Some(index) = part.host().and_then(|host| survey.fleet.hosts.position(host)) else {
        return;
    };
    let host = &mut survey.hosts[index];
    let ports = host.ports().filter(|port| guids.contains(&port.guid) || host.rail(port) == *part);
    let ports: Vec<_> = ports.map(Port::spec).collect();
    host.rises.forgive(probation, |name| match part {
        Subject::Gpu { index, .. } => name == gpu_part(*index),
        Subject::Host(_) => true,
        _ => ports.iter().any(|port| port == name),
    });
}

impl Knowledge {
    pub fn new(survey: Survey) -> Self {
        Self {
            tickets: Tickets::new(survey.hosts.len()),
            survey: RefCell::new(survey),
            parser: RefCell::default(),
            changed: RefCell::new(Some(Changed::Fleet)),
            docket: RefCell::default(),
            is_rewired: Cell::default(),
            vetted: RefCell::default(),
            machines: RefCell::default(),
        }
    }

    pub fn survey(&self) -> Ref<'_, Survey> {
        self.survey.borrow()
    }

    fn assign_duties(&self, survey: &mut Survey) -> bool {
        let duties = duties::assign(survey);
        let has_changed = survey.duties != duties;
        survey.duties = duties;
        self.is_rewired.update(|was| was || has_changed);
        has_changed
    }

    fn replace_subnets(&self, survey: &mut Survey, subnets: Vec<Subnet>) -> bool {
        let old = survey.subnets();
        let is_same =
            survey.subnets.is_some() && old.iter().map(meaning).eq(subnets.iter().map(meaning));
        let is_rewired = !old.iter().map(wiring).eq(subnets.iter().map(wiring));
        self.is_rewired.update(|was| was || is_rewired);
        survey.subnets = Some(subnets);
        self.assign_duties(survey) || !is_same
    }

    /// Returns whether it was news.
    pub fn learn(&self, reading: Reading) -> bool {
        let survey = &mut *self.survey.borrow_mut();
        let host = reading.host();
        let is_news = match reading {
            Reading::Link(index, link) => relink(&mut survey.hosts[index], link),
            Reading::Fact(index, source, reply) => {
                let host = &mut survey.hosts[index];
                let context = Context {
                    role: host.role(),
                    settings: &survey.settings,
                    am: None,
                    nccl_path: None,
                };
                self.parser.borrow_mut().take(source, reply, context, &mut host.facts)
            }
            Reading::Site(index, check, reply) => {
                let holds = holds(check, reply);
                survey.hosts[index].facts.site.insert(check.id.clone(), holds.clone())
                    != Some(holds)
            }
            Reading::Image(index, reply) => {
                let image =
                    image_in(survey.image.as_deref().unwrap_or_default(), reply).map(Rc::new);
                survey.hosts[index].image.replace(image.clone()) != Some(image)
            }
            Reading::ImageName(name) => {
                survey.hosts.iter_mut().for_each(|host| host.image = None);
                survey.image = name;
                true
            }
            Reading::Counters { host, counted, recalled, at } => {
                let host = &mut survey.hosts[host];
                let is_new_boot = recalled.map(|rises| host.rises = rises).is_some();
                host.rises.observe(&host.facts, counted, at) || is_new_boot
            }
            Reading::Probation(parts, probation) => {
                parts.iter().for_each(|part| forgive(survey, part, probation));
                true
            }
            Reading::Subnets(subnets) => self.replace_subnets(survey, subnets),
            Reading::RoundEnded => self.assign_duties(survey),
            Reading::Trial(trial) => {
                match survey.indexes(&trial.hosts)[..] {
                    [alone] => survey.hosts[alone].trials.push(trial),
                    _ => survey.joint_trials.push(trial),
                }
                true
            }
            Reading::Stale(hosts, load) => forget(survey, hosts, load),
            Reading::Unwaived(waiver) => {
                survey.waivers.retain(|each| !each.has_scope_of(waiver));
                true
            }
            Reading::Waiver(waiver) => {
                survey.waivers.push(waiver);
                true
            }
        };
        if is_news {
            let new = host.map_or(Changed::Fleet, |index| Changed::Hosts([index].into()));
            let all = match self.changed.take() {
                Some(earlier) => earlier.and(new),
                None => new,
            };
            self.changed.replace(Some(all));
        }
        is_news
    }

    pub fn is_dirty(&self) -> bool {
        self.changed.borrow().is_some()
    }

    /// None if nothing has been learnt since the last time.
    pub fn judge_anew(&self) -> Option<(Judgement, Changed)> {
        let changed = self.changed.take()?;
        let survey = self.survey();
        let judgement = checks::judge_again(&survey, &mut self.docket.borrow_mut(), &changed);
        if cfg!(test) && changed != Changed::Fleet {
            assert!(judgement == checks::judge(&survey), "a check rests on another host");
        }
        Some((judgement, changed))
    }

    pub fn take_rewired(&self) -> bool {
        self.is_rewired.take()
    }

    /// The host that this one is a second name for. It is given once for each machine.
    pub fn first_alias(&self, peer: &Peer, index: usize) -> Option<usize> {
        // Behind a proxy only a name is known, which says too little.
        peer.address.parse::<std::net::SocketAddr>().ok()?;
        let mut machines = self.machines.borrow_mut();
        machines
            .entry((peer.bastion.clone(), peer.address.clone()))
            .or_insert(Some(index))
            .take_if(|first| *first != index)
    }

    pub fn is_vetted(&self, index: usize) -> bool {
        self.vetted.borrow().contains(&index)
    }

    pub fn vet(&self, index: usize) {
        self.vetted.borrow_mut().insert(index);
    }
}
