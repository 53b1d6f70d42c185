//! Whether a host is doing someone's work.

use super::gpu::FIND_SMI;
use super::services::Services;
use super::{Context, Fact, Known, Pace, Sections, probe, value};
use crate::remote::Request;

/// Why the host is busy, if it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Busy(pub Option<&'static str>);

impl Busy {
    pub fn request(context: Context, services: &Known<Services>) -> Option<Request> {
        // Since 24.05 an idle slurmd keeps one "slurmstepd infinity"; a job's has its id in
        // brackets. An allocation with no step has none, and a pod may hold GPUs that it has not
        // opened yet.
        let script = r#"
            see_all; prove_filters; for f in $(grep -lsx slurmstepd /proc/[0-9]*/comm); do grep -qs '\[' "${f%comm}cmdline" && echo slurm=yes; done
            if grep -qsx slurmd /proc/[0-9]*/comm && has sinfo; then
              node=$(t 10 scontrol show aliases 2>/dev/null | tr ' ' ,); host=$(uname -n)
              state=$(t 15 sinfo -ahN -n "${node:-${host%%.*}}" -o %T 2>&1) || echo 'doubt=Slurm does not answer'
              case $state in alloc*|mix*|comp*|draining*|failing*) echo allocation=yes;; esac
            fi
            given=/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
            [ ! -e $given ] || for pod in $(tr '{' '\n' <$given | sed -n 's/.*"PodUID": *"\([^"]*\)".*"ResourceName": *"nvidia\.com.*/\1/p'); do
              [ ! -d "/var/lib/kubelet/pods/$pod" ] || echo pod=yes
            done
            if [ -n "$smi" ]; then
              pids=$(t 20 $smi --query-compute-apps=pid --format=csv,noheader 2>&1); echo "status=$?"
              echo "$pids" | sed -n 's/^[0-9][0-9]*$/gpu=&/p'
            elif [ -e /proc/driver/nvidia/version ]; then echo 'doubt=the GPU driver is loaded, but nvidia-smi was not found'
            fi
            echo '@@ end'"#;
        let request = probe(Self::ID, &format!("{FIND_SMI}{script}")).within(60);
        // Only root may read what the kubelet has given out.
        let has_kubelet =
            value(services).is_some_and(|services| services.running("kubelet").is_some());
        context.role.has_shell().then(|| if has_kubelet { request.by_root() } else { request })
    }
}

impl Fact for Busy {
    const ID: &'static str = "busy";
    const PACE: Pace = Pace::OnDemand;

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let reasons = [
            ("slurm", "a Slurm job is running"),
            ("allocation", "Slurm has allocated it"),
            ("gpu", "processes are using the GPUs"),
            ("pod", "a Kubernetes pod holds GPUs"),
        ];
        if let Some((_, reason)) = reasons.iter().find(|(key, _)| sections.value(key).is_some()) {
            return Ok(Self(Some(reason)));
        }
        // With no GPU, no driver or no library for it, nothing can be using one.
        if let Some(status) =
            sections.value("status").filter(|status| !["0", "6", "9", "12"].contains(status))
        {
            return Err(format!("nvidia-smi ended with status {status}"));
        }
        sections.text("doubt").map_or(Ok(Self(None)), Err)
    }
}
