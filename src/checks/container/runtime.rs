//! `container.runtime`

use crate::checks::check::{Judge, Observations, of_each_host};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::{Check, Host, View};
use crate::facts::runtimes::Runtimes;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "container.runtime",
    &["runtimes", "gpus"],
    Judge::Fleet(judge),
    "NVIDIA Container Toolkit guide",
    "With `--image`: a runtime is there that can give a container the GPUs. All but Apptainer need NVIDIA's toolkit for that.",
)
.optional();

fn gives_gpus(runtime: &str, host: &Runtimes) -> bool {
    match runtime {
        "apptainer" | "singularity" => true,
        "podman" => host.has_device_file,
        "enroot" => host.has_library,
        _ => host.has_hook || host.has_device_file,
    }
}

fn of_host(host: &Host) -> Judged {
    let runtimes = need(&host.facts.runtimes)?;
    let needs_gpus = need(&host.facts.gpus)?.any();
    let mut found = runtimes.found.iter();
    if let Some(runtime) = found.find(|runtime| !needs_gpus || gives_gpus(runtime, runtimes)) {
        return Ok(pass(format!("{runtime} can start it")));
    }
    Ok(match runtimes.found.first().map(String::as_str) {
        None => fail("no_runtime", "no container runtime is installed")
            .advise("Install Docker, Podman, enroot or Apptainer."),
        Some("podman") if runtimes.has_hook => {
            fail("no_device_file", "podman has no CDI file for the GPUs")
                .advise("Run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.")
        }
        // A device plugin, as on GKE, can do without the toolkit.
        Some(runtime @ ("containerd" | "crio")) => {
            unknown(format!("{runtime} is there, and no toolkit of NVIDIA's was found"))
        }
        Some(runtime) => fail("no_toolkit", format!("{runtime} lacks NVIDIA's Container Toolkit"))
            .advise("Install the container-toolkit recipe."),
    })
}

fn judge(view: &View) -> Judged<Observations> {
    only_if(view.survey.image.is_some(), "no image was named")?;
    Ok(of_each_host(view, |host| Ok(vec![(host.subject(), of_host(host))])))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    &[
        (Fail, |s| fact!(s.runtimes).found.clear()),
        (Fail, |s| fact!(s.runtimes).has_library = false),
        (Fail, |s| fact!(s.runtimes).found = vec!["podman".into()]),
        (Pass, |s| {
            *fact!(s.runtimes) = Runtimes { found: vec!["apptainer".into()], ..Default::default() }
        }),
    ]
};
