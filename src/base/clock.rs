//! Time as the engine sees it: a wall-clock origin plus the runtime's monotonic clock, which tests
//! can pause.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub origin: Timestamp,
    started: Instant,
}

impl Clock {
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, started: Instant::now() }
    }

    /// Seconds since 1970.
    pub fn now(&self) -> i64 {
        self.origin.as_second() + self.started.elapsed().as_secs() as i64
    }

    /// Milliseconds since the origin.
    pub fn elapsed(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}

/// Formats the moment `millis` after `origin`, in UTC.
pub fn format(origin: Timestamp, millis: u64, pattern: &str) -> String {
    origin
        .checked_add(Duration::from_millis(millis))
        .unwrap_or(origin)
        .strftime(pattern)
        .to_string()
}

/// A span in its largest whole unit: `12s`, `3m`, `2h`.
pub fn span(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}
