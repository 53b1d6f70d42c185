//! What every pane and page is: some fixed lines, and rows that are made only when they are on
//! screen.

use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::look::Theme;
use super::place::Page;
use crate::base::text;
use crate::model::Status;

/// What a row stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    #[default]
    None,
    Page(Page),
    Recipe(&'static str),
    /// A switch to unfold, by GUID.
    Switch(String),
}

#[derive(Clone, Default)]
pub struct Row {
    pub line: Line<'static>,
    pub target: Target,
}

pub struct Sheet<'a> {
    pub title: String,
    /// Beside the title.
    pub note: String,
    pub head: Vec<Line<'static>>,
    pub len: usize,
    pub row: Box<dyn Fn(usize) -> Row + 'a>,
    pub foot: Vec<Line<'static>>,
    /// Where a pane keeps its own selection: the rows to keep in view, the selected one first.
    pub focus: Option<Range<usize>>,
    /// A plan, and the rows that must all be seen for it to count as shown.
    pub plan: Option<(String, Range<usize>)>,
    pub has_cursor: bool,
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
            focus: None,
            plan: None,
            has_cursor: true,
        }
    }

    pub fn new(title: impl Into<String>, rows: Vec<Row>) -> Self {
        Self::lazy(title, rows.len(), move |index| rows[index].clone())
    }

    /// Says why there is nothing, and which key changes that.
    pub fn empty(title: impl Into<String>, why: &str, theme: &Theme, width: usize) -> Self {
        Self { has_cursor: false, ..Self::new(title, wrapped(why, 0, width, theme.dim)) }
    }

    pub fn target(&self, row: usize) -> Target {
        if row < self.len { (self.row)(row).target } else { Target::None }
    }

    /// For a box that the keys do not reach: no cursor, and only the rows that fit.
    pub fn unfocused(self, height: u16) -> Self {
        let room = usize::from(height).saturating_sub(self.head.len() + self.foot.len());
        Self { len: self.len.min(room), has_cursor: false, ..self }
    }

    /// Puts rows before the lazy ones.
    pub fn after(self, first: Vec<Row>) -> Self {
        let rest = self.row;
        let len = self.len + first.len();
        Self {
            len,
            row: Box::new(move |index| {
                first.get(index).cloned().unwrap_or_else(|| rest(index - first.len()))
            }),
            ..self
        }
    }
}

impl Row {
    pub fn new(spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        Self { line: spans.into_iter().collect(), target: Target::None }
    }

    pub fn to(self, page: Page) -> Self {
        Self { target: Target::Page(page), ..self }
    }
}

/// All text reaches the screen through here, which makes it printable.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let text = text.as_ref();
    Span::styled(text::printable(&text[..text.floor_char_boundary(4096)]).replace('\n', " "), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

/// A status's glyph and a space.
pub fn mark(status: Option<Status>, theme: &Theme) -> Span<'static> {
    span(format!("{} ", status.map_or("·", Status::glyph)), theme.status(status))
}

pub fn padded(text: &str, width: usize) -> String {
    format!("{:<width$}", text::shorten(text, width.saturating_sub(1)))
}

/// Breaks at a space where there is one, and after a comma in a long node set.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut rest in text::printable(text).lines() {
        loop {
            let mut used = 0;
            let over = rest
                .char_indices()
                .find(|(_, c)| (used += c.width().unwrap_or(0), used > width.max(8)).1)
                .map(|(at, _)| at);
            let Some(over) = over else { break lines.push(rest.to_owned()) };
            let cut = if rest[over..].starts_with(' ') {
                over
            } else {
                [' ', ',']
                    .into_iter()
                    .find_map(|gap| rest[..over].rfind(gap).filter(|at| *at > over / 3))
                    .map_or(over, |at| at + 1)
            };
            lines.push(rest[..cut].trim_end().to_owned());
            rest = rest[cut..].strip_prefix(' ').unwrap_or(&rest[cut..]);
        }
    }
    lines
}

pub fn wrapped(text: &str, indent: usize, width: usize, style: Style) -> Vec<Row> {
    wrap(text, width.saturating_sub(indent))
        .into_iter()
        .map(|line| Row::new([plain(" ".repeat(indent)), span(line, style)]))
        .collect()
}

/// Wrapped text behind a lead, such as a glyph, with later lines lined up under the first.
pub fn led(lead: Vec<Span<'static>>, text: &str, width: usize, style: Style) -> Vec<Row> {
    let mut rows = wrapped(
        if text.is_empty() { " " } else { text },
        lead.iter().map(Span::width).sum(),
        width,
        style,
    );
    rows.iter_mut().take(1).for_each(|first| drop(first.line.spans.splice(..1, lead.clone())));
    rows
}

/// A plan's or a diff's line, coloured by how it begins.
pub fn styled_lines(
    lines: impl IntoIterator<Item = impl AsRef<str>>,
    indent: usize,
    width: usize,
    theme: &Theme,
) -> Vec<Row> {
    let rows = |line: &str| {
        let styles = [
            ("$ ", theme.accent),
            ("+++", theme.dim),
            ("---", theme.dim),
            ("@@", theme.dim),
            ("+", theme.pass),
            ("-", theme.fail),
            ("~", theme.warn),
            ("! ", theme.warn),
        ];
        let style = styles
            .iter()
            .find(|(start, _)| line.starts_with(start))
            .map_or(Style::new(), |(_, style)| *style);
        let (lead, rest) =
            line.split_at(if line.starts_with("$ ") || line.starts_with("! ") { 2 } else { 0 });
        led(vec![plain(" ".repeat(indent)), span(lead, style)], rest, width, style)
    };
    lines.into_iter().flat_map(|line| rows(line.as_ref())).collect()
}

pub fn bar(
    part: usize,
    whole: usize,
    width: usize,
    style: Style,
    theme: &Theme,
) -> [Span<'static>; 2] {
    let filled = (part * width).div_ceil(whole.max(1)).min(width);
    [span("█".repeat(filled), style), span("░".repeat(width - filled), theme.border)]
}

/// Coarse, so that an idle screen stays still.
pub fn age(now: u64, then: u64) -> String {
    match now.saturating_sub(then) / 60_000 {
        0 => "<1m ago".into(),
        minutes @ ..120 => format!("{minutes}m ago"),
        minutes => format!("{}h ago", minutes / 60),
    }
}

pub fn text_page(title: impl Into<String>, text: impl Into<Arc<str>>) -> Page {
    Page::Text(title.into(), text.into())
}
