//! The position and speed of a replay.

use super::ink::{BOLD, plain, span};
use super::look::Theme;
use super::sheet::Row;
use crate::journal::Index;

const DAY: u64 = 86_400_000;

pub struct Player {
    pub index: Index,
    pub time: u64,
    pub is_playing: bool,
    /// A power of two.
    pub speed: i8,
    pub warning: Option<String>,
}

impl Player {
    /// From the start of the record to its end, with a mark for each change or command.
    pub fn timeline(&self, theme: &Theme, width: usize) -> Row {
        let header = &self.index.state.header;
        let length = self.index.length;
        let pace = if self.is_playing {
            format!("x{}", 2f32.powi(self.speed.into()))
        } else {
            "paused".into()
        };
        let now = span(format!(" {} {pace:<6} ", header.time(self.time, "%T")), theme.accent);
        let end = span(format!(" {}", header.time(length, "%T")), theme.dim);
        let room = width.saturating_sub(now.width() + end.width() + 1).max(1);
        let column = |time: u64| {
            (u128::from(time) * (room as u128 - 1) / u128::from(length.max(1))) as usize
        };
        let marks: std::collections::HashSet<_> =
            self.index.marks.iter().map(|mark| column(*mark)).collect();
        let cell = |x: usize| match x.cmp(&column(self.time)) {
            std::cmp::Ordering::Equal => span("●", theme.accent.patch(BOLD)),
            _ if marks.contains(&x) => span("◆", theme.warn),
            std::cmp::Ordering::Less => span("━", theme.accent),
            std::cmp::Ordering::Greater => span("─", theme.border),
        };
        Row::new([now].into_iter().chain((0..room).map(cell)).chain([end, plain(" ")]))
    }

    /// A time of day in UTC, as the screen prints them; or else `MM:SS` since the start, or `end`.
    pub fn moment(&self, text: &str) -> Result<u64, String> {
        let header = &self.index.state.header;
        let length = self.index.length;
        let parts: Option<Vec<u64>> = text
            .trim_end_matches('Z')
            .split(':')
            .map(|part| part.parse::<u32>().ok().map(u64::from))
            .collect();
        let started = header.origin().as_millisecond().rem_euclid(DAY as i64) as u64;
        // The end of the second, so that a line of the Log with that time has been printed.
        let of_day = |seconds: u64| (seconds * 1000 + 999 + DAY - started) % DAY;
        let readings = match parts.as_deref() {
            None if text == "end" => vec![length],
            Some(&[seconds]) => vec![seconds * 1000],
            Some(&[large, small]) => {
                vec![(large * 60 + small) * 1000, of_day((large * 60 + small) * 60)]
            }
            Some(&[hours, minutes, seconds]) => {
                let seconds = (hours * 60 + minutes) * 60 + seconds;
                vec![of_day(seconds), seconds * 1000]
            }
            _ => {
                return Err(format!(
                    "`{text}` is not a time such as 07:34:08, 1:30 since the start, or end"
                ));
            }
        };
        readings.into_iter().find(|moment| *moment < length + 1000).ok_or(format!(
            "{text} is outside this record, which runs from {} to {}",
            header.time(0, "%T"),
            header.time(length, "%T")
        ))
    }
}
