//! Rows in columns, as wide as their contents and the screen allow.

use ratatui::text::Span;

use super::ink::{plain, span};
use super::look::Theme;
use super::place::Target;
use super::sheet::{Row, Sheet};
use crate::base::text;

/// The columns are measured on this many rows.
const MEASURED: usize = 200;
const NARROWEST: usize = 8;

pub type Record = (Vec<Span<'static>>, Target);

/// A glyph stands close to what it marks.
fn gap_after(width: usize) -> usize {
    match width {
        0 => 0,
        1 => 1,
        _ => 2,
    }
}

/// The widest column gives way first.
fn fit(widths: &mut [usize], room: usize) {
    widths.iter_mut().for_each(|width| *width = room.min(*width));
    let last_gap = widths.last().map_or(0, |width| gap_after(*width));
    let needed = widths.iter().map(|width| width + gap_after(*width)).sum::<usize>() - last_gap;
    for _ in room..needed {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST => *widest -= 1,
            _ => break,
        }
    }
}

fn set(cells: Vec<Span<'static>>, widths: &[usize]) -> Row {
    let mut spans = Vec::new();
    for (cell, &width) in cells.into_iter().zip(widths).filter(|(_, width)| **width > 0) {
        let cell = Span::styled(text::shorten(&cell.content, width), cell.style);
        let rest = width.saturating_sub(cell.width()) + gap_after(width);
        spans.extend([cell, plain(" ".repeat(rest))]);
    }
    spans.pop();
    Row::new(spans)
}

pub struct Table<'t> {
    pub titles: &'t [&'t str],
    pub width: usize,
    pub theme: &'t Theme,
}

impl Table<'_> {
    /// A column that is empty in every row is left out, title and all.
    fn widths(&self, len: usize, record: &impl Fn(usize) -> Record) -> Vec<usize> {
        let mut widths = vec![0; self.titles.len()];
        for index in (0..len).step_by(len / MEASURED + 1).chain(len.checked_sub(1)) {
            for (width, cell) in widths.iter_mut().zip(record(index).0) {
                *width = cell.width().max(*width);
            }
        }
        for (width, title) in widths.iter_mut().zip(self.titles).filter(|(width, _)| **width > 0) {
            *width = title.chars().count().max(*width);
        }
        fit(&mut widths, self.width);
        widths
    }

    pub fn lazy<'a>(
        &self,
        title: impl Into<String>,
        len: usize,
        record: impl Fn(usize) -> Record + 'a,
    ) -> Sheet<'a> {
        let widths = self.widths(len, &record);
        let titles = self.titles.iter().map(|title| span(title, self.theme.dim));
        let has_titles = len > 0 && self.titles.iter().any(|title| !title.is_empty());
        let head = has_titles.then(|| set(titles.collect(), &widths));
        let row = move |index| {
            let (cells, target) = record(index);
            set(cells, &widths).to(target)
        };
        Sheet::lazy(title, len, row).under(head)
    }

    pub fn sheet<'a>(&self, title: impl Into<String>, records: Vec<Record>) -> Sheet<'a> {
        self.lazy(title, records.len(), move |index| records[index].clone())
    }

    /// As a part of a page, with the titles as its first row.
    pub fn rows(&self, records: Vec<Record>) -> Vec<Row> {
        let sheet = self.sheet("", records);
        let titles = sheet.head.iter().map(|line| Row::new(line.spans.clone()));
        titles.chain((0..sheet.len).map(&sheet.row)).collect()
    }
}
