//! The one answer to "will this container run?", and the `ENV` lines that an image needs.

use serde_json::{Value, json};

use crate::base::worded;
use crate::checks::Host;
use crate::facts::gib_script::Exports;
use crate::facts::value;
use crate::inventory::NodeSet;
use crate::model::{Finding, Status};

/// These decide whether it starts. The others tell how well it will do.
const DECIDING: [&str; 4] =
    ["container.runtime", "container.driver", "container.compute", "ssh.reach"];

worded! {
    pub enum Prospect { Runs = "runs", Unknown = "unknown", Fails = "fails" }
}

pub struct ImageVerdict<'a> {
    name: &'a str,
    /// Only those with hosts, the worst last.
    hosts: Vec<(Prospect, NodeSet)>,
}

impl<'a> ImageVerdict<'a> {
    pub fn of(name: &'a str, findings: &[Finding]) -> Self {
        let hosts_where = |is_meant: &dyn Fn(&Finding) -> bool| {
            let meant = findings
                .iter()
                .filter(|each| DECIDING.contains(&each.check.as_str()) && is_meant(each));
            meant.fold(NodeSet::default(), |all, finding| all.union(&finding.hosts))
        };
        let fails = hosts_where(&|each| each.status == Status::Fail);
        let doubted = hosts_where(&|each| each.status == Status::Unknown || each.unrun.is_some())
            .minus(&fails);
        let sound = hosts_where(&|each| each.check != "ssh.reach").minus(&fails).minus(&doubted);
        let all = [(Prospect::Runs, sound), (Prospect::Unknown, doubted), (Prospect::Fails, fails)];
        Self { name, hosts: all.into_iter().filter(|(_, hosts)| !hosts.is_empty()).collect() }
    }

    pub fn json(&self) -> Value {
        let verdict = self.hosts.last().map_or(Prospect::Unknown, |(worst, _)| *worst);
        let hosts: std::collections::BTreeMap<_, _> = self.hosts.iter().cloned().collect();
        json!({ "image": { "name": self.name, "verdict": verdict, "hosts": hosts } })
    }

    pub fn line(&self) -> String {
        let parts = self.hosts.iter().map(|(prospect, hosts)| match prospect {
            Prospect::Runs => format!("will run on {hosts}"),
            Prospect::Unknown => format!("cannot be judged on {hosts}"),
            Prospect::Fails => format!("will NOT run on {hosts}"),
        });
        format!("Verdict: {} {}", self.name, parts.collect::<Vec<_>>().join("; "))
    }
}

fn env_line(name: &str, value: &str) -> String {
    format!("ENV {name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

/// What a login's profile would set, which a container's command does not read. `gib` is what its
/// script sets, where that is needed.
pub fn env_lines(host: &Host, gib: Option<Exports>) -> Vec<String> {
    let Some(libraries) = value(&host.facts.libraries) else { return Vec::new() };
    let mut lines = Vec::new();
    let mut folders = Vec::new();
    if let Some((folder, exports)) = libraries.gib_folder.as_ref().zip(gib) {
        folders.push(format!("{folder}/lib64"));
        lines.extend(exports.fixed.iter().map(|(name, value)| env_line(name, value)));
        if !exports.computed.is_empty() {
            let names = exports.computed.join(", ");
            lines.push(format!(
                "# {names}: source {folder}/scripts/set_nccl_env.sh when the container starts"
            ));
        }
    }
    if let Some(sharp) = libraries.usable_sharp() {
        lines.push(env_line("HPCX_SHARP_DIR", &sharp.folder));
        folders.push(format!("{}/lib", sharp.folder));
        if let Some(hpcx) = sharp.folder.strip_suffix("/sharp").filter(|_| sharp.hpcx.is_some()) {
            folders.push(format!("{hpcx}/nccl_rdma_sharp_plugin/lib"));
            lines.push(env_line("OMPI_HOME", &format!("{hpcx}/ompi")));
            lines.push(env_line("PATH", &format!("${{PATH}}:{hpcx}/ompi/bin")));
        }
    }
    if !folders.is_empty() {
        let path = folders.join(":") + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
        lines.push(env_line("LD_LIBRARY_PATH", &path));
    }
    lines
}
