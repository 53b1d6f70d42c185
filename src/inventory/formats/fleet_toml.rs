//! Our own `fleet.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use crate::base::toml_file;
use crate::inventory::fleet::Expected;
use crate::inventory::{Address, Inventory, Place, Role};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    name: Option<String>,
    #[serde(alias = "color")]
    colour: Option<String>,
    platform: Option<String>,
    hosts: Option<Spanned<String>>,
    groups: BTreeMap<String, String>,
    roles: BTreeMap<Role, Spanned<String>>,
    expect: Expected,
    host: BTreeMap<String, Spanned<Connection>>,
    /// The unit of each host and switch in each rack.
    rack: BTreeMap<String, BTreeMap<String, u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Connection {
    address: Option<String>,
    port: Option<u16>,
    user: Option<String>,
    identity: Option<String>,
    ssh_options: Vec<String>,
}

pub fn read(name: &str, text: &str) -> Result<Inventory, String> {
    let file: File = toml_file::parse(name, text)?;
    let placed = |offset: usize| move |cause: String| toml_file::at(name, text, offset, &cause);
    let File { name, colour, platform, groups, expect: expected, .. } = file;
    let mut inventory =
        Inventory { name, colour, platform, groups, expected, ..Inventory::default() };
    for hosts in file.hosts.iter().chain(file.roles.values()) {
        inventory.add(hosts.get_ref()).map_err(placed(hosts.span().start))?;
    }
    inventory.roles =
        file.roles.into_iter().map(|(role, hosts)| (role, hosts.into_inner())).collect();
    for (rack, units) in file.rack {
        for (name, unit) in units {
            inventory.places.put(&name, Place { rack: rack.clone(), unit: Some(unit) });
        }
    }
    for (hosts, connection) in file.host {
        let placed = placed(connection.span().start);
        let Connection { address: host, port, user, identity, ssh_options } =
            connection.into_inner();
        let mut address = Address { port, identity, options: ssh_options, ..Address::default() };
        for (key, value) in [("address", host), ("user", user)] {
            value.map_or(Ok(()), |value| address.set(key, &value)).map_err(placed)?;
        }
        for host in inventory.add(&hosts).map_err(placed)?.iter() {
            inventory.set_address(host, &address);
        }
    }
    Ok(inventory)
}
