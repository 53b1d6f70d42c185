//! A CSV saved from a spreadsheet, with any of the usual separators.

use super::Inventory;
use super::table::{self, Header, is_numbered_name};
use crate::base::sheets::{Row, SEPARATORS, rows};

struct Sheet {
    separator: u8,
    rows: Vec<Row>,
    header: Header,
}

/// The header, under the separator that gives it the most columns.
fn find_header(text: &str) -> Option<(u8, Header)> {
    let found = SEPARATORS.iter().filter_map(|&separator| {
        let first: Vec<_> = rows(text, separator).take(100).collect();
        Some((separator, Header::find(&first)?))
    });
    found.max_by_key(|(_, header)| header.width())
}

pub fn has_header(text: &str) -> bool {
    find_header(text).is_some()
}

impl Sheet {
    /// A stray quote makes one cell of the rows that follow it.
    fn check_quotes(&self, name: &str) -> Result<(), String> {
        let is_a_row = |line: &str| {
            rows(&line.replace('"', ""), self.separator)
                .any(|row| is_numbered_name(self.header.host_of(&row.cells)))
        };
        let swallows =
            |row: &&Row| row.cells.iter().any(|cell| cell.split('\n').skip(1).any(is_a_row));
        match self.rows.iter().find(swallows) {
            Some(row) => Err(format!(
                "{name}:{}: a quote here makes one cell of the rows after it; close or remove it",
                row.line
            )),
            None => Ok(()),
        }
    }

    /// Alone on the first line, `server` may as well be a host.
    fn check_title(&self, name: &str) -> Result<(), String> {
        let row = &self.rows[self.header.index];
        if row.cells == ["server"] {
            return Err(format!(
                "{name}:{}: `server` could be a title or a host; write `hostname`, or add --inventory-format list",
                row.line
            ));
        }
        Ok(())
    }
}

pub fn read(name: &str, text: &str) -> Result<Inventory, String> {
    let (separator, header) = find_header(text).ok_or(table::no_header(name))?;
    let sheet = Sheet { separator, rows: rows(text, separator).collect(), header };
    sheet.check_quotes(name)?;
    sheet.check_title(name)?;
    let mut inventory = Inventory::default();
    table::read(&mut inventory, name, &sheet.rows, sheet.header)?;
    Ok(inventory)
}
