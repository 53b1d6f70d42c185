//! What a check declares about itself.

use super::gap::Judged;
use super::{Host, Site, View};
use crate::inventory::Role;
use crate::model::{Platform, Subject, Verdict};

pub const SHARP_SETUP: &str = "NVIDIA SHARP manual, Setting up the environment";
pub const SHARP_MANUAL: &str = "NVIDIA SHARP manual";
pub const GIB_GUIDE: &str = "Google, Install gIB NCCL plugins";
pub const NCCL_GUIDE: &str = "NCCL user guide, Troubleshooting";
pub const NGC_NOTES: &str = "NVIDIA NGC release notes";
pub const PRACTICE: &str = "sharpdeck";

pub type Observations = Vec<(Subject, Judged)>;

/// What a check is asked about. A gap in place of observations stands for all of that.
#[derive(Clone, Copy)]
pub enum Judge {
    /// Each compute host that was reached. Of the other hosts it may know only their norms, as it
    /// is not asked again when they change.
    Host(fn(&View, &Host) -> Judged),
    /// The same, with answers on its GPUs, rails or cables.
    Parts(fn(&View, &Host) -> Judged<Observations>),
    Subnet(fn(&View, &Site) -> Judged),
    /// Each subnet, with answers on its switches or cables.
    Wiring(fn(&View, &Site) -> Judged<Observations>),
    /// All compute hosts at once, and any others. A compute host that gets no answer was not run.
    Fleet(fn(&View) -> Judged<Observations>),
    /// Each host of a role that was reached.
    Role(Role, fn(&Host) -> Judged),
}

/// What a check's answer waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Reading,
    SecondSweep,
    Load(&'static str),
}

#[derive(Clone, Copy)]
pub struct Check {
    pub id: &'static str,
    pub rule: &'static str,
    /// Where the rule comes from.
    pub source: &'static str,
    /// What its one-key fix does, if it has one.
    pub remedy: &'static str,
    pub facts: &'static [&'static str],
    /// It is skipped on other platforms.
    pub platform: Option<Platform>,
    /// Among the SHARP steps, or on Google among gIB's.
    pub step: Option<u8>,
    pub rung: Option<usize>,
    pub needs: Needs,
    /// No host is accepted unless it was run.
    pub is_required: bool,
    /// It also holds for a subnet that carries no collectives.
    pub is_for_every_subnet: bool,
    /// It needs no hardware and no daemon, and so can judge an image.
    pub is_of_files: bool,
    pub judge: Judge,
}

impl Check {
    pub const fn new(
        id: &'static str,
        facts: &'static [&'static str],
        judge: Judge,
        source: &'static str,
        rule: &'static str,
    ) -> Self {
        Self {
            id,
            rule,
            source,
            remedy: "",
            facts,
            platform: None,
            step: None,
            rung: None,
            needs: Needs::Reading,
            is_required: true,
            is_for_every_subnet: false,
            is_of_files: false,
            judge,
        }
    }

    pub const fn on(self, platform: Platform) -> Self {
        Self { platform: Some(platform), ..self }
    }

    pub const fn infiniband(self) -> Self {
        self.on(Platform::InfiniBand)
    }

    pub const fn on_every_subnet(self) -> Self {
        Self { is_for_every_subnet: true, ..self }
    }

    pub const fn of_files(self) -> Self {
        Self { is_of_files: true, ..self }
    }

    pub const fn step(self, step: u8) -> Self {
        Self { step: Some(step), ..self }
    }

    pub const fn rung(self, rung: usize) -> Self {
        Self { rung: Some(rung), ..self }
    }

    pub const fn remedy(self, remedy: &'static str) -> Self {
        Self { remedy, ..self }
    }

    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    /// A host can be accepted without it. A fault that it finds still counts.
    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }
}

/// The faults, or if there are none, one verdict on the whole.
pub fn faults_or(faults: Observations, whole: Subject, sound: Verdict) -> Judged<Observations> {
    Ok(if faults.is_empty() { vec![(whole, Ok(sound))] } else { faults })
}

/// Lists a family's checks, each a module with its `CHECK` and, for the tests, its `FAULTS`.
macro_rules! checks {
    ($($name:ident),+ $(,)?) => {

        pub const CHECKS: &[$crate::checks::Check] = &[$($name::CHECK),+];
        #[cfg(test)]
        pub const FAULTS: &[$crate::checks::tests::Faults] = &[$($name::FAULTS),+];
    };
}
pub(crate) use checks;

/// Asks about each compute host. A gap stands for the whole host.
pub fn of_each_host<'a>(
    view: &View<'a>,
    judge: impl Fn(&'a Host) -> Judged<Observations>,
) -> Observations {
    view.compute
        .iter()
        .flat_map(|host| judge(host).unwrap_or_else(|gap| vec![(host.subject(), Err(gap))]))
        .collect()
}
