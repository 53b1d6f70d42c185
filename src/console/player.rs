//! The position and speed of a replay.

use crate::journal::Index;

pub struct Player {
    pub index: Index,
    pub time: u64,
    pub is_playing: bool,
    /// A power of two.
    pub speed: i8,
    pub warning: Option<String>,
}

pub fn minutes(millis: u64) -> String {
    format!("{}:{:02}", millis / 60_000, millis / 1000 % 60)
}

impl Player {
    pub fn label(&self) -> String {
        let state = if self.is_playing {
            format!("x{}", 2f32.powi(self.speed.into()))
        } else {
            "paused".into()
        };
        format!("REPLAY {} of {} {state}", minutes(self.time), minutes(self.index.length))
    }
}
