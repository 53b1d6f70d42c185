//! Reads of one host overlap. A slow one must not undo what a later one has found.

use std::cell::{Cell, RefCell};

use crate::facts::{SOURCES, Source};

/// A read's place among all that were sent.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Ticket(u64);

pub struct Tickets {
    issued: Cell<u64>,
    /// By host and source: the read that the fact comes from.
    latest: RefCell<Vec<[Ticket; SOURCES.len()]>>,
}

impl Tickets {
    pub fn new(hosts: usize) -> Self {
        let latest = vec![[Ticket::default(); SOURCES.len()]; hosts];
        Self { issued: Cell::default(), latest: RefCell::new(latest) }
    }

    pub fn issue(&self) -> Ticket {
        self.issued.update(|issued| issued + 1);
        Ticket(self.issued.get())
    }

    /// Whether no later read has answered already. If so, no earlier one is admitted from now on.
    pub fn admit(&self, host: usize, source: &Source, ticket: Ticket) -> bool {
        let position = SOURCES.iter().position(|each| each.id == source.id);
        let latest = &mut self.latest.borrow_mut()[host][position.expect("it is a source")];
        let is_admitted = ticket >= *latest;
        if is_admitted {
            *latest = ticket;
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_read_does_not_undo_a_later_one() {
        let tickets = Tickets::new(2);
        let [slow, later] = [tickets.issue(), tickets.issue()];
        assert!(tickets.admit(0, &SOURCES[1], later));
        assert!(!tickets.admit(0, &SOURCES[1], slow));
        assert!(tickets.admit(0, &SOURCES[0], slow) && tickets.admit(1, &SOURCES[1], slow));
    }
}
