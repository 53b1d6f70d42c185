//! Seeking among a record's events.

use std::path::Path;

use super::Reader;
use crate::events::Event;
use crate::state::State;

/// A seek replays at most this many events, or this many bytes, from a checkpoint.
const CHECKPOINT_EVENTS: u64 = 8192;
const CHECKPOINT_BYTES: u64 = 4 << 20;

/// A record with checkpoints, and a position in it.
pub struct Index {
    reader: Reader,
    /// File offset, lines read, and the state there.
    checkpoints: Vec<(u64, u64, State)>,
    next: Option<(u64, Event)>,
    pub state: State,
    /// When each change or command began.
    pub marks: Vec<u64>,
    pub length: u64,
}

impl Index {
    pub fn open(path: &Path) -> Result<Self, String> {
        let mut reader = Reader::open(path)?;
        let mut state = State::default();
        let mut checkpoints = Vec::<(u64, u64, State)>::new();
        let mut marks = Vec::new();
        while let Some((at, event)) = reader.next()? {
            marks.extend(
                matches!(event, Event::Approved { .. } | Event::Command { .. }).then_some(at),
            );
            state.apply(at, event);
            let offset = reader.lines.offset;
            let position = reader.position;
            if checkpoints.last().is_none_or(|last| {
                offset - last.0 >= CHECKPOINT_BYTES || position - last.1 >= CHECKPOINT_EVENTS
            }) {
                checkpoints.push((offset, position, state.clone()));
            }
        }
        if state.hosts.is_empty() {
            return Err(format!("{} holds no session", path.display()));
        }
        let mut index = Self { reader, checkpoints, next: None, length: state.now, state, marks };
        index.rewind(0)?;
        Ok(index)
    }

    fn rewind(&mut self, checkpoint: usize) -> Result<(), String> {
        let (offset, position, state) = self.checkpoints[checkpoint].clone();
        self.reader.go_to(offset, position)?;
        self.state = state;
        self.reader.next().map(|next| self.next = next)
    }

    /// The time of the next event.
    pub fn upcoming(&self) -> Option<u64> {
        self.next.as_ref().map(|(at, _)| *at)
    }

    /// Leaves `state` as it was at that moment.
    pub fn seek(&mut self, time: u64) -> Result<(), String> {
        let nearest =
            self.checkpoints.partition_point(|(.., state)| state.now <= time).saturating_sub(1);
        if time < self.state.now || self.checkpoints[nearest].1 > self.reader.position {
            self.rewind(nearest)?;
        }
        while let Some((at, event)) = self.next.take_if(|(at, _)| *at <= time) {
            self.state.apply(at, event);
            self.next = self.reader.next()?;
        }
        Ok(())
    }
}
