//! The top of the screen: whose fleet this is, which hosts a key would act on, and the panes' tabs.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::frame::put;
use crate::base::{clock, text};
use crate::console::app::{App, Button};
use crate::console::ink::{BOLD, choices, plain, span};
use crate::console::look;
use crate::console::panes::PANES;
use crate::console::place::Target;
use crate::inventory::NodeSet;
use crate::state::Watched;

fn badge(text: &str, style: Style) -> [Span<'static>; 2] {
    [span(format!(" {text} "), style.add_modifier(Modifier::REVERSED | Modifier::BOLD)), plain(" ")]
}

/// Draws `right` at the end of a line, and `left` in the room that remains.
fn split(buffer: &mut Buffer, area: Rect, left: &Line, right: &Line) {
    let width = (right.width() as u16).min(area.width);
    put(buffer, left, Rect { width: area.width - width, ..area }, area.y);
    put(buffer, right, Rect { x: area.right() - width, width, ..area }, area.y);
}

fn briefly(hosts: &NodeSet, room: usize) -> String {
    match hosts.folded() {
        short if short.len() <= room => short.into(),
        long => format!("{} ({})", text::shorten(long, room - 4), hosts.len()),
    }
}

impl App {
    /// On a narrow screen the fleet's name stands in place of ours.
    fn identity(&self) -> Line<'static> {
        let theme = &self.context.look.theme;
        let header = &self.context.state.header;
        let own = header
            .colour
            .as_deref()
            .and_then(|name| look::colour(name).ok())
            .map(|colour| Style::new().fg(colour));
        let fleet = header
            .fleet
            .as_deref()
            .map(|name| text::shorten(name, if self.context.is_boxed() { 30 } else { 12 }));
        let mut line = Line::default();
        if self.context.is_boxed() || fleet.is_none() {
            line.extend(badge("sharpdeck", own.unwrap_or(theme.accent)));
        }
        line.extend(header.demo.iter().flat_map(|_| badge("DEMO", theme.warn)));
        line.extend(
            fleet.iter().flat_map(|name| {
                own.map_or([span(name, BOLD), plain("  ")], |own| badge(name, own))
            }),
        );
        line
    }

    fn aim(&self, target: &Target, width: usize) -> [Span<'static>; 2] {
        let theme = &self.context.look.theme;
        let room = (width / 5).max(16);
        let (hosts, style) = match self.singled_out_at(target) {
            Ok(None) => (format!("all {}", self.context.state.hosts.len()), Style::new()),
            Ok(Some(hosts)) => (briefly(&hosts, room), theme.warn),
            Err(_) => ("no host".into(), theme.warn),
        };
        let own = self
            .findings_at(target)
            .first()
            .map(|finding| finding.hosts.clone())
            .filter(|hosts| !hosts.is_empty());
        let own = own.map(|own| briefly(&own, room)).filter(|own| *own != hosts);
        let own = own.map(|own| format!(" · this row: {own}")).unwrap_or_default();
        [span(format!("acting on: {hosts}"), style), span(own, theme.dim)]
    }

    fn recording(&self) -> Line<'static> {
        let theme = &self.context.look.theme;
        let state = &self.context.state;
        let header = &state.header;
        let mut line = Line::from(" ");
        let captured = header.capture.as_ref().map(|when| format!("CAPTURE {when}"));
        let modes = [
            (header.read_only, captured.as_deref().unwrap_or("READ-ONLY")),
            (self.frozen.is_some(), "FROZEN"),
        ];
        line.extend(
            modes
                .into_iter()
                .filter(|(is, _)| *is)
                .flat_map(|(_, word)| badge(word, theme.unknown)),
        );
        if let Some(oldest) = state.live.silent.values().min() {
            let age = clock::span(self.context.now.saturating_sub(*oldest));
            line.extend(badge(&format!("{} STALE {age}", state.live.silent.len()), theme.unknown));
        }
        let warning = self.player.iter().filter_map(|player| player.warning.as_ref());
        line.extend(warning.flat_map(|warning| badge(warning, theme.fail)));
        line.push_span(match (&self.player, &state.live.record_error) {
            (Some(_), _) => span("REPLAY ", theme.accent),
            (_, Some(_)) => span("✗ NOT RECORDING ", theme.fail),
            _ => match state.live.watched {
                Some(Watched::Running) => span("WATCHING ", theme.accent),
                Some(Watched::Closed) => span("ENDED ", theme.dim),
                Some(Watched::Abandoned) => span("ABANDONED ", theme.fail),
                None => span("● REC ", theme.fail),
            },
        });
        let is_wide = self.context.is_boxed();
        line.extend(
            header
                .ticket
                .iter()
                .filter(|_| is_wide)
                .map(|ticket| plain(format!(" {}  ", text::shorten(ticket, 14)))),
        );
        line.push_span(span(
            header.time(self.context.now, if is_wide { "%TZ " } else { "%RZ " }),
            theme.dim,
        ));
        line
    }

    pub fn draw_header(&self, buffer: &mut Buffer, area: Rect, target: &Target) {
        let state = &self.context.state;
        let mut left = self.identity();
        let right = self.recording();
        let [aim, row] = self.aim(target, area.width.into());
        let reached = span(
            format!("   {} of {} reached", state.reached, text::count(state.hosts.len(), "host")),
            self.context.look.theme.dim,
        );
        left.push_span(aim);
        for extra in [row, reached] {
            if left.width() + extra.width() + right.width() <= area.width.into() {
                left.push_span(extra);
            }
        }
        split(buffer, area, &left, &right);
    }

    /// The pane's views, if it has several and they are not all on screen.
    pub fn view_names(&self) -> Option<Vec<&'static str>> {
        let names: Vec<_> = self.views().iter().map(|view| view.name).collect();
        (names.len() > 1 && self.pane().tab != PANES[0].tab && self.page().is_none())
            .then_some(names)
    }

    pub fn draw_tabs(&mut self, buffer: &mut Buffer, area: Rect) {
        let theme = &self.context.look.theme;
        let mut line = Line::from(" ");
        for pane in PANES.iter().filter(|_| !area.is_empty()) {
            let is_open = pane.tab == self.context.tab;
            let style = if is_open {
                theme.accent.add_modifier(Modifier::BOLD | Modifier::UNDERLINED)
            } else {
                Style::new()
            };
            let start = line.width() as u16;
            line.extend([
                span(self.context.key(pane.tab) + " ", theme.dim),
                span(pane.title, style),
            ]);
            let spot = Rect { x: area.x + start, width: line.width() as u16 - start, ..area };
            self.drawn.buttons.push((spot, Button::Pane(pane.tab)));
            line.push_span(plain("  "));
        }
        let views = self
            .view_names()
            .map(|names| span(choices(&names, &self.view().name) + " ", theme.dim));
        split(buffer, area, &line, &views.into_iter().collect());
    }
}
