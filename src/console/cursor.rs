//! Where the cursor stands on a sheet, and where a move takes it.

use super::place::{Place, Target};
use super::sheet::{Row, Sheet, Stops};

#[derive(Clone, Copy)]
pub enum Move {
    Rows(isize),
    Cells(isize),
    /// A click.
    To {
        row: usize,
        x: usize,
    },
}

/// A row, and a cell of it if it has any.
type Spot = (usize, usize);

fn target_in(row: &Row, cell: usize) -> &Target {
    row.cells.get(cell).or(row.cells.last()).map_or(&row.target, |cell| &cell.target)
}

fn nearest_cell(row: &Row, x: usize) -> usize {
    let distance = |cell: &usize| {
        let cell = &row.cells[*cell];
        cell.x.saturating_sub(x).max(x.saturating_sub(cell.x + cell.width.max(1) - 1))
    };
    (0..row.cells.len()).min_by_key(distance).unwrap_or(0)
}

impl Sheet<'_> {
    fn is_stop(&self, row: usize) -> bool {
        self.stops == Stops::EveryRow || (self.row)(row).stands_for_something()
    }

    fn spot_of(&self, wanted: &Target) -> Option<Spot> {
        (0..self.len).find_map(|index| {
            let row = (self.row)(index);
            let cell = row.cells.iter().position(|cell| cell.target == *wanted);
            cell.or((row.target == *wanted).then_some(0)).map(|cell| (index, cell))
        })
    }

    /// On the anchor, wherever that now is. If it has gone, at the top.
    pub fn cursor(&self, place: &Place) -> Option<Spot> {
        let last = self.len.checked_sub(1).filter(|_| self.stops != Stops::Nowhere)?;
        let row = place.row.min(last);
        let start = match &place.anchor {
            Some(anchor) if target_in(&(self.row)(row), place.cell) == anchor => {
                return Some((row, place.cell));
            }
            Some(anchor) => match self.spot_of(anchor) {
                Some(spot) => return Some(spot),
                None => 0,
            },
            None if self.stops == Stops::Targets => 0,
            None => row,
        };
        (start..self.len).find(|row| self.is_stop(*row)).map(|row| (row, 0))
    }

    pub fn target(&self, place: &Place) -> Target {
        let target = |(row, cell)| target_in(&(self.row)(row), cell).clone();
        self.cursor(place).map(target).unwrap_or_default()
    }

    pub fn put_cursor(&self, place: &mut Place, (row, cell): Spot) {
        let target = target_in(&(self.row)(row), cell).clone();
        place.row = row;
        place.cell = cell;
        place.anchor = Some(target).filter(|target| *target != Target::None);
    }

    /// The first stop at least so many rows away, or else the last one before that.
    fn stop_beyond(&self, from: usize, rows: isize) -> usize {
        let aim = from.saturating_add_signed(rows).min(self.len - 1);
        let found = if rows < 0 {
            (0..=aim).rev().chain(aim..from).find(|row| self.is_stop(*row))
        } else {
            (aim..self.len).chain((from..aim).rev()).find(|row| self.is_stop(*row))
        };
        found.unwrap_or(from)
    }

    /// Past either end of a row, it goes on in the next.
    fn sideways(&self, (row, cell): Spot, cells: isize) -> Spot {
        let count = (self.row)(row).cells.len();
        if let Some(cell) = cell.checked_add_signed(cells).filter(|cell| *cell < count) {
            return (row, cell);
        }
        match self.stop_beyond(row, cells.signum()) {
            same if same == row => (row, cell),
            later if later > row => (later, 0),
            earlier => (earlier, (self.row)(earlier).cells.len().saturating_sub(1)),
        }
    }

    pub fn travel(&self, place: &mut Place, step: Move) {
        let Some((row, cell)) = self.cursor(place) else {
            if let Move::Rows(rows) = step {
                place.scroll = place.scroll.saturating_add_signed(rows).min(self.len);
                place.row = place.scroll;
            }
            return;
        };
        let x = (self.row)(row).cells.get(cell).map(|cell| cell.x);
        let spot = match step {
            Move::Rows(rows) => {
                let next = self.stop_beyond(row, rows);
                (next, nearest_cell(&(self.row)(next), x.unwrap_or(0)))
            }
            Move::Cells(cells) if x.is_some() => self.sideways((row, cell), cells),
            Move::Cells(cells) => return place.shift = place.shift.saturating_add_signed(cells),
            Move::To { row, x } if row < self.len && self.is_stop(row) => {
                (row, nearest_cell(&(self.row)(row), x))
            }
            Move::To { .. } => return,
        };
        self.put_cursor(place, spot);
    }

    /// The first row or cell after the cursor that is wanted, going round at the end.
    pub fn next_where(&self, place: &Place, is_wanted: impl Fn(&Target) -> bool) -> Option<Spot> {
        let (start, own) = self.cursor(place)?;
        (0..=self.len).find_map(|step| {
            let index = (start + step) % self.len;
            let row = (self.row)(index);
            let first = if step == 0 { own + 1 } else { 0 };
            let cell =
                (first..row.cells.len().max(1)).find(|cell| is_wanted(target_in(&row, *cell)));
            cell.map(|cell| (index, cell))
        })
    }
}
