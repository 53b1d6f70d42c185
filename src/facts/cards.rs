//! What the PCI bus says about the RDMA adapters: which are the bridge to a board's NVSwitches, and
//! which sit by a GPU.

use super::ports::{Port, Ports};
use super::{Context, Fact, Known, Sections, capture, probe, value};
use crate::base::re;
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cards {
    /// The devices whose vital product data has `SW_MNG`. HGX B200 and B300 boards reach their
    /// NVSwitches through them.
    pub bridges: Vec<String>,
    /// The GPUs' folders under `/sys/devices`.
    pub gpus: Vec<String>,
}

/// The host bridge and root port that a device hangs under.
fn root_port(folder: &str) -> Option<&str> {
    capture(re!(r"/(pci[0-9a-f:]+/[0-9a-f:.]+)/"), folder)
}

impl Cards {
    pub fn is_by_gpu(&self, port: &Port) -> bool {
        root_port(&port.folder)
            .is_some_and(|own| self.gpus.iter().any(|gpu| root_port(gpu) == Some(own)))
    }
}

impl Cards {
    pub fn request(context: Context, ports: &Known<Ports>) -> Option<Request> {
        let has_infiniband = value(ports)?.0.iter().any(|port| port.is_infiniband);
        // Only root may read a card's vital product data.
        let script = r#"
            t 20 grep -lsa SW_MNG /sys/class/infiniband/*/device/vpd | sed 's|/sys/class/infiniband/|bridge=|; s|/device/vpd||'
            for d in /sys/bus/pci/devices/*; do
              get "$d/vendor"; [ "$x" = 0x10de ] || continue
              get "$d/class"; case $x in 0x03*) cd -P "$d" && echo "gpu=$PWD";; esac
            done
            echo '@@ end'"#;
        (has_infiniband && context.role == Role::Compute).then(|| probe(Self::ID, script).by_root())
    }
}

impl Fact for Cards {
    const ID: &'static str = "cards";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let all = |key| sections.values(key).map(str::to_owned).collect();
        Ok(Self { bridges: all("bridge"), gpus: all("gpu") })
    }
}
