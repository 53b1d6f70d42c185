//! Whether a compute host can open a TCP connection to `sharp_am`.

use super::ports::Ports;
use super::{Context, Fact, Known, Sections, probe, value};
use crate::base::text::quote;
use crate::inventory::Role;
use crate::remote::Request;

#[derive(Clone, Debug, PartialEq)]
pub struct Reach {
    pub is_open: bool,
}

impl Reach {
    pub fn request(context: Context, ports: &Known<Ports>) -> Option<Request> {
        let am = context.am.filter(|_| context.role == Role::Compute)?;
        value(ports)?.0.iter().find(|port| port.is_infiniband)?;
        let script = r#"
            echo "target=$1:$2"
            if has bash && has timeout; then BASH_ENV= t 3 bash --norc -c 'exec 3<>"/dev/tcp/$0/$1"' "$@"
            elif has nc; then nc -z -w 3 "$@"
            else exit; fi
            echo "status=$?""#;
        Some(
            probe(Self::ID, &format!("set -- {} {}{script}", quote(&am.address), am.port)).with(am),
        )
    }
}

impl Fact for Reach {
    const ID: &'static str = "reach";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let status = Sections::new(output)
            .value("status")
            .ok_or("neither bash nor nc is there to try the port with")?;
        match status {
            "0" => Ok(Self { is_open: true }),
            "1" | "124" => Ok(Self { is_open: false }),
            _ => Err(format!("trying the port ended with status {status}")),
        }
    }
}
