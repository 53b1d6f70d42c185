//! Each GPU's NVLinks, from `nvidia-smi nvlink -s`.

use std::collections::BTreeMap;

use super::capture;
use crate::base::re;

/// A filter that counts the links which are up, in place of listing them.
pub const DIGEST: &str = r#"awk '/Link [0-9]+: [0-9.]+ GB/ { up++; next } up { print up " links up"; up = 0 } { sub(/: .*UUID.*/, ":"); print } END { if (up) print up " links up" }'"#;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub up: usize,
    pub down: Vec<u32>,
    /// The tool then lists none.
    pub are_all_down: bool,
}

/// By the GPU's index. One without NVLink is absent.
pub fn read(output: &str) -> BTreeMap<u32, Links> {
    let mut all = BTreeMap::<u32, Links>::new();
    let mut gpu = None;
    for line in output.lines() {
        let number = |pattern| capture(pattern, line).and_then(|digits| digits.parse::<u32>().ok());
        gpu = number(re!(r"^\s*GPU (\d+):")).or(gpu);
        let Some(index) = gpu else { continue };
        if let Some(count) = number(re!(r"^(\d+) links up")) {
            all.entry(index).or_default().up += count as usize;
        } else if re!(r"Link \d+: [\d.]+ GB/s").is_match(line) {
            all.entry(index).or_default().up += 1;
        } else if let Some(link) = number(re!(r"(?i)Link (\d+): <inactive>")) {
            all.entry(index).or_default().down.push(link);
        } else if re!(r"(?i)all links are inactive").is_match(line) {
            all.entry(index).or_default().are_all_down = true;
        }
    }
    all
}
