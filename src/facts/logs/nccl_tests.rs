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
    /// How many follow one another.
    pub runs: usize,
    /// More than one rank 0 in one run: a build without MPI, which tests no network.
    pub unconnected: bool,
    pub wrong_values: bool,
    pub failure: Option<String>,
    /// Every run is.
    pub complete: bool,
}

/// How far the latest run has come.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
    #[default]
    Unbegun,
    Listing,
    Measuring,
    Ended,
}

/// Tells runs that follow one another from processes that each ran alone at the same time.
#[derive(Default)]
struct Runs {
    stage: Stage,
    begun: usize,
    finished: usize,
    zeroes: usize,
}

impl Runs {
    fn reach(&mut self, stage: Stage) {
        if self.stage == Stage::Unbegun || (stage == Stage::Listing && self.stage > stage) {
            self.begun += 1;
            self.zeroes = 0;
            self.stage = stage;
        } else if stage > self.stage {
            self.stage = stage;
        }
    }
}

/// In the words of every version, from before and after 2019.
pub fn shows_a_failure(line: &str) -> bool {
    re!(r"Test (NCCL |CUDA )?failure|Test timeout \(|Invalid number of GPUs|(NCCL|Cuda) failure \w+\.cu:\d+")
        .is_match(line)
}

/// A size, a count and a type, after at most a launcher's label.
fn begins_row(cells: &[&str]) -> bool {
    let is_number = |cell: &str| cell.parse::<u64>().is_ok();
    let is_type = |cell: &str| re!(r"^(u?int|b?float|half|double|f8)").is_match(cell);
    cells
        .windows(3)
        .take(3)
        .any(|three| is_number(three[0]) && is_number(three[1]) && is_type(three[2]))
}

impl NcclTests {
    pub fn read(text: &str) -> Self {
        let mut tests = Self::default();
        let mut titles = Vec::new();
        let mut runs = Runs::default();
        // The cells so far of a row that log lines have split.
        let mut begun = Vec::new();
        for line in text.lines() {
            let (own, is_split) = tests.before_log_line(line);
            let mut cells: Vec<_> = own.split_whitespace().collect();
            if !begun.is_empty() && !begins_row(&cells) && !line.starts_with('#') {
                cells.retain(|cell| cell.parse::<f64>().is_ok() || cell.starts_with("N/"));
                // A WARN line follows an empty one.
                if is_split || cells.is_empty() && begun.len() < titles.len() {
                    begun.append(&mut cells);
                    continue;
                }
                cells.splice(..0, std::mem::take(&mut begun));
            } else if is_split {
                begun = if begins_row(&cells) { cells } else { Vec::new() };
                continue;
            }
            begun.clear();
            if let Some(rank) = re!(r"#\s+Rank\s+(\d+) .* on\s+(\S+) device").captures(line) {
                tests.ranks += 1;
                runs.reach(Stage::Listing);
                runs.zeroes += usize::from(&rank[1] == "0");
                tests.unconnected |= runs.zeroes > 1;
                tests.hosts.insert(rank[2].into());
            } else if line.contains("# nThread") {
                runs.reach(Stage::Listing);
            } else if runs.stage != Stage::Unbegun && re!(r"\^C|_perf\S* +-").is_match(line) {
                runs.reach(Stage::Ended);
            } else if cells.contains(&"busbw") {
                titles = cells.into_iter().skip_while(|cell| !cell.ends_with("size")).collect();
            } else if let Some(count) = capture(re!(r"Out of bounds values\s*:\s*(\d+)"), line) {
                tests.wrong_values |= count != "0";
            } else if shows_a_failure(line) {
                tests.failure.get_or_insert(line.trim().into());
                runs.reach(Stage::Ended);
            } else if line.contains("Avg bus bandwidth") {
                runs.finished += 1;
                runs.reach(Stage::Ended);
            } else if tests.row(&titles, &cells).is_some() {
                runs.reach(Stage::Measuring);
            }
        }
        tests.runs = runs.begun;
        tests.complete = runs.finished >= runs.begun.max(1) && tests.failure.is_none();
        tests
    }

    /// What the program itself printed on a line, and whether a line of NCCL's log follows it
    /// there. The program prints a row in three pieces, and from 2.20 NCCL logs each collective in
    /// between, with no space before its host's name.
    fn before_log_line<'a>(&self, line: &'a str) -> (&'a str, bool) {
        let Some(source) = re!(r":\d+:\d+ \[-?\d+\] (\S+ )?NCCL [A-Z]+ ").find(line) else {
            return (line, false);
        };
        let before = &line[..source.start()];
        let known = self
            .hosts
            .iter()
            .filter_map(|host| before.strip_suffix(host.as_str()))
            .min_by_key(|own| own.len());
        let own = known.unwrap_or_else(|| {
            re!(r"[A-Za-z][\w.-]*$").find(before).map_or(before, |host| &before[..host.start()])
        });
        (re!(r"\[\d{4}-[^\]]*\] *$").find(own).map_or(own, |stamp| &own[..stamp.start()]), true)
    }

    /// Columns are found from the header, as they differ by version.
    fn row(&mut self, titles: &[&str], cells: &[&str]) -> Option<()> {
        let usual = [
            "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time",
            "algbw", "busbw", "#wrong",
        ];
        // Older versions leave out the root, and for some collectives the operation too.
        let absent = usual.len().saturating_sub(cells.len()).min(2);
        let usual = [&usual[..5 - absent], &usual[5..]].concat();
        let titles = if titles.is_empty() { &usual } else { titles };
        let start = cells
            .iter()
            .position(|cell| cell.parse::<u64>().is_ok())
            .filter(|&start| start <= 2)?;
        let cells = cells
            .get(start..start + titles.len())
            .filter(|cells| cells.get(2).is_some_and(|kind| kind.parse::<f64>().is_err()))?;
        let column = |title: &'static str| {
            titles
                .iter()
                .zip(cells)
                .filter(move |(each, _)| **each == title)
                .map(|(_, cell)| cell.parse::<f64>())
        };
        let bandwidths: Vec<f64> = column("busbw").collect::<Result<_, _>>().ok()?;
        // In a table with no titles this may be an old one's rounding error, and no count.
        self.wrong_values |= column("#wrong").flatten().any(|wrong| wrong >= 1.0);
        self.rows.push((
            cells[0].parse().ok()?,
            bandwidths.into_iter().filter(|value| value.is_finite()).reduce(f64::max)?,
        ));
        Some(())
    }

    pub fn peak(&self, from_size: u64) -> Option<f64> {
        self.rows
            .iter()
            .filter(|(size, _)| *size >= from_size)
            .map(|(_, bandwidth)| *bandwidth)
            .reduce(f64::max)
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
