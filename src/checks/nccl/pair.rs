//! `nccl.pair`

use crate::base::Requirement;
use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "nccl.pair",
    &["packages"],
    Judge::Host(judge),
    "Debian's and Kali's libnccl-dev",
    "The development package has exactly the library package's version.",
)
.remedy("aligns the pair")
.of_files();

fn judge(_: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    let development = packages
        .version(&["libnccl-dev", "libnccl-devel"])
        .ok_or(Gap::Skip("no development package"))?;
    Ok(match packages.nccl() {
        Some(library) if library == development => pass("the library and its headers match"),
        library => fail(
            "mismatch",
            format!("the headers are {development}, the library {}", library.unwrap_or("missing")),
        )
        .fix(Fix::install("nccl-dev", library.map(|version| Requirement::Exactly(version.into())))),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| drop(fact!(s.packages).installed.insert("libnccl-dev".into(), "2.26.2-1".into())))]
};
