//! `sm.routing`

use std::collections::BTreeSet;

use crate::base::{re, text};
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::site::Site;
use crate::checks::survey::Survey;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::fabric::topology::{Node, Shape, Topology};
use crate::facts::logs::opensm::SmLog;
use crate::facts::managers::{ConfigFile, Configs};
use crate::facts::{capture, keyfile, number, value};
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Fix, Status, Verdict};

pub const CHECK: Check = Check::new(
    "sm.routing",
    &["opensm.log", "configs"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "The engine in the log is one that SHARP supports: updn, ar_updn, ftree or ar_ftree on \
         a tree; dfp on DragonFly+; dor with `dor_hyper_cube_mode` on a hypercube.",
)
.infiniband()
.step(2)
.remedy(
    "on a plain tree, sets the engine, names the top switches as roots unless the site has \
         a root file, and restarts the subnet manager",
);

/// The name of the root file that the fix writes, beside opensm.conf. Any other is the site's.
const OUR_ROOTS: &str = "sharp_roots.conf";

/// Upstream OpenSM's other engines. Of an engine that is neither here nor supported, nothing is
/// known.
const UNSUPPORTED: &[&str] =
    &["minhop", "dnup", "file", "lash", "torus-2QoS", "sssp", "dfsssp", "nue"];

/// NVIDIA's OpenSM takes the first, and any other passes over it.
pub const TREE_ENGINES: &str = "ar_updn,updn";

/// Where the engine that the fix sets gets its roots.
pub enum Roots<'a> {
    /// The site's own file, which stays as it is.
    Kept(&'a ConfigFile),
    Written {
        path: String,
        guids: Vec<u64>,
    },
}

fn made_for(engine: &str) -> Option<Shape> {
    match engine {
        "ar_updn" | "updn" | "ar_ftree" | "ftree" => Some(Shape::Tree),
        "dfp" => Some(Shape::DragonflyPlus),
        "dor" => Some(Shape::Hypercube),
        _ => None,
    }
}

pub fn is_supported(engine: &str) -> bool {
    made_for(engine).is_some()
}

pub fn routing_verdict(log: &SmLog, conf: &str, shape: Option<Shape>) -> Verdict {
    let engine = match &log.engine {
        Some(engine) => engine.as_str(),
        None if log.is_standby => {
            return unknown("this subnet manager is a standby, and routes nothing");
        }
        None => {
            return unknown("the log does not say which routing engine is active").advise(
                "OpenSM may hold the line in its buffer. `pkill -USR1 -x opensm` writes it out, \
                 and `force_log_flush TRUE` in opensm.conf keeps it so.",
            );
        }
    };
    let configured = keyfile::engines(conf);
    let wanted = configured.first().filter(|_| configured.iter().all(|each| each != engine));
    let lacks_mode =
        shape.is_some() && keyfile::flag(conf, None, "dor_hyper_cube_mode") != Some(true);
    let verdict = match (made_for(engine), shape, wanted) {
        (Some(Shape::Hypercube), ..) if lacks_mode => {
            fail("no_cube_mode", "dor is active without dor_hyper_cube_mode")
        }
        (Some(own), Some(seen), _) if own != seen && seen != Shape::Irregular => warn(
            "wrong_shape",
            format!("{engine} is active, which is for a {own}; the wiring looks like a {seen}"),
        ),
        (Some(_), ..) => return pass(format!("{engine} is active")),
        (None, ..) if !UNSUPPORTED.contains(&engine) => {
            unknown(format!("{engine} is active; whether SHARP supports it is not published"))
        }
        (_, _, Some(wanted)) => {
            fail("fell_back", format!("{wanted} is configured, but OpenSM fell back to {engine}"))
        }
        _ => fail("unsupported", format!("{engine} is active, which SHARP does not support")),
    };
    let reason = log.reason.iter().map(|reason| format!("OpenSM's reason: {reason}"));
    let quoted =
        keyfile::line(conf, None, "routing_engine").map(|line| format!("opensm.conf has: {line}"));
    verdict.details(reason.chain(quoted))
}

/// OpenSM reads one GUID from the start of each line. NVIDIA's also takes the name of a port group.
fn guids_in(file: &ConfigFile) -> BTreeSet<u64> {
    file.text.lines().filter_map(|line| number(capture(re!(r"^\s*(0x\w+)"), line)?)).collect()
}

fn sites_own_roots(configs: &Configs) -> Option<&ConfigFile> {
    configs.roots.as_ref().filter(|file| !file.path.ends_with(&format!("/{OUR_ROOTS}")))
}

fn compare(file: &ConfigFile, topology: &Topology) -> String {
    let listed = guids_in(file);
    let roots = topology.roots();
    let shared = roots.iter().filter(|root| listed.contains(&root.guid)).count();
    let others = text::count(listed.len() - shared, "other GUID");
    format!("{} names {shared} of the {} top switches, and {others}", file.path, roots.len())
}

/// The roots that an up/down engine would get, or why the fix is not offered.
pub fn predict<'a>(survey: &Survey, site: &Site, host: &'a Host) -> Result<Roots<'a>, String> {
    let by_hand = |why: &str| format!("{why} Set routing_engine by hand.");
    let (Ok(topology), Some(configs)) = (site.topology(), value(&host.facts.configs)) else {
        return Err(by_hand("The whole topology is not known."));
    };
    let flags = ["-R", "--routing_engine", "-a", "--root_guid_file"];
    if value(&host.facts.services)
        .is_some_and(|services| services.argument("opensm", &flags).is_some())
    {
        return Err("OpenSM's command line sets the engine or the roots, and overrides its file. \
                 Change it where the service gets its options."
            .into());
    }
    let roots: Vec<_> = topology.roots().iter().map(|root| root.guid).collect();
    if topology.shape != Shape::Tree || roots.is_empty() {
        return Err(by_hand(&format!("The wiring is no plain tree ({}).", topology.shape)));
    }
    if topology.strays().next().is_some() {
        return Err(by_hand("A stray cable joins two switches; see fabric.strays."));
    }
    let is_a_target_under = |switch: &Node| {
        let mut ports = survey.hosts.iter().flat_map(Host::ports);
        ports.any(|port| topology.switch_of(port.guid).is_some_and(|own| own.guid == switch.guid))
    };
    if let Some([one, other]) = topology
        .without_common_top()
        .into_iter()
        .find(|pair| pair.iter().all(|each| is_a_target_under(each)))
    {
        return Err(by_hand(&format!(
            "No switch is above both {} and {}, so up/down routing would part their hosts.",
            one.name, other.name
        )));
    }
    let Some(file) = sites_own_roots(configs) else {
        let folder = configs.opensm.path.rsplit_once('/').map_or("/etc", |(folder, _)| folder);
        return Ok(Roots::Written { path: format!("{folder}/{OUR_ROOTS}"), guids: roots });
    };
    let listed = guids_in(file);
    // Routes cross only the roots that are named, so a short list would idle the other top
    // switches.
    let names_most = listed.len() * 4 >= roots.len() * 3;
    let names_the_top = names_most && listed.iter().all(|guid| roots.contains(guid));
    let has_failed_with_it =
        keyfile::engines(&configs.opensm.text).iter().any(|engine| engine.ends_with("updn"));
    if names_the_top && !has_failed_with_it {
        Ok(Roots::Kept(file))
    } else {
        Err(by_hand("The site has its own root file, which is left alone; check it."))
    }
}

fn judge(view: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let configs = need(&host.facts.configs)?;
    let log = need(&host.facts.sm_log)?;
    if !host.runs("opensm") {
        return Ok(unknown("no subnet manager runs on the management host"));
    }
    if let Err(Gap::Pending) = site.subnet() {
        return Err(Gap::Pending);
    }
    let topology = site.topology().ok();
    let mut verdict =
        routing_verdict(log, &configs.opensm.text, topology.map(|topology| topology.shape));
    verdict.details.extend(
        sites_own_roots(configs).zip(topology).map(|(file, topology)| compare(file, topology)),
    );
    if verdict.status != Status::Fail {
        return Ok(verdict);
    }
    Ok(match predict(view.survey, site, host) {
        Ok(_) => verdict.fix(Fix::named("set_routing")),
        Err(advice) => verdict.advise(advice),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.ufm.sm_log).engine = Some("minhop".into())),
        (Warn, |s| fact!(s.ufm.sm_log).engine = Some("dfp".into())),
        (Unknown, |s| fact!(s.ufm.sm_log).engine = Some("dfp2".into())),
    ]
};
