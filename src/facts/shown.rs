//! What the loads of an acceptance show of single GPUs and rails. This is a stored format.

use serde::{Deserialize, Serialize};

use super::ports::Port;

/// Something wrong that a load showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Complaint {
    /// None if it is of the host or its settings.
    pub gpu: Option<u32>,
    pub is_failure: bool,
    pub summary: String,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moved {
    Gigabits(f64),
    /// The two ends met, and then no data moved.
    Broken(String),
    /// Nothing was learnt of the rail.
    Untried(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    /// The sender's and the receiver's, as `mlx5_0:1`.
    pub rails: [String; 2],
    pub moved: Moved,
    pub is_from_gpu: bool,
}

impl Transfer {
    pub fn gigabits(&self) -> Option<f64> {
        if let Moved::Gigabits(rate) = self.moved { Some(rate) } else { None }
    }

    pub fn between(sender: &Port, receiver: &Port) -> Self {
        let moved = Moved::Untried("it has not run".into());
        Self { rails: [sender.spec(), receiver.spec()], moved, is_from_gpu: false }
    }
}
