//! `nvlink.imex`

use crate::base::{distinct, text};
use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::gpu::devices::present;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::imex::{Imex, Status};
use crate::model::verdict::{fail, pass};
use crate::model::{Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "nvlink.imex",
    &["imex", "gpus"],
    Judge::Host(judge),
    "NVIDIA IMEX guide",
    "Where IMEX is set up, every node is ready and connected to every other. A split domain still says that it is up.",
);

fn meaning(cell: &str) -> &'static str {
    match cell {
        "!V!" => "the drivers' versions differ",
        "!M!" => "the lists of nodes differ",
        "!A!" | "A" => "authentication does not succeed",
        _ => "some nodes do not reach each other",
    }
}

pub fn of_status(status: &Status) -> Verdict {
    if status.broken.is_empty() && status.unready().next().is_none() && status.domain == "UP" {
        return pass(format!("IMEX connects {}", text::count(status.nodes.len(), "node")));
    }
    let causes = Vec::from_iter(distinct(status.broken.iter().map(|cell| meaning(cell))));
    let why =
        if causes.is_empty() { format!("it is {}", status.domain) } else { causes.join("; ") };
    fail("split", format!("the IMEX domain is not whole: {why}"))
        .details(status.unready().map(|(address, state)| format!("{address} is {state}")))
        .advise("Give every host of the rack one driver and one /etc/nvidia-imex/nodes_config.cfg, and restart nvidia-imex.")
        .suspecting(Suspect::Fleet)
}

fn judge(_: &View, host: &Host) -> Judged {
    only_if(present(host)?.is_rack_scale(), "no NVLink between hosts")?;
    match need(&host.facts.imex)? {
        Imex::NotInstalled => {
            Err(Gap::Skip("nvidia-imex-ctl is not installed; it is in the package nvidia-imex"))
        }
        Imex::NotSetUp => {
            Err(Gap::Skip("IMEX has no list of nodes; a scheduler may write one for each job"))
        }
        Imex::Answered(status) => Ok(of_status(status)),
    }
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| *fact!(s.imex) = imex("!V!"))]
};
