//! Hosts across and rails down, so that a bad host is a column and a bad leaf a row.

use ratatui::layout::Size;
use ratatui::text::Span;

use super::host_map::usual_strips;
use super::parts::{dim, empty, legend, no_host_shown};
use crate::base::text;
use crate::console::context::Context;
use crate::console::digest::heat::{Heat, Level, Measure};
use crate::console::digest::strips::Strip;
use crate::console::ink::{BOLD, choices, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Pen, Row, Sheet, Stops};
use crate::facts::ports::rate_text;

const GAP: usize = 2;

fn cell(context: &Context, measure: Measure, level: Level) -> Span<'static> {
    let theme = &context.look.theme;
    let is_graded = !matches!(measure, Measure::State | Measure::Hello);
    let (symbol, style) = match level {
        Level::Absent => ("–", theme.warn),
        Level::Unmeasured => ("○", theme.border),
        Level::Fine => ("·", theme.pass),
        Level::Slight => ("░", theme.warn),
        Level::Marked if is_graded => ("▒", theme.warn),
        Level::Marked => ("▲", theme.warn),
        Level::Severe => ("█", theme.fail),
        Level::Unknown => ("?", theme.unknown),
        Level::Failed => ("✗", theme.fail.patch(BOLD)),
    };
    Span::styled(symbol, style)
}

fn key(context: &Context, heat: &Heat, width: usize) -> Vec<Row> {
    use Level::{Absent, Failed, Fine, Marked, Severe, Slight, Unknown, Unmeasured};
    let usual = format!("{} Gb/s", rate_text(heat.usual_rate.unwrap_or(0)));
    let meanings: &[(Level, &str)] = match heat.measure {
        Measure::State => &[
            (Fine, "up"),
            (Marked, "slow"),
            (Failed, "down"),
            (Absent, "no such rail"),
            (Unknown, "not reached"),
        ],
        Measure::Errors => &[
            (Fine, "none"),
            (Slight, "<10"),
            (Marked, "<100"),
            (Severe, "more, a minute"),
            (Failed, "down"),
            (Unmeasured, "not known"),
        ],
        Measure::Rate => {
            &[(Fine, &usual), (Marked, "half or more"), (Severe, "less"), (Failed, "down")]
        }
        Measure::Hello => &[
            (Fine, "passed"),
            (Marked, "small quota"),
            (Failed, "failed"),
            (Unknown, "unknown"),
            (Unmeasured, "not tested"),
        ],
        Measure::Bandwidth => &[
            (Fine, "95% of the median"),
            (Slight, "85%"),
            (Marked, "70%"),
            (Severe, "less"),
            (Unmeasured, "not tested"),
        ],
    };
    let entries = meanings
        .iter()
        .map(|(level, meaning)| (cell(context, heat.measure, *level), (*meaning).to_owned()));
    legend(context, &entries.collect::<Vec<_>>(), width)
}

struct Grid<'a> {
    heat: &'a Heat,
    label: usize,
    stride: usize,
}

impl Grid<'_> {
    fn titles(&self, context: &Context, band: &[&Strip]) -> Row {
        let mut pen = Pen::default();
        for (column, strip) in band.iter().enumerate() {
            let hosts = context.names(strip.hosts.iter().copied());
            let title = if hosts.contains(&strip.label) {
                hosts.to_string()
            } else {
                format!("{} {hosts}", strip.label)
            };
            pen.skip_to(self.label + column * self.stride);
            pen.write(span(text::shorten(&title, self.stride - 1), context.look.theme.dim));
        }
        pen.row()
    }

    fn rail(&self, context: &Context, band: &[&Strip], rail: usize) -> Row {
        let name = &self.heat.rails[rail];
        let mut pen = Pen::default();
        pen.write(span(name.strip_suffix(":1").unwrap_or(name), context.look.theme.dim));
        for (column, strip) in band.iter().enumerate() {
            for (offset, &index) in strip.hosts.iter().enumerate() {
                let symbol =
                    cell(context, self.heat.measure, self.heat.level(&context.state, index, name));
                pen.cell(
                    self.label + column * self.stride + offset,
                    symbol,
                    Page::Rail(index, name.clone()),
                );
            }
        }
        pen.row()
    }
}

/// Units in which nothing stands out are folded away, unless there is room for all.
pub fn sheet<'a>(context: &'a Context, title: &str, measure: Measure, size: Size) -> Sheet<'a> {
    let width = usize::from(size.width);
    let heat = context.digest().heat(measure);
    if let Some(empty) = no_host_shown(context, title, width) {
        return empty;
    }
    let mut strips: Vec<_> =
        usual_strips(context).iter().filter(|strip| !strip.is_management).collect();
    if heat.rails.is_empty() || strips.is_empty() {
        return empty(context, title, "No compute host with a rail has been read.", width);
    }
    let label =
        heat.rails.iter().map(|name| name.trim_end_matches(":1").len()).max().unwrap_or(0) + GAP;
    let stride = strips.iter().map(|strip| strip.hosts.len()).max().unwrap_or(0).max(16) + GAP;
    let across = ((width + GAP).saturating_sub(label) / stride).max(1);
    let band_height = heat.rails.len() + 1;
    let mut foot = key(context, heat, width);
    let is_odd = |strip: &&Strip| strip.hosts.iter().any(|&index| heat.stands_out[index]);
    let odd = strips.iter().filter(|strip| is_odd(strip)).count();
    let fits = strips.len().div_ceil(across) * band_height + foot.len() <= size.height.into();
    if !fits && (1..strips.len()).contains(&odd) {
        let folded = format!(
            "{} folded: nothing stands out there.",
            text::count(strips.len() - odd, "unit")
        );
        foot.extend(dim(context, &folded, width));
        strips.retain(is_odd);
    }
    let grid = Grid { heat, label, stride };
    let len = strips.len().div_ceil(across) * band_height;
    let row = move |index: usize| {
        let band = strips.chunks(across).nth(index / band_height).unwrap_or_default();
        match (index % band_height).checked_sub(1) {
            None => grid.titles(context, band),
            Some(rail) => grid.rail(context, band, rail),
        }
    };
    Sheet::lazy(title, len, row).over(foot).stopping(Stops::Targets)
}

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    let measure = place.among(Measure::ALL);
    sheet(context, "Rails", measure, size).noted(choices(Measure::ALL, &measure))
}
