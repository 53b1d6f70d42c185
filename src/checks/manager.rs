//! What a management host's facts say about its managers: the port that each is bound to, and how
//! `sharp_am` is reached.

use super::Host;
use crate::facts::ports::Port;
use crate::facts::{Endpoint, keyfile, number, value};

const AM_PORT: u16 = 6126;

/// How clients talk to `sharp_am`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    /// TCP, usually over IPoIB.
    Sockets,
    Ucx,
}

impl Host {
    /// None if `sharp_am` does not run here; false while it may still die of its start.
    pub fn is_am_stable(&self) -> Option<bool> {
        Some(value(&self.facts.services)?.running("sharp_am")?.is_stable)
    }

    pub fn sm_setting(&self, key: &str) -> Option<&str> {
        keyfile::get(&value(&self.facts.configs)?.opensm.text, None, key)
    }

    pub fn am_setting(&self, key: &str) -> Option<&str> {
        keyfile::get(&value(&self.facts.configs)?.am.text, None, key)
    }

    /// Whether `sharp_am` serves clients on the subnet manager's own host.
    pub fn may_be_a_client(&self) -> bool {
        value(&self.facts.configs)
            .and_then(|configs| keyfile::flag(&configs.am.text, None, "ignore_sm_guids"))
            == Some(false)
    }

    fn port_with_guid(&self, guid: Option<&str>) -> Option<&Port> {
        let guid = number(guid?).filter(|guid| *guid != 0)?;
        self.ports().find(|port| port.guid == guid)
    }

    /// The port that the subnet manager is bound to. Left to itself, OpenSM takes the first that
    /// has a link.
    pub fn sm_port(&self) -> Option<&Port> {
        let argument = value(&self.facts.services)
            .and_then(|services| services.argument("opensm", &["-g", "--guid"]));
        let ufms = || {
            let name = keyfile::get(
                &value(&self.facts.configs)?.ufm.text,
                Some("Server"),
                "fabric_interface",
            )?;
            self.ports().find(|port| port.interfaces.iter().any(|interface| interface.name == name))
        };
        self.port_with_guid(argument)
            .or_else(|| self.port_with_guid(self.sm_setting("guid")))
            .or_else(ufms)
            .or_else(|| self.ports().find(|port| port.is_infiniband && port.has_link))
    }

    pub fn am_port(&self) -> Option<&Port> {
        self.port_with_guid(self.am_setting("ib_port_guid")).or_else(|| self.sm_port())
    }

    fn am_tcp_port(&self) -> u16 {
        self.am_setting("smx_sock_port").and_then(|port| port.parse().ok()).unwrap_or(AM_PORT)
    }

    /// The default changed between releases and an upgrade keeps the old one, so without a setting
    /// the process tells.
    pub fn am_transport(&self) -> Option<Transport> {
        value(&self.facts.configs)?;
        let listens = value(&self.facts.services)?.listening.contains(&self.am_tcp_port());
        match (self.am_setting("smx_protocol"), listens) {
            (Some("1"), _) => Some(Transport::Ucx),
            (Some("2"), _) | (_, true) => Some(Transport::Sockets),
            _ => self.is_am_stable()?.then_some(Transport::Ucx),
        }
    }

    /// Where this host's `sharp_am` listens.
    pub fn am_endpoint(&self) -> Option<Endpoint> {
        if !self.runs("sharp_am") || self.am_transport() != Some(Transport::Sockets) {
            return None;
        }
        let (interface, address) = match self.am_setting("smx_sock_interface") {
            Some(name) => (name, value(&self.facts.configs)?.addresses.get(name)?),
            None => self
                .am_port()?
                .interfaces
                .iter()
                .find_map(|each| Some((&*each.name, each.address.as_ref()?)))?,
        };
        Some(Endpoint {
            interface: interface.into(),
            address: address.clone(),
            port: self.am_tcp_port(),
        })
    }
}
