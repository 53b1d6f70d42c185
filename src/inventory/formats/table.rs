//! Rows of cells under titles, whether a spreadsheet or a program's table held them.

use std::net::IpAddr;
use std::ops::Range;

use super::Inventory;
use super::common::{STOPPED, is_stopped, role_named};
use crate::base::re;
use crate::base::sheets::{Row, normal};
use crate::inventory::{Address, Place};

/// The surer ones first.
const HOST_TITLES: &[&str] = &[
    "hostname",
    "nodename",
    "nodelist",
    "hostnames",
    "fqdn",
    "host",
    "node",
    "server",
    "name",
    "hosts",
    "nodes",
];
/// How far down a header is looked for.
const MOST_TITLE_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    /// With its place among the titles.
    Host(usize),
    Setting(&'static str),
    Role,
    Group,
    /// A group too.
    Rack,
    /// Its place in the rack.
    Height,
    State,
    Other,
}

fn column(title: &str) -> Column {
    let title = normal(title);
    match title.as_str() {
        "address" | "ip" | "ipaddress" | "mgmtip" | "managementip" | "internalip" | "nodeaddr" => {
            Column::Setting("address")
        }
        "user" | "username" | "sshuser" => Column::Setting("user"),
        "port" | "sshport" => Column::Setting("port"),
        "role" | "type" => Column::Role,
        "group" | "groups" | "unit" | "su" | "pod" | "partition" | "partitions" | "zone"
        | "machinetype" | "roles" | "labels" | "availfe" | "availfeatures" => Column::Group,
        "rack" => Column::Rack,
        "u" | "ru" | "rackunit" | "uheight" | "position" => Column::Height,
        "status" | "state" => Column::State,
        _ => HOST_TITLES.iter().position(|each| *each == title).map_or(Column::Other, Column::Host),
    }
}

/// As `Rack` and `IP` are. A host may well be called `node` or `login`.
pub fn is_title_of_other_things(word: &str) -> bool {
    !matches!(column(word), Column::Host(_) | Column::Other)
}

pub struct Header {
    /// Among the rows.
    pub index: usize,
    columns: Vec<Column>,
    host: Column,
}

/// As `gpu01` is, and `ok` or `12` is not.
pub fn is_numbered_name(cell: &str) -> bool {
    re!(r"^[A-Za-z][\w.\[\]-]*\d[\w.\[\],-]*$").is_match(cell)
}

impl Header {
    /// Titles hold no address and no bare number.
    fn of(index: usize, row: &Row) -> Option<Self> {
        if row
            .cells
            .iter()
            .any(|cell| cell.parse::<IpAddr>().is_ok() || cell.parse::<u32>().is_ok())
        {
            return None;
        }
        let columns: Vec<_> = row.cells.iter().map(|cell| column(cell)).collect();
        let ranks = columns
            .iter()
            .filter_map(|each| if let Column::Host(rank) = each { Some(*rank) } else { None });
        Some(Self { index, host: Column::Host(ranks.min()?), columns })
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    fn is_slurms(&self) -> bool {
        self.host == column("nodelist") || self.host == column("hostnames")
    }

    fn known(&self) -> usize {
        self.columns.iter().filter(|each| **each != Column::Other).count()
    }

    fn position(&self) -> usize {
        self.columns.iter().position(|each| *each == self.host).unwrap_or(0)
    }

    /// A row with a word such as `server` in it is no header if hosts stand beside or above it.
    fn is_among_hosts(&self, rows: &[Row]) -> bool {
        let is_data = |row: &Row| {
            row.cells.len() == self.width()
                && row.cells.first().is_some_and(|cell| is_numbered_name(cell))
        };
        self.known() == 1 && rows[..=self.index].iter().any(is_data)
    }

    /// The row with the most titles that are known, and then the surest. A caption such as
    /// `Name,alpha` may stand above it.
    pub fn find(rows: &[Row]) -> Option<Self> {
        let mut best: Option<Self> = None;
        for (index, row) in rows.iter().enumerate().take(MOST_TITLE_ROWS) {
            let has_begun = |best: &Self| {
                row.cells.get(best.position()).is_some_and(|cell| is_numbered_name(cell))
            };
            match Self::of(index, row).filter(|header| !header.is_among_hosts(rows)) {
                Some(header) if best.as_ref().is_none_or(|best| header.merit() > best.merit()) => {
                    best = Some(header)
                }
                None if best.as_ref().is_some_and(has_begun) => break,
                _ => {}
            }
        }
        best
    }

    fn merit(&self) -> impl Ord {
        let rank = if let Column::Host(rank) = self.host { rank } else { usize::MAX };
        (self.known(), std::cmp::Reverse(rank))
    }

    /// The columns of each of the tables that stand side by side.
    fn blocks(&self) -> Vec<Range<usize>> {
        let hosts = (0..self.width()).filter(|&index| self.columns[index] == self.host);
        let starts: Vec<_> =
            hosts.map(|index| index - self.position()).chain([self.width()]).collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Another table's header, further down. A row that names a host is none.
    fn successor(&self, index: usize, row: &Row) -> Option<Self> {
        let next = Self::of(index, row)
            .filter(|_| !row.cells.iter().any(|cell| is_numbered_name(cell)))?;
        (next.host == self.host
            || next.known() > 1
                && row.cells.iter().all(|cell| cell.is_empty() || column(cell) != Column::Other))
        .then_some(next)
    }

    pub fn host_of<'a>(&self, cells: &'a [String]) -> &'a str {
        cells.get(self.position()).map_or("", String::as_str)
    }
}

fn is_total(cells: &[String], host: &str) -> bool {
    let says_total = |cell: &str| re!(r"(?i)^(sub|grand )?totals?(\s|:|$)").is_match(cell);
    let is_no_name = says_total(host) || !re!(r"^[A-Za-z]\S*$").is_match(host);
    is_no_name && host.parse::<IpAddr>().is_err() && cells.iter().any(|cell| says_total(cell))
}

/// `#N/A` and `#3` are cells, and `# spare` is a remark.
fn is_remark(cells: &[String], host: &str) -> Result<bool, String> {
    let first = cells.first().map_or("", String::as_str);
    if !first.starts_with('#') || re!(r"(?i)^#(\d+|N/A|[A-Z/0]+[!?])$").is_match(first) {
        return Ok(false);
    } else if is_numbered_name(host) {
        return Err(format!(
            "`{first}` could be a cell, or could leave {host} out; remove the `#` or the row"
        ));
    }
    Ok(true)
}

fn read_cell(
    inventory: &mut Inventory,
    hosts: &str,
    column: Column,
    cell: &str,
    address: &mut Address,
) -> Result<(), String> {
    match column {
        Column::Setting("port") => address.set("port", cell.trim_end_matches(".0"))?,
        Column::Setting(key) => address.set(key, cell)?,
        Column::Role => {
            inventory.roles.extend(role_named(cell).map(|role| (role, hosts.to_owned())))
        }
        // Slurm stars its default partition, and a custom machine type has its details in brackets.
        Column::Group | Column::Rack => {
            for group in cell.split(" (").next().unwrap_or_default().split([',', ';']) {
                inventory.join_label(group.trim().trim_end_matches('*'), hosts);
            }
        }
        Column::Host(_) | Column::Height | Column::State | Column::Other => {}
    }
    Ok(())
}

fn read_block(
    inventory: &mut Inventory,
    header: &Header,
    block: Range<usize>,
    row: &[String],
) -> Result<(), String> {
    let cells = row.get(block.start..block.end.min(row.len())).unwrap_or_default();
    let host = header.host_of(cells);
    let filled = || {
        header.columns[block.clone()]
            .iter()
            .zip(cells)
            .filter(|(_, cell)| !re!(r"^(|<none>|\(null\))$").is_match(cell))
    };
    // `sinfo` has a row for a partition without nodes.
    let counts_none = host.is_empty()
        && header.is_slurms()
        && filled().any(|(_, cell)| re!(r"^0(/0)*$").is_match(cell));
    if filled().next().is_none() || counts_none || is_total(cells, host) || is_remark(cells, host)?
    {
        return Ok(());
    } else if host.is_empty() || host.contains(char::is_whitespace) || host.parse::<u64>().is_ok() {
        let column = block.start + header.position() + 1;
        return Err(format!("expected one host name in column {column}, found `{host}`"));
    } else if filled().any(|(column, cell)| *column == Column::State && is_stopped(cell)) {
        crate::inventory::parse(host)?.iter().for_each(|name| inventory.leave_out(STOPPED, name));
        return Ok(());
    }
    let hosts = inventory.add(host)?;
    let mut address = Address::default();
    for (column, cell) in filled() {
        read_cell(inventory, hosts.folded(), *column, cell, &mut address)?;
    }
    let under =
        |wanted| filled().find(|(column, _)| **column == wanted).map_or("", |(_, cell)| cell);
    let place = Place::new(under(Column::Rack), under(Column::Height));
    for host in hosts.iter() {
        inventory.set_address(host, &address);
        inventory.places.put(host, place.clone());
    }
    Ok(())
}

/// `name` is the file's, for errors.
pub fn read(
    inventory: &mut Inventory,
    name: &str,
    rows: &[Row],
    mut header: Header,
) -> Result<(), String> {
    for (index, row) in rows.iter().enumerate().skip(header.index + 1) {
        if let Some(next) = header.successor(index, row) {
            header = next;
            continue;
        }
        for block in header.blocks() {
            read_block(inventory, &header, block, &row.cells)
                .map_err(|cause| format!("{name}:{}: {cause}", row.line))?;
        }
    }
    Ok(())
}

pub fn no_header(name: &str) -> String {
    format!("{name}:1: no column is titled hostname, host, node or name; add a row of titles")
}
