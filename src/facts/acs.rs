//! PCIe Access Control Services on the bridges above GPUs and RDMA adapters. Other bridges do not
//! matter.

use super::gpu::Gpus;
use super::system::System;
use super::{Context, Fact, Known, Sections, probe, value};
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, PartialEq)]
pub struct Acs {
    /// The bridges that send peer-to-peer traffic through the root complex.
    pub redirecting: Vec<String>,
}

impl Acs {
    pub fn request(
        context: Context,
        system: &Known<System>,
        gpus: &Known<Gpus>,
    ) -> Option<Request> {
        let applies =
            context.role == Role::Compute && !value(system)?.is_virtual && value(gpus)?.any();
        let script = r#"
            prove_filters; bridges=$(for d in /sys/bus/pci/devices/*; do
              get "$d/vendor"; case $x in 0x10de|0x15b3) cd -P "$d" && echo "${PWD%/*}" | tr / '\n';; esac
            done | grep -E '^[0-9a-f]+:..:..\..$' | sort -u)
            [ -z "$bridges" ] || has lspci || exit
            for b in $bridges; do
              said=$(lspci -s "$b" -vvv 2>/dev/null) || said=
              case $said in *'access denied'*) echo "unread=$b";; *Capabilities:* | *ACSCtl*) ;; *) echo "unread=$b";; esac
              echo "bridge=$b $(echo "$said" | grep ACSCtl)"
            done
            echo '@@ end'"#;
        applies.then(|| probe(Self::ID, script).by_root())
    }
}

impl Fact for Acs {
    const ID: &'static str = "acs";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections =
            Sections::complete(output).map_err(|why| format!("lspci is missing, or {why}"))?;
        if sections.value("unread").is_some() {
            return Err("lspci could not read the capabilities of a PCIe bridge".into());
        }
        let redirecting = sections.values("bridge").filter(|line| line.contains("SrcValid+"));
        Ok(Self {
            redirecting: redirecting
                .filter_map(|line| line.split(' ').next())
                .map(str::to_owned)
                .collect(),
        })
    }
}
