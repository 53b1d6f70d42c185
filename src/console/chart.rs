//! Bars and trends, a line each.

use ratatui::style::Style;
use ratatui::text::Span;

use super::ink::span;
use super::look::Theme;
use crate::base::clock;

const HEIGHTS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// Lower than its line, so that bars above each other stay apart.
pub const BAR: &str = "■";

/// It is empty only for none, and full only for all.
pub fn bar(
    part: usize,
    whole: usize,
    width: usize,
    style: Style,
    theme: &Theme,
) -> [Span<'static>; 2] {
    let most = if part < whole { width.saturating_sub(1) } else { width };
    let filled = (part * width).div_ceil(whole.max(1)).min(most);
    [span(BAR.repeat(filled), style), span("·".repeat(width - filled), theme.border)]
}

/// The latest of some values with their times, the oldest first, and then the scale and the span.
pub fn trend(points: &[(u64, u64)], width: usize, theme: &Theme) -> Vec<Span<'static>> {
    const LEGEND: usize = 24;
    let points = &points[points.len().saturating_sub(width.saturating_sub(LEGEND).max(2))..];
    let [(first, _), .., (last, _)] = points else {
        return vec![span("a trend needs two sweeps", theme.dim)];
    };
    let top = points.iter().map(|(_, value)| *value).max().unwrap_or(0);
    let lasted = clock::span(last - first);
    if top == 0 {
        return vec![span("none in the sweeps so far", theme.dim)];
    }
    let column = |(_, value): &(u64, u64)| match (value * 7).div_ceil(top) as usize {
        0 => span(HEIGHTS[0], theme.border),
        height => span(HEIGHTS[height], theme.accent),
    };
    let legend = span(format!(" 0 to {top}, over {lasted}"), theme.dim);
    points.iter().map(column).chain([legend]).collect()
}
