//! Time as the engine sees it: a wall-clock origin plus the runtime's monotonic clock, which tests
//! can pause.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub origin: Timestamp,
    started: Instant,
    /// Milliseconds from the origin to `started`.
    lead: u64,
}

impl Clock {
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, started: Instant::now(), lead: 0 }
    }

    /// For a session that another process began. It never runs back before `latest`.
    pub fn going_on_from(origin: Timestamp, latest: u64) -> Self {
        let passed = Timestamp::now().duration_since(origin).as_millis();
        Self { lead: u64::try_from(passed).unwrap_or(0).max(latest), ..Self::starting_at(origin) }
    }

    /// Seconds since 1970.
    pub fn now(&self) -> i64 {
        self.origin.as_second() + (self.elapsed() / 1000) as i64
    }

    /// Milliseconds since the origin.
    pub fn elapsed(&self) -> u64 {
        self.lead + self.started.elapsed().as_millis() as u64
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

/// Seconds since 1970, to the minute in UTC.
pub fn minute(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap_or_default().strftime("%F %R").to_string()
}

/// The seconds in a span such as `10m`, `1h30m` or `2d`.
pub fn parse_span(text: &str) -> Option<i64> {
    let span: jiff::Span = text.parse().ok()?;
    let duration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    // A time of day such as 14:05:00 is also a valid span.
    Some(duration.as_secs()).filter(|seconds| *seconds > 0 && !text.contains(':'))
}

/// A span in its largest whole unit: `12s`, `3m`, `2h`, `4d`.
pub fn span(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
