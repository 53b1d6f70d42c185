//! A .deb's control file, which is also its entry in apt's index.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const LARGEST_CONTROL: u64 = 64 << 20;

fn control(path: &Path) -> Result<String, Box<dyn Error>> {
    let mut archive = ar::Archive::new(File::open(path)?);
    while let Some(member) = archive.next_entry().transpose()? {
        if !member.header().identifier().starts_with(b"control.tar") {
            continue;
        }
        let (unpacked, _) = niffler::get_reader(Box::new(member))?;
        for entry in tar::Archive::new(unpacked.take(LARGEST_CONTROL)).entries()? {
            let entry = entry?;
            if entry.path()?.ends_with("control") {
                return Ok(std::io::read_to_string(entry)?);
            }
        }
    }
    Err("it has no control file".into())
}

/// Its name, version and architecture, and its entry.
pub fn read(path: &Path, size: u64) -> Result<([String; 3], String), Box<dyn Error>> {
    let control = control(path)?;
    let field = |key: &str| {
        let value = control.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        value.map(|value| value.trim().to_owned()).ok_or(format!("it has no {key}"))
    };
    let names = [field("Package")?, field("Version")?, field("Architecture")?];
    let entry =
        format!("{}\nFilename: ./{}.deb\nSize: {size}\n", control.trim_end(), names.join("_"));
    Ok((names, entry))
}
