//! Why a check has no verdict of its own to give.

use crate::facts::Known;
use crate::model::Verdict;

#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// What it needs has not been read or run yet.
    Pending,
    /// It was left out, for this reason.
    NotRun(String),
    Unknown(String),
    /// It does not apply.
    Skip(&'static str),
}

pub type Judged<T = Verdict> = Result<T, Gap>;

pub fn need<T>(known: &Known<T>) -> Judged<&T> {
    match known {
        Some(Ok(fact)) => Ok(fact),
        Some(Err(reason)) => Err(Gap::Unknown(reason.clone())),
        None => Err(Gap::Pending),
    }
}

/// Skips the check, for this reason, unless it applies.
pub fn only_if(applies: bool, otherwise: &'static str) -> Judged<()> {
    if applies { Ok(()) } else { Err(Gap::Skip(otherwise)) }
}
