//! The plans behind one-key fixes.

use super::ops::Op;
use super::{Assignments, Ending, Plan, Work, managers};
use crate::base::text;
use crate::checks::trees::Allocation;
use crate::checks::{Finding, Fix, Host, Site, Survey, ipoib};
use crate::facts::system::Manager;
use crate::facts::{Known, value};
use crate::inventory::{NodeSet, Role};

pub const SHARP_PROFILE: &str = "/etc/profile.d/sharpdeck-sharp.sh";
pub const GIB_PROFILE: &str = "/etc/profile.d/sharpdeck-gib.sh";
pub const GIB_LOADER: &str = "/etc/ld.so.conf.d/000-sharpdeck-gib.conf";
pub const MEMLOCK: &str = "/etc/security/limits.d/99-sharpdeck-memlock.conf";
pub const NO_UPGRADES: &str = "/etc/apt/apt.conf.d/99sharpdeck-no-upgrades";

pub fn read<T>(known: &Known<T>) -> Result<&T, Ending> {
    known
        .as_ref()
        .ok_or_else(|| Ending::unknown("the host has not been read"))?
        .as_ref()
        .map_err(Ending::unknown)
}

impl Fix {
    pub fn title(&self) -> String {
        match self {
            Self::RaiseIpoib => "Raise IPoIB".into(),
            Self::StartAm => "Start sharp_am".into(),
            Self::OpenAmPort => "Open sharp_am's port on IPoIB".into(),
            Self::SetAmKey { key, value } => format!("Set {key} to {value}"),
            Self::EnableSharp => "Turn SHARP on".into(),
            Self::StartSm => "Start the subnet manager".into(),
            Self::DisableSwitchSm => "Turn the switch's subnet manager off".into(),
            Self::SetRouting => "Set a supported routing engine".into(),
            Self::Install { recipe, version } => {
                format!("Install {recipe} {}", version.as_deref().unwrap_or_default())
                    .trim_end()
                    .into()
            }
            Self::SharpEnvironment => "Set SHARP's variables".into(),
            Self::GibEnvironment => "Switch gIB on".into(),
            Self::Memlock => "Lift the locked-memory limit".into(),
            Self::Peermem => "Load nvidia-peermem".into(),
            Self::StopUpgrades => "Turn automatic upgrades off".into(),
            Self::FinishDpkg => "Finish the interrupted dpkg run".into(),
            Self::Site { id } => format!("Mend site.{id}"),
        }
    }

    /// Fixes of the fabric's managers, which can be staged to share one restart.
    pub fn is_for_manager(&self) -> bool {
        matches!(
            self,
            Self::StartAm
                | Self::SetAmKey { .. }
                | Self::EnableSharp
                | Self::StartSm
                | Self::DisableSwitchSm
                | Self::SetRouting
        )
    }
}

pub fn sharp_environment(work: &mut Work, folder: &str, mpi: Option<&str>) {
    let mut text = format!(
        "export HPCX_SHARP_DIR={}\nexport LD_LIBRARY_PATH=\"$HPCX_SHARP_DIR/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"\n",
        text::quote(folder)
    );
    text.extend(mpi.map(|mpi| {
        format!("export OMPI_HOME={}\nexport PATH=\"$PATH:$OMPI_HOME/bin\"\n", text::quote(mpi))
    }));
    work.write(SHARP_PROFILE, text);
}

/// The script's settings change with each release, so it is sourced and not copied. It is written for bash, so another
/// shell tries it aside first.
pub fn gib_environment(work: &mut Work, folder: &str) {
    let (script, libraries) = (
        text::quote(&format!("{folder}/scripts/set_nccl_env.sh")),
        text::quote(&format!("{folder}/lib64")),
    );
    work.write(GIB_PROFILE, format!("if [ -r {script} ] && {{ [ -n \"$BASH_VERSION\" ] || (. {script}) >/dev/null 2>&1; }}; then . {script}; fi\nexport LD_LIBRARY_PATH={libraries}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\n"));
    work.write(GIB_LOADER, format!("{folder}/lib64\n"));
    work.ops.push(Op::Ldconfig);
}

pub fn stop_upgrades(work: &mut Work, manager: Manager) {
    match manager {
        Manager::Apt => {
            work.write(NO_UPGRADES, "APT::Periodic::Unattended-Upgrade \"0\";\n".into())
        }
        Manager::Dnf => work.ops.push(Op::DnfTimers { on: false }),
    }
}

fn on_host(survey: &Survey, fix: &Fix, host: &Host) -> Result<Work, Ending> {
    let (facts, mut work) = (&host.facts, Work::default());
    match fix {
        Fix::RaiseIpoib => {
            let down = ipoib::lowered(&ipoib::interfaces(survey, host));
            work.ops.extend(
                down.iter().map(|each| Op::Link { interface: each.name.clone(), up: true }),
            );
        }
        Fix::OpenAmPort => {
            let endpoint =
                host.am_endpoint().ok_or(Ending::unknown("where sharp_am listens is not known"))?;
            work.ops.push(Op::Port {
                firewall: read(&facts.firewall)?.clone(),
                endpoint,
                open: true,
            });
        }
        Fix::SharpEnvironment => {
            let libraries = read(&facts.libraries)?;
            let sharp =
                libraries.usable_sharp().ok_or(Ending::unknown("the SHARP library is gone"))?;
            let beside = sharp
                .hpcx
                .as_ref()
                .and_then(|_| Some(format!("{}/ompi", sharp.folder.rsplit_once('/')?.0)));
            sharp_environment(
                &mut work,
                &sharp.folder,
                beside.as_deref().or(libraries.mpi_folder.as_deref()),
            );
        }
        Fix::GibEnvironment => gib_environment(
            &mut work,
            read(&facts.libraries)?.gib_folder.as_deref().unwrap_or("/usr/local/gib"),
        ),
        Fix::Memlock => {
            work.write(MEMLOCK, "* - memlock unlimited\nroot - memlock unlimited\n".into())
        }
        Fix::Peermem => {
            work.ops.push(Op::Peermem { load: true });
            work.write("/etc/modules-load.d/sharpdeck-peermem.conf", "nvidia-peermem\n".into());
        }
        Fix::StopUpgrades => {
            stop_upgrades(&mut work, read(&facts.system)?.manager().map_err(Ending::unknown)?)
        }
        Fix::FinishDpkg => work.ops.push(Op::FinishDpkg),
        Fix::Site { id } => work.ops.push(Op::Site { id: id.clone(), undo: false }),
        _ => return Err(Ending::unknown("this fix has a plan of its own")),
    }
    Ok(work)
}

/// What a fabric plan interrupts.
pub fn interruption(survey: &Survey, plan: &Plan) -> Vec<String> {
    let Some(host) = plan.confirmation().and_then(|name| survey.host(name)) else {
        return Vec::new();
    };
    let ops = || plan.groups.iter().flat_map(|group| &group.work.ops);
    let stops =
        |daemon| ops().any(|op| matches!(op, Op::Stop { service } if service.daemon() == daemon));
    let what = match () {
        () if ops().any(|op| matches!(op, Op::SwitchSm { .. })) => {
            "The subnet changes its master and is routed again; traffic may pause."
        }
        () if stops("opensm") => {
            "The subnet manager stops for a while: no port can come up, and routes may change when it returns."
        }
        () if stops("sharp_am") => "sharp_am stops for a while, and running SHARP jobs may end.",
        () if ops()
            .any(|op| matches!(op, Op::Revive { service } if service.daemon() == "opensm")) =>
        {
            "The subnet is routed again; traffic may pause."
        }
        () => "Traffic is not interrupted, but every SHARP job depends on this host.",
    };
    let jobs = match Allocation::of(&Site::of(survey, host)).running() {
        Some(count) => format!("SHARP jobs running: {count}."),
        None => "How many SHARP jobs are running is not known.".into(),
    };
    vec![format!("{what} {jobs}")]
}

/// The plan for one finding's fix, or for several fixes of one manager together.
pub fn plan(survey: &Survey, findings: &[&Finding]) -> Plan {
    let mut fixes: Vec<_> = findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
    fixes.dedup();
    let hosts = findings.iter().fold(NodeSet::default(), |all, finding| all.union(&finding.hosts));
    let mut assignments = Assignments::new();
    for host in hosts.iter().filter_map(|name| survey.host(name)) {
        match fixes[..] {
            [fix] if !fix.is_for_manager() => {
                assignments.push((host.name.clone(), on_host(survey, fix, host)))
            }
            _ => assignments.push((host.name.clone(), managers::work(survey, host, &fixes))),
        }
    }
    if fixes.contains(&&Fix::DisableSwitchSm) {
        let switches = survey
            .of_role(Role::Switch)
            .filter(|host| value(&host.facts.switch).is_some_and(|sm| sm.is_enabled));
        assignments.extend(switches.map(|host| {
            (host.name.clone(), Ok(Work { phase: 1, ..Work::of([Op::SwitchSm { on: false }]) }))
        }));
    }
    let mut plan =
        Plan::new(fixes.iter().map(|fix| fix.title()).collect::<Vec<_>>().join("; "), assignments);
    if fixes.contains(&&Fix::DisableSwitchSm) {
        plan = plan.whole_or_nothing();
    }
    plan.notes = interruption(survey, &plan);
    let caveat = fixes.iter().find_map(|fix| match fix {
        Fix::RaiseIpoib => {
            Some("It lasts until a reboot: put it in the network configuration too.".into())
        }
        Fix::OpenAmPort
            if plan
                .groups
                .iter()
                .flat_map(|group| &group.commands)
                .any(|command| command.starts_with("nft")) =>
        {
            Some(
                "An nftables rule lasts until the rules are reloaded: put it in their file too."
                    .into(),
            )
        }
        Fix::Memlock | Fix::SharpEnvironment | Fix::GibEnvironment => {
            Some("It applies to new logins.".into())
        }
        _ => None,
    });
    plan.notes.extend(caveat);
    plan.answering(findings)
}

impl Plan {
    pub fn answering(self, findings: &[&Finding]) -> Self {
        let (ids, checks): (Vec<_>, _) =
            findings.iter().map(|finding| (finding.id.clone(), finding.check.clone())).unzip();
        Self {
            id: crate::base::hash::short(format!("{} {}", self.id, ids.concat())),
            findings: ids,
            checks,
            ..self
        }
    }
}
