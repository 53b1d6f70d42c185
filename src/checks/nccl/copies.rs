//! `nccl.copies`

use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::libraries::Origin;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "nccl.copies",
    &["libraries"],
    Judge::Host(judge),
    PRACTICE,
    "Every copy of NCCL (a package's, gIB's, pip's) has one version; otherwise it says which \
     shadows which.",
);

fn judge(_: &View, host: &Host) -> Judged {
    let copies = &need(&host.facts.libraries)?.nccl;
    let first = copies.first().ok_or(Gap::Skip("no copy of NCCL"))?;
    let name = |copy: &crate::facts::libraries::Nccl| {
        format!("{} {}", copy.origin, copy.version.as_deref().unwrap_or("of unknown version"))
    };
    let details = copies.iter().map(|copy| format!("{}: {}", name(copy), copy.path));
    Ok(match copies.iter().find(|copy| copy.version != first.version) {
        None => {
            pass(format!("NCCL from {}", copies.iter().map(name).collect::<Vec<_>>().join(", ")))
        }
        Some(other) if other.origin == Origin::Python => {
            warn("python", format!("in Python, NCCL from {} shadows {}", name(other), name(first)))
        }
        Some(other) if other.origin == Origin::Gib && host.nccl() == other.version.as_deref() => {
            pass(format!("NCCL from {} shadows {}", name(other), name(first)))
        }
        Some(other) => {
            warn("shadowed", format!("NCCL from {} shadows {}", name(first), name(other)))
        }
    }
    .details(details))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| {
        let copies = &mut fact!(s.libraries).nccl;
        copies.push(crate::facts::libraries::Nccl {
            version: Some("2.21.5".into()),
            origin: crate::facts::libraries::Origin::Python,
            ..copies[0].clone()
        });
    })]
};
