//! What every source of facts has in common.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::inventory::Role;
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub interface: String,
    pub address: String,
    pub port: u16,
}

/// None until it has been read, or where it does not apply; then the value, or why there is none.
/// Hosts that said the same share one value.
pub type Known<T> = Option<Result<Rc<T>, String>>;

pub fn value<T>(known: &Known<T>) -> Option<&T> {
    known.as_ref()?.as_deref().ok()
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Pace {
    /// Cheap enough to repeat every few seconds.
    Quick,
    /// Read at the start, after a change, and on request.
    Full,
    /// Read only before work that needs it.
    OnDemand,
}

/// What a source may know besides its host's other facts.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub role: Role,
    pub settings: &'a Settings,
    /// Where clients should find `sharp_am`, once that is known.
    pub am: Option<&'a Endpoint>,
    pub nccl_path: Option<&'a str>,
}

/// Each also has a function `request`, which is given the context and the facts that its line in
/// the list of sources names, and returns None where the fact does not apply.
pub trait Fact: Sized + PartialEq {
    const ID: &'static str;

    const PACE: Pace = Pace::Full;

    fn parse(output: &str, context: Context) -> Result<Self, String>;
}
