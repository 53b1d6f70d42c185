//! The spread of one check's values, as a strip of dots for each rail or for all hosts.

use std::collections::HashSet;

use maud::{Markup, html};

use super::content::Criterion;
use crate::base::{group_by, text};
use crate::inventory::natural;
use crate::model::{Basis, Status, Subject, figure};

// In the picture's own units.
const WIDTH: f64 = 700.0;
const LABELS: f64 = 80.0;
const RIGHT: f64 = 30.0;
const STRIP: f64 = 16.0;
const TOP: f64 = 18.0;
const AXIS: f64 = 20.0;
const TICKS: u8 = 5;

struct Dot<'a> {
    subject: &'a Subject,
    value: f64,
    status: Status,
}

/// From values to places across the picture.
struct Scale {
    least: f64,
    most: f64,
}

impl Scale {
    fn around(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let least = values.clone().reduce(f64::min)?;
        let most = values.reduce(f64::max)?;
        let margin = (most - least).max(most * 0.05).max(f64::EPSILON) * 0.1;
        Some(Self { least: (least - margin).max(0.0), most: most + margin })
    }

    fn place(&self, value: f64) -> f64 {
        (LABELS + (value - self.least) / (self.most - self.least) * (WIDTH - LABELS - RIGHT))
            .round()
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=TICKS)
            .map(|tick| self.least + (self.most - self.least) * f64::from(tick) / f64::from(TICKS))
    }
}

fn strip_of(subject: &Subject) -> &str {
    if let Subject::Rail { port, .. } = subject { port } else { "hosts" }
}

/// Passes that would lie on one another are drawn once, so that a large fleet's page stays small.
fn strip(name: &str, dots: &[Dot], scale: &Scale, middle: f64) -> Markup {
    let mut drawn = HashSet::new();
    let shown = dots
        .iter()
        .filter(|dot| dot.status != Status::Pass || drawn.insert(scale.place(dot.value) as i64));
    html! {
        text x="0" y=(middle + 4.0) { (name) }
        line.rule x1=(LABELS) x2=(WIDTH - RIGHT) y1=(middle) y2=(middle) {}
        @for dot in shown {
            circle class=(dot.status) cx=(scale.place(dot.value)) cy=(middle) r="3.5" {
                title { (dot.subject) ": " (figure(dot.value)) }
            }
            @if dot.status > Status::Pass && dots.iter().filter(|each| each.status > Status::Pass).count() < 3 {
                text class=(dot.status) x=(scale.place(dot.value) + 7.0) y=(middle - 2.0) { (dot.subject) }
            }
        }
    }
}

/// The criteria are those of one check.
pub fn spread(title: &str, criteria: &[&Criterion]) -> Option<Markup> {
    let dots = criteria.iter().flat_map(|criterion| {
        criterion.values.iter().map(|(subject, measure)| Dot {
            subject,
            value: measure.value,
            status: criterion.status,
        })
    });
    let unit = criteria.iter().flat_map(|criterion| &criterion.values).next()?.1.metric.unit();
    let mark = criteria.iter().find_map(|criterion| match criterion.finding.against? {
        Basis::Limit { value } => Some(value),
        Basis::Peers { .. } => None,
    });
    let scale = Scale::around(dots.clone().map(|dot| dot.value).chain(mark))?;
    let count = dots.clone().count();
    let mut strips = group_by(dots.map(|dot| (strip_of(dot.subject), dot)));
    strips.sort_by(|left, right| natural(left.0, right.0));
    let bottom = TOP + STRIP * strips.len() as f64;
    Some(html! {
        figure {
            figcaption { (title) ", in " (unit) " (" (text::count(count, "value")) ")" }
            svg viewBox={ "0 0 " (WIDTH) " " (bottom + AXIS) } role="img" aria-label=(title) {
                @for (position, (name, dots)) in strips.iter().enumerate() {
                    (strip(name, dots, &scale, TOP + STRIP * (position as f64 + 0.5)))
                }
                @for tick in scale.ticks() {
                    text.tick x=(scale.place(tick)) y=(bottom + 14.0) { (figure(tick)) }
                }
                @if let Some(mark) = mark {
                    line.mark x1=(scale.place(mark)) x2=(scale.place(mark)) y1=(TOP - 4.0) y2=(bottom) {}
                    text.tick x=(scale.place(mark)) y=(TOP - 7.0) { "mark " (figure(mark)) }
                }
            }
        }
    })
}
