//! What could start a container on a host, and give it the GPUs.

use super::fact::{Context, Fact};
use super::script::probe;
use super::sections::Sections;
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runtimes {
    /// By their programs' names.
    pub found: Vec<String>,
    /// The hook of NVIDIA's Container Toolkit.
    pub has_hook: bool,
    /// Its library's program, which enroot calls.
    pub has_library: bool,
    /// A Container Device Interface file for NVIDIA's GPUs.
    pub has_device_file: bool,
}

impl Runtimes {
    pub fn request(context: Context) -> Option<Request> {
        // The second folder is the GPU Operator's.
        let script = r#"
PATH=$PATH:/usr/local/nvidia/toolkit
for tool in docker podman enroot apptainer singularity containerd crio; do ! has $tool || echo "runtime=$tool"; done
! has nvidia-container-runtime-hook || echo hook=yes
! has nvidia-container-cli || echo library=yes
for f in /etc/cdi/*nvidia* /run/cdi/*nvidia*; do [ ! -s "$f" ] || echo cdi=yes; done
echo '@@ end'"#;
        (context.role == Role::Compute).then(|| probe(Self::ID, script))
    }
}

impl Fact for Runtimes {
    const ID: &'static str = "runtimes";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        Ok(Self {
            found: sections.values("runtime").map(str::to_owned).collect(),
            has_hook: sections.value("hook").is_some(),
            has_library: sections.value("library").is_some(),
            has_device_file: sections.value("cdi").is_some(),
        })
    }
}
