//! A managed switch's onboard subnet manager, through the MLNX-OS command line.

use super::{Context, Fact};
use crate::base::text;
use crate::inventory::Role;
use crate::remote::{Lane, Request};

#[derive(Clone, Debug, PartialEq)]
pub struct OnboardSm {
    pub is_enabled: bool,
}

/// The remote command for some CLI lines. The double quotes must reach the switch.
pub fn cli(lines: &[&str]) -> String {
    lines.iter().fold("cli -h \"enable\"".into(), |command, line| format!("{command} \"{line}\""))
}

impl OnboardSm {
    pub fn request(context: Context) -> Option<Request> {
        (context.role == Role::Switch)
            .then(|| Request { lane: Lane::Cli, ..Request::read(Self::ID, cli(&["show ib sm"])) })
    }
}

impl Fact for OnboardSm {
    const ID: &'static str = "switch";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        match text::last_line(output).as_str() {
            "enable" => Ok(Self { is_enabled: true }),
            "disable" => Ok(Self { is_enabled: false }),
            other => Err(format!("`show ib sm` printed `{other}`")),
        }
    }
}
