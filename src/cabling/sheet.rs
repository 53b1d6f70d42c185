//! A plan with a row for each cable: UFM's NDT, a point-to-point sheet, or our own export. A sheet
//! with the columns `port` and `hca-name` names the hosts' adapters.

use super::{Plan, PlannedEnd};
use crate::base::re;
use crate::base::sheets::{self, Row, SEPARATORS, normal};
use crate::facts::number;
use crate::inventory::Place;

const MOST_TITLE_ROWS: usize = 30;
const NO_HEADER: &str = "no row has titles for both ends of a cable, such as StartDevice, StartPort, EndDevice and EndPort";

/// One end's columns.
#[derive(Clone, Copy, Default, PartialEq)]
struct Side {
    name: Option<usize>,
    port: Option<usize>,
    kind: Option<usize>,
    guid: Option<usize>,
    rack: Option<usize>,
    unit: Option<usize>,
}

impl Side {
    fn column(&mut self, title: &str) -> &mut Option<usize> {
        match title {
            "port" | "hcaport" => &mut self.port,
            "type" => &mut self.kind,
            "guid" => &mut self.guid,
            "rack" => &mut self.rack,
            "u" | "ru" | "unit" | "uheight" => &mut self.unit,
            _ => &mut self.name,
        }
    }
}

#[derive(PartialEq)]
enum Header {
    Cables([Side; 2]),
    Adapters { port: usize, name: usize },
}

impl Header {
    /// A title that names no end is the first end's the first time, and then the other's.
    fn of(row: &Row) -> Option<Self> {
        let titles: Vec<_> = row.cells.iter().map(|cell| normal(cell)).collect();
        let position = |wanted: &str| titles.iter().position(|title| title == wanted);
        if let (Some(port), Some(name)) = (position("port"), position("hcaname")) {
            return Some(Self::Adapters { port, name });
        }
        let known = re!(
            r"^(?:fields)?(?:(start|source|src|from|a)|(end|destination|dest|dst|to|z|b))?(device|nodename|node|name|hostname|host|switch|hcaport|port|type|guid|rack|uheight|unit|ru|u)$"
        );
        let mut sides = [Side::default(); 2];
        for (index, title) in titles.iter().enumerate() {
            let Some(parts) = known.captures(title) else { continue };
            let is_second = parts.get(2).is_some()
                || (parts.get(1).is_none() && sides[0].column(&parts[3]).is_some());
            sides[usize::from(is_second)].column(&parts[3]).get_or_insert(index);
        }
        sides
            .iter()
            .all(|side| side.name.is_some() && side.port.is_some())
            .then_some(Self::Cables(sides))
    }
}

/// Without the mark by which our exports keep a cell from being taken for a formula.
fn cell(row: &Row, column: Option<usize>) -> &str {
    column.and_then(|index| row.cells.get(index)).map_or("", |cell| cell.trim_start_matches('\''))
}

fn read_end(plan: &mut Plan, row: &Row, side: &Side) -> Result<PlannedEnd, String> {
    let [node, port, guid] = [side.name, side.port, side.guid].map(|column| cell(row, column));
    if node.is_empty() || node.contains('\n') {
        return Err(format!(
            "expected one name in column {}, found `{node}`",
            side.name.unwrap_or(0) + 1
        ));
    } else if !port.contains(|c: char| c.is_ascii_digit()) || port.contains('\n') {
        return Err(format!(
            "expected a port of {node} in column {}, found `{port}`",
            side.port.unwrap_or(0) + 1
        ));
    } else if re!(r"^\d{4}-\d\d-\d\d|^\d{5}(\.\d+)?$|^\d+-[A-Z][a-z][a-z]").is_match(port) {
        return Err(format!(
            "the port of {node} is a date, `{port}`; format its column as text and type it again"
        ));
    }
    plan.places.put(node, Place::new(cell(row, side.rack), cell(row, side.unit)));
    let is_switch = match normal(cell(row, side.kind)).as_str() {
        "switch" => Some(true),
        "host" | "hca" | "server" => Some(false),
        _ => None,
    };
    Ok(PlannedEnd {
        node: node.into(),
        port: port.into(),
        guid: number(&guid.to_lowercase()),
        is_switch,
    })
}

fn read_row(plan: &mut Plan, row: &Row, header: &Header) -> Result<(), String> {
    match header {
        Header::Adapters { port, name } => {
            let [port, name] = [port, name].map(|column| cell(row, Some(*column)));
            let port = port.parse().map_err(|_| format!("`{port}` is not a port's number"))?;
            plan.adapters.insert(port, name.to_lowercase());
        }
        Header::Cables(sides) => {
            let mut wanted = sides.iter().flat_map(|side| [side.name, side.port]);
            if wanted.any(|column| !cell(row, column).is_empty()) {
                let ends = [read_end(plan, row, &sides[0])?, read_end(plan, row, &sides[1])?];
                plan.cables.push(ends);
            }
        }
    }
    Ok(())
}

/// Rows above the titles, blank rows and remarks are passed over. Returns whether it had titles.
fn read_rows(
    plan: &mut Plan,
    place: &str,
    rows: impl Iterator<Item = Row>,
) -> Result<bool, String> {
    let mut header = None;
    for row in rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty())) {
        let is_remark = re!(r"(?i)^(# |#$|totals?\b)").is_match(&row.cells[0]);
        let may_be_titles = row.cells.iter().any(|cell| re!(r"(?i)port$").is_match(cell));
        if may_be_titles && let Some(next) = Header::of(&row) {
            header = Some(next);
        } else if let Some(header) = header.as_ref().filter(|_| !is_remark) {
            read_row(plan, &row, header)
                .map_err(|cause| format!("{place}{}: {cause}", row.line))?;
        }
    }
    Ok(header.is_some())
}

pub fn read_csv(plan: &mut Plan, name: &str, text: &str) -> Result<(), String> {
    let has_header = |separator: &&u8| {
        sheets::rows(text, **separator).take(MOST_TITLE_ROWS).any(|row| Header::of(&row).is_some())
    };
    let separator = SEPARATORS.iter().find(has_header).ok_or(format!("{name}:1: {NO_HEADER}"))?;
    read_rows(plan, &format!("{name}:"), sheets::rows(text, *separator)).map(drop)
}

pub fn read_workbook(plan: &mut Plan, name: &str, bytes: &[u8]) -> Result<(), String> {
    let mut has_table = false;
    for (sheet, rows) in sheets::workbook(name, bytes)? {
        has_table |= read_rows(plan, &format!("{name}, sheet {sheet}, row "), rows.into_iter())?;
    }
    if has_table { Ok(()) } else { Err(format!("{name}: {NO_HEADER}")) }
}
