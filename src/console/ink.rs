//! Text on its way to the screen: made printable, styled, padded and wrapped.

use ratatui::style::{Modifier, Style};
use ratatui::text::Span;
use unicode_width::UnicodeWidthChar;

use super::look::Theme;
use super::sheet::Row;
use crate::base::text;
use crate::model::Status;

pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);

/// All text reaches the screen through here, which makes it printable.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let text = text.as_ref();
    Span::styled(text::printable(&text[..text.floor_char_boundary(4096)]).replace('\n', " "), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

/// With no status, it has not been read.
pub fn glyph(status: Option<Status>, theme: &Theme) -> Span<'static> {
    Span::styled(status.map_or("○", Status::glyph), theme.status(status))
}

/// A status's glyph and a space.
pub fn mark(status: Option<Status>, theme: &Theme) -> Span<'static> {
    span(format!("{} ", glyph(status, theme).content), theme.status(status))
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

/// Coarse, so that an idle screen stays still.
pub fn age(millis: u64) -> String {
    match millis / 60_000 {
        0 => "<1m".into(),
        minutes @ ..120 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

/// Choices with the current one in brackets: `map [rails] versions`.
pub fn choices<T: PartialEq + std::fmt::Display>(all: &[T], current: &T) -> String {
    let word = |each: &T| if each == current { format!("[{each}]") } else { each.to_string() };
    all.iter().map(word).collect::<Vec<_>>().join(" ")
}
