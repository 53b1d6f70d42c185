//! A CSV saved from a spreadsheet: any of the usual separators, with title rows above the header.

use super::Inventory;
use super::common::role_named;
use crate::base::re;

const HOST_TITLES: &[&str] = &[
    "hostname",
    "host",
    "nodename",
    "node",
    "server",
    "fqdn",
    "hosts",
    "nodes",
    "hostnames",
    "name",
];

fn normal(title: &str) -> String {
    title.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect()
}

fn rows(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .comment(Some(b'#'));
    builder.from_reader(text.as_bytes()).into_records()
}

pub struct Header {
    separator: u8,
    row: usize,
    titles: Vec<String>,
    host: usize,
}

/// The first row with a host column, under the separator that gives it the most columns.
pub fn find_header(text: &str) -> Option<Header> {
    let candidates = b",;\t|".iter().filter_map(|&separator| {
        rows(text, separator).take(30).flatten().enumerate().find_map(|(row, cells)| {
            let titles: Vec<_> = cells.iter().map(normal).collect();
            let host = HOST_TITLES
                .iter()
                .find_map(|wanted| titles.iter().position(|title| title == wanted))?;
            Some(Header { separator, row, titles, host })
        })
    });
    candidates.max_by_key(|header| header.titles.len())
}

pub fn read(name: &str, text: &str) -> Result<Inventory, String> {
    let header = find_header(text)
        .ok_or(format!("{name}:1: no column is titled hostname, host, node or name"))?;
    let mut inventory = Inventory::default();
    for row in rows(text, header.separator).skip(header.row + 1) {
        let row = row.map_err(|error| format!("{name}: {error}"))?;
        let start = row.position().map_or(0, |place| place.byte() as usize);
        let start = text.len() - text[start..].trim_start().len();
        read_row(&mut inventory, &header, &row)
            .map_err(|cause| crate::base::toml_file::at(name, text, start, &cause))?;
    }
    Ok(inventory)
}

fn read_row(
    inventory: &mut Inventory,
    header: &Header,
    row: &csv::StringRecord,
) -> Result<(), String> {
    let host = row.get(header.host).unwrap_or_default().trim_matches(['"', ' ']);
    let is_footer = |cell: &str| re!(r"(?i)^(sub|grand )?totals?\b").is_match(cell);
    let is_header = normal(host) == header.titles[header.host];
    if row.iter().all(str::is_empty)
        || is_header
        || row.iter().find(|cell| !cell.is_empty()).is_some_and(is_footer)
    {
        return Ok(());
    } else if host.is_empty() || host.contains(' ') {
        return Err(format!(
            "expected one host name in column {}, found `{host}`",
            header.host + 1
        ));
    }
    let hosts = inventory.add(host)?;
    for (title, cell) in header.titles.iter().zip(row).filter(|(_, cell)| !cell.is_empty()) {
        let cell = cell.trim_matches(['"', ' ']);
        let key = match title.as_str() {
            "address" | "ip" | "ipaddress" | "mgmtip" | "managementip" => "address",
            "user" | "username" | "sshuser" => "user",
            "port" | "sshport" => "port",
            "role" | "type" => {
                inventory.roles.extend(role_named(cell).map(|role| (role, host.to_owned())));
                continue;
            }
            "group" | "groups" | "rack" | "unit" | "su" | "pod" => {
                cell.split([',', ';'])
                    .for_each(|group| inventory.join(group.trim(), hosts.folded()));
                continue;
            }
            _ => continue,
        };
        for host in hosts.iter() {
            let cell = if key == "port" { cell.trim_end_matches(".0") } else { cell };
            inventory.addresses.entry(host.to_owned()).or_default().set(key, cell)?;
        }
    }
    Ok(())
}
