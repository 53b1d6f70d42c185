//! The steps of triage, the ladder of proof, and the platform that decides which apply.

use serde::{Deserialize, Serialize};

use super::Status;
use crate::base::worded;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: u8,
    /// None while its facts have not all been read.
    pub status: Option<Status>,
    pub title: String,
    pub why: String,
    pub summary: String,
}

worded! {
    #[derive(Default)]
    pub enum Platform {
        #[default] Unknown = "unknown", InfiniBand = "InfiniBand", Roce = "RoCE", Google = "Google", NoRdma = "no RDMA",
    }
}

/// The ladder of proof, from the first rung.
pub const RUNGS: [&str; 6] =
    ["installed", "link up", "job created", "data aggregated", "used by NCCL", "fast enough"];

impl Platform {
    /// Positions among [`RUNGS`]. Without InfiniBand there are no SHARP rungs.
    pub fn rungs(self) -> impl Iterator<Item = usize> {
        const OF_SHARP: [usize; 2] = [2, 3];
        (0..RUNGS.len()).filter(move |rung| self == Self::InfiniBand || !OF_SHARP.contains(rung))
    }
}
