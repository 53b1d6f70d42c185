//! The settings of a host that fixes and recipes both write.

use super::Work;
use super::ops::Op;
use crate::base::text;
use crate::facts::system::Manager;

pub const SHARP_PROFILE: &str = "/etc/profile.d/sharpdeck-sharp.sh";

pub const GIB_PROFILE: &str = "/etc/profile.d/sharpdeck-gib.sh";

pub const GIB_LOADER: &str = "/etc/ld.so.conf.d/000-sharpdeck-gib.conf";

pub const NO_UPGRADES: &str = "/etc/apt/apt.conf.d/99sharpdeck-no-upgrades";

pub fn sharp_environment(work: &mut Work, folder: &str, mpi: Option<&str>) {
    let mut text = format!(
        "export HPCX_SHARP_DIR={}\nexport \
         LD_LIBRARY_PATH=\"$HPCX_SHARP_DIR/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"\n",
        text::quote(folder)
    );
    text.extend(mpi.map(|mpi| {
        format!("export OMPI_HOME={}\nexport PATH=\"$PATH:$OMPI_HOME/bin\"\n", text::quote(mpi))
    }));
    work.write(SHARP_PROFILE, text);
}

/// The script's settings change with each release, so it is sourced and not copied. It is written
/// for bash, so another shell tries it aside first.
pub fn gib_environment(work: &mut Work, folder: &str) {
    let script = text::quote(&format!("{folder}/scripts/set_nccl_env.sh"));
    let libraries = text::quote(&format!("{folder}/lib64"));
    work.write(GIB_LOADER, format!("{folder}/lib64\n"));
    work.ops.push(Op::Ldconfig);
    // The profile alone satisfies the check, so it comes last: a change that is cut stays a finding.
    work.write(
        GIB_PROFILE,
        format!(
            "if [ -r {script} ] && {{ [ -n \"$BASH_VERSION\" ] || (. {script}) >/dev/null 2>&1; \
             }}; then . {script}; fi\nexport \
             LD_LIBRARY_PATH={libraries}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\n"
        ),
    );
}

pub fn stop_upgrades(work: &mut Work, manager: Manager) {
    match manager {
        Manager::Apt => {
            work.write(NO_UPGRADES, "APT::Periodic::Unattended-Upgrade \"0\";\n".into())
        }
        Manager::Dnf => work.ops.push(Op::DnfTimers { on: false }),
    }
}
