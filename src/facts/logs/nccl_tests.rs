//! The tables of nccl-tests and of `sharp_coll_test`.

use std::collections::BTreeSet;

use crate::base::re;
use crate::facts::capture;

/// Below this size latency dominates, and the average that the tool prints says little.
pub const LARGE: u64 = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclTests {
    /// Size in bytes, and the better bus bandwidth of the table's two halves in GB/s.
    pub rows: Vec<(u64, f64)>,
    pub ranks: usize,
    pub hosts: BTreeSet<String>,
    /// More than one rank 0: a build without MPI, which tests no network.
    pub unconnected: bool,
    pub wrong_values: bool,
    pub failure: Option<String>,
    pub complete: bool,
}

impl NcclTests {
    pub fn read(text: &str) -> Self {
        let mut tests = Self::default();
        let (mut titles, mut zeroes) = (Vec::new(), 0);
        for line in text.lines() {
            let cells: Vec<_> = line.split_whitespace().collect();
            if let Some(rank) = re!(r"#\s+Rank\s+(\d+) .* on\s+(\S+) device").captures(line) {
                tests.ranks += 1;
                zeroes += usize::from(&rank[1] == "0");
                tests.hosts.insert(rank[2].into());
            } else if cells.contains(&"busbw") {
                titles = cells.into_iter().skip_while(|cell| !cell.ends_with("size")).collect();
            } else if let Some(count) = capture(re!(r"Out of bounds values\s*:\s*(\d+)"), line) {
                tests.wrong_values |= count != "0";
            } else if re!(r"Test (NCCL|CUDA) failure").is_match(line) {
                tests.failure.get_or_insert(line.trim().into());
            } else {
                tests.complete |= line.contains("Avg bus bandwidth");
                tests.row(&titles, &cells);
            }
        }
        tests.unconnected = zeroes > 1;
        tests.complete &= tests.failure.is_none();
        tests
    }

    /// Columns are found from the header, as they differ by version. A row that a log line has split is left out.
    fn row(&mut self, titles: &[&str], cells: &[&str]) -> Option<()> {
        let usual = [
            "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw",
            "#wrong",
        ];
        let titles = if titles.is_empty() { &usual } else { titles };
        let start = cells.iter().position(|cell| cell.parse::<u64>().is_ok()).filter(|&start| start <= 2)?;
        let cells = cells
            .get(start..start + titles.len())
            .filter(|cells| cells.get(2).is_some_and(|kind| kind.parse::<f64>().is_err()))?;
        let column = |title: &'static str| {
            titles.iter().zip(cells).filter(move |(each, _)| **each == title).map(|(_, cell)| cell.parse::<f64>())
        };
        let bandwidths: Vec<f64> = column("busbw").collect::<Result<_, _>>().ok()?;
        self.wrong_values |= column("#wrong").flatten().any(|wrong| wrong > 0.0);
        self.rows
            .push((cells[0].parse().ok()?, bandwidths.into_iter().filter(|value| value.is_finite()).reduce(f64::max)?));
        Some(())
    }

    pub fn peak(&self, from_size: u64) -> Option<f64> {
        self.rows.iter().filter(|(size, _)| *size >= from_size).map(|(_, bandwidth)| *bandwidth).reduce(f64::max)
    }
}

/// The best bandwidth in a `sharp_coll_test` table, in Gb/s.
pub fn coll_test_peak(text: &str) -> Option<f64> {
    let table = text.split_once("Avg BW(Gb/s)")?.1;
    re!(r"(?m)^\s*\d+(?:\s+[\d.]+){3}\s+([\d.]+)\s+\d+\s*$")
        .captures_iter(table)
        .filter_map(|row| row[1].parse().ok())
        .reduce(f64::max)
}
