//! Whether a host is doing someone's work.

use super::{Context, Fact, Facts, Pace, Sections, probe};
use crate::remote::Request;

/// Why the host is busy, if it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Busy(pub Option<&'static str>);

impl Fact for Busy {
    const ID: &'static str = "busy";
    const PACE: Pace = Pace::OnDemand;

    fn request(_: &Facts, context: Context) -> Option<Request> {
        // Since 24.05 an idle slurmd keeps one "slurmstepd infinity"; a job's has its id in brackets.
        let script = r#"
            for f in $(grep -lsx slurmstepd /proc/[0-9]*/comm); do grep -qs '\[' "${f%comm}cmdline" && echo slurm=yes; done
            if has nvidia-smi; then
              pids=$(t 20 nvidia-smi --query-compute-apps=pid --format=csv,noheader 2>&1); echo "status=$?"
              echo "$pids" | sed -n 's/^[0-9][0-9]*$/gpu=&/p'
            fi
            echo '@@ end'"#;
        context.role.has_shell().then(|| probe(Self::ID, script))
    }

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        // With no GPU, no driver or no library for it, nothing can be using one.
        if let Some(status) = sections.value("status").filter(|status| !["0", "6", "9", "12"].contains(status)) {
            return Err(format!("nvidia-smi ended with status {status}"));
        }
        let reasons = [("slurm", "a Slurm job is running"), ("gpu", "processes are using the GPUs")];
        Ok(Self(reasons.iter().find(|(key, _)| sections.value(key).is_some()).map(|(_, reason)| *reason)))
    }
}
