//! SHARP's state on a UFM appliance, which has a command line and no shell.

use super::{Context, Fact, capture, switch};
use crate::base::{re, text};
use crate::inventory::Role;
use crate::remote::{Lane, Request};

#[derive(Clone, Debug, PartialEq)]
pub struct Appliance {
    pub is_sharp_on: bool,
}

impl Appliance {
    pub fn request(context: Context) -> Option<Request> {
        (context.role == Role::Appliance).then(|| Request {
            lane: Lane::Cli,
            ..Request::read(Self::ID, switch::cli(&["show ib sharp"]))
        })
    }
}

impl Fact for Appliance {
    const ID: &'static str = "appliance";

    /// The layout is inferred, so anything else is unknown.
    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let word = capture(re!(r"(?im)^\s*Enabled\s*:\s*(yes|no)\s*$"), output)
            .ok_or_else(|| format!("`show ib sharp` printed `{}`", text::last_line(output)))?;
        Ok(Self { is_sharp_on: word.eq_ignore_ascii_case("yes") })
    }
}
