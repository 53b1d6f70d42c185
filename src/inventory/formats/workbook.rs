//! An Excel workbook. Every sheet that has a host column is read.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx, XlsxError};

use super::Inventory;
use super::table::{self, Header, Row};

pub const MAGIC: &[u8] = b"PK\x03\x04";
const MOST_UNPACKED: u128 = 64 << 20;
const MOST_COLUMNS: usize = 256;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Cell by cell: two cells far apart would otherwise cost all that lie between.
fn rows(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Row>, XlsxError> {
    let mut rows = Vec::<Row>::new();
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell()? {
        let (line, column) = cell.get_position();
        let [line, column] = [line as usize + 1, column as usize];
        let text = Data::from(cell.get_value().clone()).to_string();
        if text.trim().is_empty() || column >= MOST_COLUMNS {
            continue;
        }
        if rows.last().is_none_or(|last| last.line != line) {
            rows.push(Row { line, cells: Vec::new() });
        }
        if let Some(row) = rows.last_mut() {
            row.cells.resize(column, String::new());
            row.cells.push(text.trim().into());
        }
    }
    Ok(rows)
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Inventory, String> {
    let unreadable =
        |error: XlsxError| format!("{name} cannot be read as an .xlsx workbook: {error}");
    let archive = zip::ZipArchive::new(Cursor::new(bytes)).ok();
    if archive.and_then(|archive| archive.decompressed_size()) > Some(MOST_UNPACKED) {
        return Err(format!(
            "{name} unpacks to more than the limit of {} MiB",
            MOST_UNPACKED >> 20
        ));
    }
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut inventory = Inventory::default();
    let mut has_table = false;
    for sheet in workbook.sheet_names() {
        let rows = rows(&mut workbook, &sheet).map_err(unreadable)?;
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
