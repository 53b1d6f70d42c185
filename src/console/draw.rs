//! A frame: the header, the panes in their boxes, and the bottom line.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use tui_input::Input;

use super::actions::Action;
use super::app::App;
use super::look::Theme;
use super::panes::parts::no_sharp;
use super::panes::{Hint, Side, pages};
use super::place::{Page, Place};
use super::prompt::Asking;
use super::sheet::{Sheet, Target, padded, plain, span};
use super::{look, paint, palette};
use crate::base::text;
use crate::state::Activity;

const SMALLEST: (u16, u16) = (40, 10);
/// From this many columns, a zoomed pane has a second box beside it.
const WIDE: u16 = 170;
const REPLAY_KEYS: [Hint; 8] = [
    (Action::Pause, "play"),
    (Action::NextChange, "next change"),
    (Action::Forward, "+10s"),
    (Action::Rewind, "-10s"),
    (Action::Step, "step"),
    (Action::Faster, "faster"),
    (Action::Slower, "slower"),
    (Action::Open, "open"),
];

/// Ends in an ellipsis where it is cut.
fn put(buffer: &mut Buffer, line: &Line, area: Rect, y: u16) {
    buffer.set_line(area.x, y, line, area.width);
    if line.width() > area.width.into() && area.width > 0 {
        buffer[(area.right() - 1, y)].set_symbol("…");
    }
}

pub fn inner(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

/// Draws a sheet in its box, and scrolls `place` to its cursor. Returns where the rows are.
pub fn boxed(
    buffer: &mut Buffer,
    area: Rect,
    sheet: &Sheet,
    place: Option<&mut Place>,
    theme: &Theme,
) -> Rect {
    let border = if place.is_some() { theme.accent } else { theme.border };
    let mut title = Line::from(span(
        format!(" {} ", sheet.title),
        theme
            .base
            .patch(place.as_ref().map_or(Style::new(), |_| theme.accent))
            .add_modifier(Modifier::BOLD),
    ));
    let note = span(format!("{} ", sheet.note), theme.dim);
    title.extend(
        (!sheet.note.is_empty() && title.width() + note.width() + 2 <= area.width.into())
            .then_some(note),
    );
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .title(title)
        .render(area, buffer);
    let fixed =
        |lines: &[Line]| Constraint::Length(lines.len().min(usize::from(area.height) / 2) as u16);
    let [head, rows, foot] =
        Layout::vertical([fixed(&sheet.head), Constraint::Fill(1), fixed(&sheet.foot)])
            .areas(inner(area));
    for (lines, area) in [(&sheet.head, head), (&sheet.foot, foot)] {
        lines.iter().zip(area.y..area.bottom()).for_each(|(line, y)| put(buffer, line, area, y));
    }
    let height = usize::from(rows.height);
    let is_focused = place.is_some();
    let mut idle = Place::default();
    let place = place.unwrap_or(&mut idle);
    if sheet.has_cursor && sheet.focus.is_none() {
        place.cursor = place.cursor.min(sheet.len.saturating_sub(1));
    }
    let focus = sheet.focus.clone().or(sheet.has_cursor.then_some(place.cursor..place.cursor + 1));
    place.scroll = focus
        .as_ref()
        .map_or(place.scroll, |focus| {
            place.scroll.max(focus.end.saturating_sub(height)).min(focus.start)
        })
        .min(sheet.len.saturating_sub(height));
    let search = place.search.to_lowercase();
    for (index, y) in (place.scroll..sheet.len).zip(rows.y..rows.bottom()) {
        let line = (sheet.row)(index).line;
        put(buffer, &line, rows, y);
        let is_match = !search.is_empty() && line.to_string().to_lowercase().contains(&search);
        if is_focused
            && if sheet.has_cursor {
                focus.as_ref().is_some_and(|focus| focus.start == index)
            } else {
                is_match
            }
        {
            buffer.set_style(
                Rect::new(rows.x, y, rows.width, 1),
                if theme.selection.bg.is_some() {
                    theme.selection
                } else {
                    theme.selection.fg(Color::Reset)
                },
            );
        }
    }
    let position = span(
        format!(
            " {}–{} of {} ",
            place.scroll + 1,
            (place.scroll + height).min(sheet.len),
            sheet.len
        ),
        theme.dim,
    );
    if sheet.len > height && area.height > 1 && usize::from(area.width) > position.width() + 4 {
        buffer.set_span(
            area.right() - 2 - position.width() as u16,
            area.bottom() - 1,
            &position,
            area.width,
        );
    }
    rows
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

/// Draws `right` at the end of a line, and `left` in the room that remains.
fn split(buffer: &mut Buffer, area: Rect, left: &Line, right: &Line) {
    let width = (right.width() as u16).min(area.width);
    put(buffer, left, Rect { width: area.width - width, ..area }, area.y);
    buffer.set_line(area.right() - width, area.y, right, width);
}

/// From this width the hosts that an action is for are named beside the tabs; below it, at the
/// foot.
const AIM_IN_HEADER: usize = 130;

impl App {
    fn header(&self, buffer: &mut Buffer, area: Rect) {
        let state = &self.context.state;
        let theme = &self.context.look.theme;
        let header = &self.context.state.header;
        let badge = |text: &str, style: Style| {
            [
                span(format!(" {text} "), style.add_modifier(Modifier::REVERSED | Modifier::BOLD)),
                plain(" "),
            ]
        };
        let own = header
            .colour
            .as_deref()
            .and_then(|name| look::colour(name).ok())
            .map(|colour| Style::new().fg(colour));
        let mut left = Line::from_iter(badge("sharpdeck", own.unwrap_or(theme.accent)));
        left.extend(header.demo.iter().flat_map(|_| badge("DEMO", theme.warn)));
        left.extend(header.fleet.iter().flat_map(|name| {
            own.map_or(
                [span(name, Style::new().add_modifier(Modifier::BOLD)), span(" · ", theme.dim)],
                |own| badge(name, own),
            )
        }));
        left.push_span(plain(format!(
            "{} of {} reached",
            state.reached,
            text::count(state.hosts.len(), "host")
        )));
        let mut right = Line::from(" ");
        right.extend(
            [(header.read_only, "READ-ONLY"), (self.frozen.is_some(), "FROZEN")]
                .into_iter()
                .filter(|(is, _)| *is)
                .flat_map(|(_, word)| badge(word, theme.unknown)),
        );
        right.extend(
            self.player
                .iter()
                .filter_map(|player| player.warning.as_ref())
                .flat_map(|warning| badge(warning, theme.fail)),
        );
        right.push_span(match (&self.player, &state.live.record_error) {
            (Some(player), _) => span(player.label() + "  ", theme.accent),
            (_, Some(_)) => span("✗ NOT RECORDING  ", theme.fail),
            _ => span("● REC  ", theme.fail),
        });
        right.extend(header.ticket.iter().map(|ticket| plain(text::shorten(ticket, 14) + "  ")));
        right.push_span(span(header.time(self.context.now, "%TZ "), theme.dim));
        split(buffer, area, &left, &right);
    }

    fn tab_line(&mut self, buffer: &mut Buffer, area: Rect) {
        let theme = &self.context.look.theme;
        let mut x = area.x + 1;
        for (action, title) in self.tabs() {
            let style = if action == self.context.tab {
                theme.accent.add_modifier(Modifier::BOLD | Modifier::UNDERLINED)
            } else {
                Style::new()
            };
            let tab = Line::from_iter([
                span(self.context.look.keymap.hint(action) + " ", theme.dim),
                span(title, style),
            ]);
            let spot = Rect::new(x, area.y, tab.width() as u16, 1).intersection(area);
            buffer.set_line(spot.x, area.y, &tab, spot.width);
            self.drawn.panes.push((spot, action));
            x += tab.width() as u16 + if area.width < 90 { 1 } else { 2 };
        }
        if usize::from(area.width) >= AIM_IN_HEADER {
            split(buffer, area, &Line::default(), &Line::from(self.aim()));
        }
    }

    fn aim(&self) -> Span<'static> {
        let is_narrow = !matches!(self.singled_out(), Ok(None));
        span(
            format!(" {} ", self.acting_on()),
            if is_narrow { self.context.look.theme.warn } else { self.context.look.theme.dim },
        )
    }

    /// What is going on, and what narrows the hosts that an action would touch.
    fn standing(&self, width: usize) -> Line<'static> {
        let theme = &self.context.look.theme;
        let live = &self.context.state.live;
        let choice = [
            (!self.context.filter.text.is_empty())
                .then(|| format!("/{} ({})", self.context.filter.text, self.context.shown_count())),
            (!self.context.marks.is_empty())
                .then(|| format!("{} marked", self.context.marks.len())),
        ];
        let doing = live
            .activities
            .iter()
            .filter(|activity| **activity != Activity::Sweeping)
            .map(|activity| format!("{}…", activity.word()))
            .next_back()
            .filter(|_| self.player.is_none());
        let parts = choice
            .into_iter()
            .flatten()
            .map(|part| (part, theme.warn))
            .chain(doing.map(|doing| (doing, theme.accent)));
        let parts = parts
            .map(|(part, style)| span(format!(" {} ", text::shorten(&part, width / 3)), style));
        parts.chain((width < AIM_IN_HEADER).then(|| self.aim())).collect()
    }

    fn side(&self) -> Side {
        let zoomed = self.bare_pane().filter(|slot| slot.tab == self.context.tab);
        zoomed.map_or(Side::Nothing, |slot| slot.pane.side(&self.context, &slot.place))
    }

    /// Beside a finding that has hosts stands the first of them, as the finding itself is in sight.
    fn beside<'a>(&'a self, target: &'a Target, width: usize) -> Sheet<'a> {
        let context = &self.context;
        if let Side::Pane(tab) = self.side() {
            return self.slot(tab).pane.sheet(context, &self.slot(tab).place, width);
        }
        let Target::Page(page) = target else {
            return Sheet::empty(
                "Details",
                "The details of the selected row show here.",
                &context.look.theme,
                width,
            );
        };
        if let Some(finding) = self.finding().filter(|_| self.is_in(Action::Triage))
            && let Some(index) = finding.hosts.iter().find_map(|name| context.state.position(name))
        {
            return pages::host(context, index, Some(&finding.id), width);
        }
        pages::sheet(context, page, width)
    }

    /// The keys that matter most here, the first first.
    fn useful_keys(&self) -> Vec<Hint> {
        if self.player.is_some() {
            return REPLAY_KEYS.to_vec();
        }
        let slot = self.slot(self.focus());
        let mut keys = match self.page() {
            Some(page @ (Page::Plan(_) | Page::Keys(_))) => {
                return pages::hints(&self.context, page);
            }
            Some(page) => pages::hints(&self.context, page),
            None => slot.pane.hints(&self.context, &slot.place),
        };
        if !self.context.staged.is_empty() {
            keys.insert(0, (Action::Fix, "apply staged"));
        } else if self.finding().is_some_and(|finding| finding.fix.is_some()) {
            keys.insert(0, (Action::Fix, "fix"));
        }
        keys
    }

    fn hints(&self, width: usize) -> Line<'static> {
        let hint = |(action, label): (Action, &str)| {
            [
                span(
                    format!(" {} ", self.context.look.keymap.hint(action)),
                    self.context.look.theme.accent,
                ),
                span(format!("{label} "), self.context.look.theme.dim),
            ]
        };
        let always: Vec<_> =
            [(Action::Palette, "commands"), (Action::Help, "help"), (Action::Quit, "quit")]
                .into_iter()
                .skip(usize::from(width < 100))
                .flat_map(hint)
                .collect();
        let mut room = width.saturating_sub(always.iter().map(Span::width).sum());
        let fits = |spans: &[Span; 2]| {
            room.checked_sub(spans[0].width() + spans[1].width()).map(|left| room = left).is_some()
        };
        self.useful_keys().into_iter().map(hint).take_while(fits).flatten().chain(always).collect()
    }

    /// One line, or more for a long message or a prompt's explanation.
    fn bottom(&self, width: usize) -> Vec<Line<'static>> {
        let theme = &self.context.look.theme;
        let toast = self.toast.iter().flat_map(|(text, status, _)| {
            super::sheet::led(
                vec![plain(" "), super::sheet::mark(*status, theme)],
                text,
                width - 1,
                theme.status(*status).patch(status.map_or(theme.base, |_| Style::new())),
            )
        });
        let mut lines: Vec<_> = toast.take(3).map(|row| row.line).collect();
        let Some(prompt) = &self.prompt else {
            let standing = self.standing(width);
            let mut line = self.hints(width.saturating_sub(standing.width()));
            line.push_span(plain(
                " ".repeat(width.saturating_sub(line.width() + standing.width())),
            ));
            line.extend(standing.spans);
            return lines.into_iter().chain([line]).collect();
        };
        let (about, label) = match &prompt.asking {
            Asking::Palette { .. } => (String::new(), ":".to_owned()),
            Asking::Filter => (
                "A node set, @group, part of a name, a status (fail), or a fact (nccl!=2.27.5)."
                    .into(),
                "/".into(),
            ),
            Asking::Search => (
                if self.is_in(Action::Fabric) { "A name, a GUID or a LID." } else { "" }.into(),
                "/".into(),
            ),
            Asking::Confirm { name, why, .. } => {
                (String::new(), format!("{why} Type {name} to apply it, or Esc: "))
            }
            Asking::Secret(question) => (question.prompt.clone(), "> ".into()),
            Asking::Command { hosts, .. } if hosts.is_empty() => {
                ("On no host. Esc leaves this line.".into(), "$ ".into())
            }
            Asking::Command { hosts, .. } => (
                format!(
                    "On {} ({}). Esc leaves this line, Ctrl-C cancels.",
                    text::shorten(hosts.folded(), width * 2),
                    hosts.len()
                ),
                if self.sudo { "# " } else { "$ " }.into(),
            ),
        };
        let is_urgent = matches!(prompt.asking, Asking::Secret(_) | Asking::Confirm { .. });
        lines.extend(
            super::sheet::wrapped(&about, 1, width, if is_urgent { theme.warn } else { theme.dim })
                .into_iter()
                .take(3)
                .map(|row| row.line),
        );
        let is_secret = matches!(&prompt.asking, Asking::Secret(question) if !question.echo);
        let label = span(
            format!(" {label}"),
            if is_urgent { theme.warn } else { theme.accent }.add_modifier(Modifier::BOLD),
        );
        let text = typed(&prompt.input, is_secret, width.saturating_sub(label.width()));
        lines.into_iter().chain([[label].into_iter().chain(text).collect()]).collect()
    }

    fn palette(&self, buffer: &mut Buffer, body: Rect) {
        let Some((Asking::Palette { choice }, input)) =
            self.prompt.as_ref().map(|prompt| (&prompt.asking, &prompt.input))
        else {
            return;
        };
        let theme = &self.context.look.theme;
        let choices = palette::choices(&self.context, input.value());
        let width = choices.iter().map(|choice| choice.label.len() + 2).max().unwrap_or(0).min(30);
        let row = |choice: &palette::Choice| {
            super::sheet::Row::new([
                plain(padded(&choice.label, width)),
                span(padded(&choice.key, 7), theme.accent),
                span(&choice.help, theme.dim),
            ])
        };
        let sheet = Sheet {
            note: "Tab completes".into(),
            ..Sheet::new("Commands", choices.iter().map(row).collect())
        };
        let height = (choices.len() as u16 + 2).min(body.height);
        let area = Rect { y: body.bottom() - height, height, width: body.width.min(120), ..body };
        Clear.render(area, buffer);
        buffer.set_style(area, theme.base);
        boxed(
            buffer,
            area,
            &sheet,
            Some(&mut Place { cursor: *choice, ..Place::default() }),
            theme,
        );
    }

    /// Draws the four panes beside Triage, and returns Triage's area.
    fn overview(&mut self, buffer: &mut Buffer, body: Rect) -> Rect {
        let log = if body.height >= 40 { body.height / 5 } else { 0 };
        let [top, middle, log] = Layout::vertical([
            Constraint::Length((body.height * 3 / 10).max(8).min(body.height / 2)),
            Constraint::Fill(1),
            Constraint::Length(log),
        ])
        .areas(body);
        let [fleet, fabric, trees] =
            Layout::horizontal([Constraint::Fill(38), Constraint::Fill(34), Constraint::Fill(28)])
                .areas(top);
        let [triage, hello] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(trees.width)])
                .areas(middle);
        let mut areas = [fleet, fabric, trees, hello, triage];
        if no_sharp(&self.context).is_some() {
            // The three SHARP panes have one sentence each to say.
            let [triage, strip] = Layout::vertical([
                Constraint::Fill(1),
                Constraint::Length(if body.width < 150 { 4 } else { 3 }),
            ])
            .areas(middle);
            let [fabric, trees, hello] = Layout::horizontal([Constraint::Fill(1); 3]).areas(strip);
            areas = [top, fabric, trees, hello, triage];
        }
        let small = areas
            .into_iter()
            .zip([Action::Fleet, Action::Fabric, Action::Trees, Action::Hello])
            .chain([(log, Action::Log)]);
        for (area, pane) in small.filter(|(area, _)| !area.is_empty()) {
            let size = inner(area).as_size();
            boxed(
                buffer,
                area,
                &self.slot(pane).pane.small(&self.context, size).unfocused(size.height),
                None,
                &self.context.look.theme,
            );
            self.drawn.panes.push((area, pane));
        }
        areas[4]
    }

    pub fn render(&mut self, area: Rect) -> Buffer {
        let mut buffer = Buffer::empty(area);
        buffer.set_style(area, self.context.look.theme.base);
        let was_shown = std::mem::take(&mut self.drawn).plan;
        self.context.screen_width = area.width;
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            let demo = if self.context.state.header.demo.is_some() { "DEMO: " } else { "" };
            Line::from(format!("{demo}too small; it needs {}x{}", SMALLEST.0, SMALLEST.1))
                .render(area, &mut buffer);
            return buffer;
        }
        let lines = self.bottom(area.width.into());
        let [header, tabs, body, bottom] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Length(1),
            Constraint::Min(4),
            Constraint::Length(lines.len() as u16),
        ])
        .areas(area);
        self.header(&mut buffer, header);
        self.tab_line(&mut buffer, tabs);
        lines
            .iter()
            .rev()
            .zip((bottom.y..bottom.bottom()).rev())
            .for_each(|(line, y)| put(&mut buffer, line, bottom, y));
        let main = if self.context.tab == Action::Overview && self.pages.is_empty() {
            self.overview(&mut buffer, body)
        } else {
            body
        };
        let share = if area.width >= WIDE && self.side() != Side::Nothing { 45 } else { 0 };
        let [main, side] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Percentage(share)]).areas(main);
        let sheet = self.sheet(inner(main).as_size());
        let mut place = self.place().clone();
        let rows = boxed(&mut buffer, main, &sheet, Some(&mut place), &self.context.look.theme);
        let is_seen = |(_, needed): &(String, std::ops::Range<usize>)| {
            needed.is_empty()
                || (needed.start >= place.scroll
                    && needed.end <= place.scroll + usize::from(rows.height))
        };
        let plan =
            sheet.plan.clone().filter(is_seen).filter(|_| self.prompt.is_none()).map(|(id, _)| id);
        drop(sheet);
        self.drawn.plan = plan
            .map(|id| was_shown.filter(|(old, _)| *old == id).unwrap_or((id, self.context.now)));
        *self.place_mut() = place;
        self.drawn.rows = rows;
        if !side.is_empty() {
            boxed(
                &mut buffer,
                side,
                &self
                    .beside(&self.target(), inner(side).width.into())
                    .unfocused(inner(side).height),
                None,
                &self.context.look.theme,
            );
        }
        self.palette(&mut buffer, body);
        paint::finish(&mut buffer, &self.context.look);
        buffer
    }
}
