//! What every panel and page is: some fixed lines, and rows that are made only when they are on
//! screen.

use std::ops::Range;

use ratatui::text::{Line, Span};

use super::place::Target;

/// A part of a row that the cursor can stand on.
#[derive(Clone)]
pub struct Cell {
    pub x: usize,
    pub width: usize,
    pub target: Target,
}

#[derive(Clone, Default)]
pub struct Row {
    pub line: Line<'static>,
    pub target: Target,
    pub cells: Vec<Cell>,
}

/// Where the cursor stops.
#[derive(Clone, Copy, PartialEq)]
pub enum Stops {
    /// There is none; the keys scroll.
    Nowhere,
    EveryRow,
    /// The rows and cells that stand for something.
    Targets,
}

pub struct Sheet<'a> {
    pub title: String,
    /// Beside the title.
    pub note: String,
    pub head: Vec<Line<'static>>,
    pub len: usize,
    pub row: Box<dyn Fn(usize) -> Row + 'a>,
    pub foot: Vec<Line<'static>>,
    pub stops: Stops,
    /// A plan, and the rows that must all be seen for it to count as shown.
    pub plan: Option<(String, Range<usize>)>,
}

pub fn lines(rows: impl IntoIterator<Item = Row>) -> Vec<Line<'static>> {
    rows.into_iter().map(|row| row.line).collect()
}

impl<'a> Sheet<'a> {
    pub fn lazy(title: impl Into<String>, len: usize, row: impl Fn(usize) -> Row + 'a) -> Self {
        Self {
            title: title.into(),
            note: String::new(),
            head: Vec::new(),
            len,
            row: Box::new(row),
            foot: Vec::new(),
            stops: Stops::EveryRow,
            plan: None,
        }
    }

    pub fn new(title: impl Into<String>, rows: Vec<Row>) -> Self {
        Self::lazy(title, rows.len(), move |index| rows[index].clone())
    }

    pub fn stopping(self, stops: Stops) -> Self {
        Self { stops, ..self }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Puts lines above the head.
    pub fn under(mut self, above: impl IntoIterator<Item = Row>) -> Self {
        self.head.splice(0..0, lines(above));
        self
    }

    /// Puts lines below the foot.
    pub fn over(mut self, below: impl IntoIterator<Item = Row>) -> Self {
        self.foot.extend(lines(below));
        self
    }

    /// Puts rows before the lazy ones.
    pub fn after(self, first: Vec<Row>) -> Self {
        let rest = self.row;
        let len = self.len + first.len();
        let row =
            move |index| first.get(index).cloned().unwrap_or_else(|| rest(index - first.len()));
        Self { len, row: Box::new(row), ..self }
    }

    /// The lines that it takes to show it whole.
    pub fn height(&self) -> usize {
        self.head.len() + self.len + self.foot.len()
    }
}

impl Row {
    pub fn new(spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        Self { line: spans.into_iter().collect(), ..Self::default() }
    }

    pub fn to(self, target: impl Into<Target>) -> Self {
        Self { target: target.into(), ..self }
    }

    pub fn stands_for_something(&self) -> bool {
        self.target != Target::None || !self.cells.is_empty()
    }
}

/// A row with cells, as it is put together from left to right.
#[derive(Default)]
pub struct Pen {
    row: Row,
    x: usize,
}

impl Pen {
    pub fn write(&mut self, span: Span<'static>) {
        self.x += span.width();
        self.row.line.push_span(span);
    }

    pub fn skip_to(&mut self, x: usize) {
        if x > self.x {
            self.write(Span::raw(" ".repeat(x - self.x)));
        }
    }

    pub fn cell(&mut self, x: usize, span: Span<'static>, target: impl Into<Target>) {
        self.skip_to(x);
        self.row.cells.push(Cell { x: self.x, width: span.width(), target: target.into() });
        self.write(span);
    }

    pub fn x(&self) -> usize {
        self.x
    }

    pub fn row(self) -> Row {
        self.row
    }
}
