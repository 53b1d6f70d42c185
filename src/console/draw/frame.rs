//! One sheet in its place on the screen, with its title and its cursor.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Widget};
use tui_input::Input;

use crate::console::ink::{BOLD, plain, span};
use crate::console::look::Theme;
use crate::console::place::Place;
use crate::console::sheet::{Row, Sheet, Stops};

#[derive(Clone, Copy, PartialEq)]
pub enum Frame {
    Box,
    /// A line above, with the title in it.
    Rule,
    Bare,
}

pub enum Focus<'a> {
    /// It has the keys. Its place is scrolled to its cursor.
    Here(&'a mut Place),
    Elsewhere,
}

pub struct Shown {
    pub rows: Rect,
    /// The plan that is wholly on screen.
    pub plan: Option<String>,
}

/// Ends in an ellipsis where it is cut.
pub fn put(buffer: &mut Buffer, line: &Line, area: Rect, y: u16) {
    if area.is_empty() {
        return;
    }
    buffer.set_line(area.x, y, line, area.width);
    if line.width() > area.width.into()
        && line.to_string().trim_end().chars().count() > area.width.into()
    {
        buffer[(area.right() - 1, y)].set_symbol("…");
    }
}

/// A prompt's text with its cursor, scrolled to fit.
pub fn typed(input: &Input, is_secret: bool, width: usize) -> [Span<'static>; 3] {
    let shown: Vec<_> =
        input.value().chars().map(|c| if is_secret { '*' } else { c }).chain([' ']).collect();
    let cursor = input.cursor().min(shown.len() - 1);
    let part = |range: std::ops::Range<usize>| shown[range].iter().collect::<String>();
    [
        plain(part(cursor.saturating_sub(width.saturating_sub(2))..cursor)),
        span(part(cursor..cursor + 1), Style::new().add_modifier(Modifier::REVERSED)),
        plain(part(cursor + 1..shown.len())),
    ]
}

/// Draws the head and the foot, and returns the room between them.
fn fixed_lines(buffer: &mut Buffer, inner: Rect, sheet: &Sheet) -> Rect {
    let least_rows = sheet.len.min(usize::from(inner.height).div_ceil(3)) as u16;
    let head = (inner.height - least_rows).min(sheet.head.len() as u16);
    let foot = (inner.height - least_rows - head).min(sheet.foot.len() as u16);
    let rows = Rect { y: inner.y + head, height: inner.height - head - foot, ..inner };
    sheet.head.iter().zip(inner.y..rows.y).for_each(|(line, y)| put(buffer, line, inner, y));
    sheet
        .foot
        .iter()
        .zip(rows.bottom()..inner.bottom())
        .for_each(|(line, y)| put(buffer, line, inner, y));
    rows
}

/// The rows just before the cursor's come along if the cursor cannot stop on them, as titles do.
fn scroll(sheet: &Sheet, place: &Place, cursor: Option<usize>, height: usize) -> usize {
    let Some(cursor) = cursor else { return place.scroll.min(sheet.len.saturating_sub(height)) };
    let is_passed_over =
        |row: &usize| sheet.stops == Stops::Targets && !(sheet.row)(*row).stands_for_something();
    let titles =
        (0..cursor).rev().take(height.saturating_sub(1)).take_while(is_passed_over).count();
    place
        .scroll
        .max((cursor + 1).saturating_sub(height))
        .min(cursor - titles)
        .min(sheet.len.saturating_sub(height))
}

fn select(buffer: &mut Buffer, line: Rect, row: &Row, cell: usize, theme: &Theme) {
    match row.cells.get(cell).or(row.cells.last()) {
        Some(cell) => {
            let spot =
                Rect { x: line.x.saturating_add(cell.x as u16), width: cell.width as u16, ..line };
            buffer
                .set_style(spot.intersection(line), Style::new().add_modifier(Modifier::REVERSED));
        }
        None if theme.selection.bg.is_some() => buffer.set_style(line, theme.selection),
        None => buffer.set_style(line, theme.selection.fg(Color::Reset)),
    }
}

impl Frame {
    pub fn inner(self, area: Rect) -> Rect {
        match self {
            Self::Box => area.inner(Margin::new(2, 1)),
            Self::Rule => Self::Bare.inner(Rect {
                y: area.y + 1,
                height: area.height.saturating_sub(1),
                ..area
            }),
            Self::Bare => area.inner(Margin::new(1, 0)),
        }
    }

    /// The lines that it takes itself.
    pub fn height(self) -> u16 {
        match self {
            Self::Box => 2,
            Self::Rule => 1,
            Self::Bare => 0,
        }
    }

    fn border(self, buffer: &mut Buffer, area: Rect, sheet: &Sheet, has_keys: bool, theme: &Theme) {
        let borders = match self {
            Self::Box => Borders::ALL,
            Self::Rule => Borders::TOP,
            Self::Bare => return,
        };
        let (border, title) =
            if has_keys { (theme.accent, theme.accent) } else { (theme.border, Style::new()) };
        let lead = span(if self == Self::Rule { "─" } else { "" }, border);
        let mut title = Line::from_iter([
            lead,
            span(format!(" {} ", sheet.title), theme.base.patch(title).patch(BOLD)),
        ]);
        const SHORTEST_NOTE: usize = 40;
        let room = usize::from(area.width).saturating_sub(title.width() + 3);
        let note = crate::base::text::shorten(&sheet.note, room.max(SHORTEST_NOTE));
        let note = span(format!("{note} "), theme.dim);
        if !sheet.note.is_empty() && note.width() <= room + 1 {
            title.push_span(note);
        }
        Block::new()
            .borders(borders)
            .border_type(BorderType::Rounded)
            .border_style(border)
            .title(title)
            .render(area, buffer);
    }

    /// Which rows are in view, where that is not all of them.
    fn position(
        self,
        buffer: &mut Buffer,
        area: Rect,
        rows: std::ops::Range<usize>,
        len: usize,
        theme: &Theme,
    ) {
        let words = span(format!(" {}–{} of {len} ", rows.start + 1, rows.end), theme.dim);
        let y = if self == Self::Box { area.bottom() - 1 } else { area.y };
        if rows.len() < len
            && !rows.is_empty()
            && self != Self::Bare
            && usize::from(area.width) > words.width() + 4
        {
            buffer.set_span(area.right() - 2 - words.width() as u16, y, &words, area.width);
        }
    }

    pub fn draw(
        self,
        buffer: &mut Buffer,
        area: Rect,
        sheet: &Sheet,
        focus: Focus,
        theme: &Theme,
    ) -> Shown {
        if area.is_empty() {
            return Shown { rows: area, plan: None };
        }
        self.border(buffer, area, sheet, matches!(focus, Focus::Here(_)), theme);
        let rows = fixed_lines(buffer, self.inner(area), sheet);
        let height = usize::from(rows.height);
        let mut idle = Place::default();
        let (cursor, place) = match focus {
            Focus::Here(place) => (sheet.cursor(place), place),
            Focus::Elsewhere => (None, &mut idle),
        };
        if let Some((row, cell)) = cursor {
            (place.row, place.cell) = (row, cell);
        }
        place.scroll = scroll(sheet, place, cursor.map(|(row, _)| row), height);
        let in_view = place.scroll..(place.scroll + height).min(sheet.len);
        let search = Some(place.search.to_lowercase())
            .filter(|search| !search.is_empty() && sheet.stops == Stops::Nowhere);
        for (index, y) in in_view.clone().zip(rows.y..) {
            let row = (sheet.row)(index);
            put(buffer, &row.line, rows, y);
            let is_match = search
                .as_ref()
                .is_some_and(|search| row.line.to_string().to_lowercase().contains(search));
            if is_match || cursor.is_some_and(|(own, _)| own == index) {
                select(buffer, Rect { y, height: 1, ..rows }, &row, place.cell, theme);
            }
        }
        self.position(buffer, area, in_view.clone(), sheet.len, theme);
        let is_seen = |needed: &std::ops::Range<usize>| {
            needed.is_empty() || (needed.start >= in_view.start && needed.end <= in_view.end)
        };
        let plan =
            sheet.plan.as_ref().filter(|(_, needed)| is_seen(needed)).map(|(id, _)| id.clone());
        Shown { rows, plan }
    }
}
