//! Rows of cells, from a CSV file or an Excel workbook.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx, XlsxError};

pub const SEPARATORS: &[u8] = b"|\t;,";
pub const WORKBOOK_MAGIC: &[u8] = b"PK\x03\x04";
const MOST_UNPACKED: u128 = 64 << 20;
const MOST_COLUMNS: usize = 256;

pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

/// Only its letters and digits, in lower case.
pub fn normal(title: &str) -> String {
    title.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect()
}

pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes()).into_records().flatten().map(|record| {
        // A record's position is that of the blank lines before it.
        let (line, byte) = record.position().map_or((1, 0), |place| (place.line(), place.byte()));
        let blank =
            text.as_bytes()[byte as usize..].iter().take_while(|byte| **byte == b'\n').count();
        let cells = record.iter().map(|cell| cell.trim_matches(['"', ' ', '\t']).to_owned());
        Row { line: line as usize + blank, cells: cells.collect() }
    })
}

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Cell by cell: two cells far apart would otherwise cost all that lie between.
fn rows_of_sheet(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Row>, XlsxError> {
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

/// Each sheet with its name. `name` is the file's, for errors.
pub fn workbook(name: &str, bytes: &[u8]) -> Result<Vec<(String, Vec<Row>)>, String> {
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
    let sheets = workbook.sheet_names().into_iter();
    sheets
        .map(|sheet| Ok((sheet.clone(), rows_of_sheet(&mut workbook, &sheet).map_err(unreadable)?)))
        .collect()
}
