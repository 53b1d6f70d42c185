//! `/etc/hosts` and `/etc/genders`.

use std::net::IpAddr;
use std::path::Path;

use super::Inventory;
use super::common::{content_lines, each_line};
use crate::base::re;
use crate::inventory::Address;
use crate::inventory::expression::check_name;

fn address_of(word: &str) -> Option<IpAddr> {
    word.split('%').next()?.parse().ok()
}

/// Some line has an address and then a name.
pub fn is_hosts(text: &str) -> bool {
    content_lines(text).any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [address, name, ..] => {
            address_of(address).is_some() && name.starts_with(char::is_alphabetic)
        }
        _ => false,
    })
}

/// Also the IPv6 multicast lines and `fe00::0` that Debian writes.
fn is_no_machine(address: IpAddr) -> bool {
    let is_reserved = matches!(address, IpAddr::V6(six) if six.segments()[0] == 0xfe00);
    address.is_loopback() || address.is_multicast() || address.is_unspecified() || is_reserved
}

/// A line's first name is the host, and the others are its aliases.
pub fn read_hosts(name: &str, text: &str) -> Result<Inventory, String> {
    // This machine's own file needs no addresses, which would hide ssh_config's and known_hosts' names.
    let resolves_here = Path::new(name) == Path::new("/etc/hosts");
    let mut inventory = Inventory::default();
    each_line(name, text, |line| {
        let expected = || format!("expected an address and a name, found `{line}`");
        let [target, host, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(expected());
        };
        if is_no_machine(address_of(target).ok_or_else(expected)?) {
            inventory.leave_out("with a loopback or multicast address", host);
            return Ok(());
        }
        check_name(host)?;
        inventory.add(host)?;
        if !resolves_here && !inventory.addresses.contains_key(host) {
            inventory
                .set_address(host, &Address { host: Some(target.into()), ..Address::default() });
        }
        Ok(())
    })?;
    Ok(inventory)
}

/// By its name, or by attributes that could be no hosts: with a value, or unnumbered and either
/// in a list or said twice.
pub fn is_genders(path: &Path, text: &str) -> bool {
    let lines: Vec<Vec<_>> =
        content_lines(text).map(|line| line.split_whitespace().collect()).collect();
    let attributes: Vec<_> = lines.iter().filter_map(|words| words.get(1)).collect();
    let is_named_so = path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().to_lowercase().contains("genders"));
    let is_telling = |list: &&&str| re!(r"=|^[A-Za-z_-]+,[A-Za-z_,-]+$").is_match(list);
    let repeats = attributes.windows(2).any(|pair| pair[0] == pair[1]);
    is_named_so
        || (lines.iter().all(|words| words.len() <= 2)
            && (attributes.iter().any(is_telling) || repeats))
}

pub fn read_genders(name: &str, text: &str) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    each_line(name, text, |line| {
        let parts = re!(r"^(\S+)(?:\s+(\S+))?$").captures(line);
        let parts = parts.ok_or(format!(
            "expected hosts and then attributes joined by commas, found `{line}`"
        ))?;
        let hosts = inventory.add(&parts[1])?;
        for attribute in parts.get(2).iter().flat_map(|list| list.as_str().split([',', ';'])) {
            inventory.join_label(attribute, hosts.folded());
            if let Some((key, _)) = attribute.split_once('=') {
                inventory.join_label(key, hosts.folded());
            }
        }
        Ok(())
    })?;
    Ok(inventory)
}
