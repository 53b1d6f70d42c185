//! A host's counters from one reading to the next. Only a rise means anything.

use compact_str::CompactString;
use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use super::{Facts, value};

/// A rise stands this long, unless its part is tested again.
pub const SECONDS_REMEMBERED: i64 = 24 * 3600;
/// Working GPUs replay now and then. DCGM's test allows this many, and its watch so many a minute.
const HARMLESS_REPLAYS: u64 = 80;
const HARMLESS_REPLAYS_A_MINUTE: u64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rise {
    /// Its place among the part's counters.
    pub counter: usize,
    pub by: u64,
    at: i64,
    #[serde(skip)]
    is_on_probation: bool,
}

/// While a mended part is watched, its old fault stands. It is forgotten at the end, unless it has
/// happened again.
#[derive(Clone, Copy)]
pub enum Probation {
    Begins,
    Ends,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    counts: Vec<u64>,
    at: i64,
    /// Whether an earlier reading has been held against a later one.
    pub is_compared: bool,
    pub rise: Option<Rise>,
}

/// By part: `mlx5_0:1`, or `GPU 3`. They hold for one boot. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rises {
    pub boot: String,
    pub parts: LiteMap<CompactString, Baseline>,
}

/// Whose counters have just been read. The others' last reading is no evidence of the time since.
#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    Adapters,
    Gpus,
    All,
}

pub fn gpu_part(index: u32) -> String {
    format!("GPU {index}")
}

impl Rises {
    /// Returns whether it was news. `counts_as_fault` is given a rise and its seconds.
    fn note(
        &mut self,
        part: &str,
        counts: &[u64],
        now: i64,
        counts_as_fault: fn(u64, u64) -> bool,
    ) -> bool {
        let mut new = Baseline { counts: counts.into(), at: now, is_compared: false, rise: None };
        let Some(old) = self.parts.get_mut(part) else {
            self.parts.insert(part.into(), new);
            return true;
        };
        let rises = counts.iter().zip(&old.counts).map(|(now, then)| now.saturating_sub(*then));
        let risen = rises.enumerate().find(|(_, by)| counts_as_fault(*by, now.abs_diff(old.at)));
        let standing = old.rise.clone().filter(|rise| now - rise.at < SECONDS_REMEMBERED);
        let rise = |(counter, by)| Rise { counter, by, at: now, is_on_probation: false };
        new.rise = risen.map(rise).or(standing);
        new.is_compared = true;
        let old = std::mem::replace(old, new.clone());
        !old.is_compared || old.rise != new.rise || old.counts != new.counts
    }

    /// Returns whether it was news.
    pub fn observe(&mut self, facts: &Facts, counted: Counted, now: i64) -> bool {
        match counted {
            Counted::Adapters => self.observe_adapters(facts, now),
            Counted::Gpus => self.observe_gpus(facts, now),
            Counted::All => self.observe_adapters(facts, now) | self.observe_gpus(facts, now),
        }
    }

    fn observe_adapters(&mut self, facts: &Facts, now: i64) -> bool {
        let mut is_news = false;
        for (port, counts) in value(&facts.adapters).iter().flat_map(|adapters| &adapters.counters)
        {
            is_news |= self.note(port, counts, now, |by, _| by > 0);
        }
        is_news
    }

    fn observe_gpus(&mut self, facts: &Facts, now: i64) -> bool {
        let mut is_news = false;
        for gpu in value(&facts.gpus).iter().flat_map(|gpus| &gpus.gpus) {
            let Some(replays) = gpu.replays else { continue };
            is_news |= self.note(&gpu_part(gpu.index), &[replays], now, |by, seconds| {
                by > HARMLESS_REPLAYS && by > seconds / 60 * HARMLESS_REPLAYS_A_MINUTE
            });
        }
        is_news
    }

    pub fn of(&self, part: &str) -> Option<&Rise> {
        self.parts.get(part)?.rise.as_ref()
    }

    pub fn forgive(&mut self, probation: Probation, is_meant: impl Fn(&str) -> bool) {
        for (_, baseline) in self.parts.iter_mut().filter(|(part, _)| is_meant(part)) {
            match probation {
                Probation::Begins => {
                    baseline.rise.iter_mut().for_each(|rise| rise.is_on_probation = true)
                }
                Probation::Ends => _ = baseline.rise.take_if(|rise| rise.is_on_probation),
            }
        }
    }
}
