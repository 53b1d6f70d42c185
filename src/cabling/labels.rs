//! What is printed beside a switch's port, which need not be its number.

use crate::base::re;

/// Its cages have two ports each.
const QUANTUM_2: u32 = 0xd2f2;
const CAGES: u16 = 32;

/// None for the labels of split ports and of XDR's planes, for which no rule is published.
pub fn port_of(label: &str, model: u32) -> Option<u16> {
    // Some exports write a whole number as `7.0`.
    let digits = re!(r"(?i)^(?:port|p|ib)? ?([\d/]+)(?:\.0+)?$").captures(label)?;
    let numbers: Option<Vec<u16>> =
        digits[1].split('/').map(|number| number.parse().ok()).collect();
    match numbers?[..] {
        [port] => Some(port),
        [cage @ 1..=CAGES, half @ 1..=2] | [1, cage @ 1..=CAGES, half @ 1..=2]
            if model == QUANTUM_2 =>
        {
            Some(2 * (cage - 1) + half)
        }
        [1, port] => Some(port),
        _ => None,
    }
}

/// `is_split` is whether the switch has more ports than its cages show.
pub fn label_of(port: u16, model: u32, is_split: bool) -> Option<String> {
    let is_in_a_cage = model == QUANTUM_2 && !is_split && (1..=2 * CAGES).contains(&port);
    is_in_a_cage.then(|| format!("1/{}/{}", port.div_ceil(2), 2 - port % 2))
}

/// A director's `Blade 07_Port 2/3` is port 3 of its chip `L07/U2`.
pub fn chip_and_port(label: &str) -> Option<(String, u16)> {
    let parts = re!(r"(?i)^blade (\d+)_port (\d+)/(\d+)$").captures(label)?;
    Some((format!("l{:0>2}/u{}", &parts[1], &parts[2]), parts[3].parse().ok()?))
}
