//! Telling the forms of a plan apart.

use super::{Plan, sheet, topo};
use crate::base::{sheets, text};

impl Plan {
    /// Adds a workbook, a `.topo` file or a CSV file. `name` is the file's, for errors.
    pub fn add_file(&mut self, name: &str, bytes: &[u8]) -> Result<(), String> {
        let before = self.cables.len() + self.adapters.len();
        if bytes.starts_with(sheets::WORKBOOK_MAGIC) {
            sheet::read_workbook(self, name, bytes)?;
        } else {
            let text = text::decode(bytes);
            let read = if topo::has_cables(&text) { topo::read } else { sheet::read_csv };
            read(self, name, &text)?;
        }
        if self.cables.len() + self.adapters.len() == before {
            return Err(format!("{name} plans no cable"));
        }
        Ok(())
    }
}
