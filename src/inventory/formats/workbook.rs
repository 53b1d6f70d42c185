//! An Excel workbook. Every sheet that has a host column is read.

use super::Inventory;
use super::table::{self, Header};
use crate::base::sheets;

pub fn read(name: &str, bytes: &[u8]) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    let mut has_table = false;
    for (sheet, rows) in sheets::workbook(name, bytes)? {
        match Header::find(&rows) {
            Some(header) => {
                has_table = true;
                table::read(&mut inventory, &format!("{name}, sheet {sheet}"), &rows, header)?;
            }
            None if rows.is_empty() => {}
            None => inventory
                .warnings
                .push(format!("sheet {sheet} of {name} has no host column, and is not read")),
        }
    }
    if has_table { Ok(inventory) } else { Err(table::no_header(name)) }
}
