//! A frame: the header, the pane's panels, and the lines at the foot.

mod footer;
pub mod frame;
mod header;
mod layout;
mod overview;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use self::frame::{Focus, Frame};
use self::layout::{Content, Tile};
use super::actions::Action;
use super::app::{App, Button};
use super::ink::{plain, span};
use super::pages;
use super::panels::parts::empty;
use super::place::{Place, Setting, Target};
use super::prompt::Asking;
use super::sheet::Sheet;
use super::{paint, palette};

const SMALLEST: (u16, u16) = (40, 10);

impl App {
    fn detail(&self, target: &Target, tile: &Tile) -> Sheet<'_> {
        let context = &self.context;
        match target.page() {
            Some(page) => {
                pages::sheet(context, page, &Place::default(), tile.given, Setting::Beside)
            }
            None => empty(
                context,
                "Details",
                "Those of the selected row show here.",
                tile.given.width.into(),
            ),
        }
    }

    /// Returns the plan that it shows whole.
    fn draw_main(&mut self, buffer: &mut Buffer, tile: &Tile) -> Option<String> {
        let mut place = self.place().clone();
        let sheet = self.sheet();
        let shown = tile.frame.draw(
            buffer,
            tile.area,
            &sheet,
            Focus::Here(&mut place),
            &self.context.look.theme,
        );
        drop(sheet);
        *self.place_mut() = place;
        self.drawn.rows = shown.rows;
        shown.plan
    }

    fn draw_other(&self, buffer: &mut Buffer, tile: &Tile, target: &Target) -> Option<String> {
        let sheet = match tile.content {
            Content::Panel(panel, _) => panel(&self.context, &Place::default(), tile.given),
            Content::Detail | Content::Main => self.detail(target, tile),
        };
        tile.frame.draw(buffer, tile.area, &sheet, Focus::Elsewhere, &self.context.look.theme).plan
    }

    /// Returns what is selected, and the plan that is wholly on screen.
    fn draw_body(&mut self, buffer: &mut Buffer, body: Rect) -> (Target, Option<String>) {
        let tiles = match self.page() {
            None if self.context.tab == Action::Overview => overview::tiles(self, body),
            _ => layout::tiles(self, body),
        };
        let (main, others): (Vec<_>, Vec<_>) =
            tiles.iter().partition(|tile| matches!(tile.content, Content::Main));
        let mut plan = None;
        for tile in main {
            self.drawn.size = tile.given;
            plan = self.draw_main(buffer, tile);
        }
        let target = self.target();
        for tile in others.into_iter().filter(|tile| !tile.area.is_empty()) {
            plan = self.draw_other(buffer, tile, &target).or(plan);
            if let Content::Panel(_, Some(view)) = tile.content {
                self.drawn.buttons.push((tile.area, Button::View(view)));
            }
        }
        (target, plan)
    }

    fn draw_palette(&self, buffer: &mut Buffer, body: Rect) {
        let Some((Asking::Palette { choice }, input)) =
            self.prompt.as_ref().map(|prompt| (&prompt.asking, &prompt.input))
        else {
            return;
        };
        let theme = &self.context.look.theme;
        let choices = palette::choices(&self.context, input.value());
        let height = (choices.len() as u16 + 2).min(body.height);
        let area = Rect { y: body.bottom() - height, height, width: body.width.min(120), ..body };
        let records = choices.iter().map(|choice| {
            (
                vec![
                    plain(&choice.label),
                    span(&choice.key, theme.accent),
                    span(&choice.help, theme.dim),
                ],
                Target::None,
            )
        });
        let table = self.context.table(&["", "", ""], Frame::Box.inner(area).width.into());
        let sheet = table.sheet("Commands", records.collect()).noted("Tab completes");
        Clear.render(area, buffer);
        buffer.set_style(area, theme.base);
        Frame::Box.draw(
            buffer,
            area,
            &sheet,
            Focus::Here(&mut Place { row: *choice, ..Place::default() }),
            theme,
        );
    }

    pub fn render(&mut self, area: Rect) -> Buffer {
        let mut buffer = Buffer::empty(area);
        buffer.set_style(area, self.context.look.theme.base);
        let was_shown = std::mem::take(&mut self.drawn).plan;
        self.context.screen = area.as_size();
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            let demo = if self.context.state.header.demo.is_some() { "DEMO: " } else { "" };
            Line::from(format!("{demo}too small; it needs {}x{}", SMALLEST.0, SMALLEST.1))
                .render(area, &mut buffer);
            return buffer;
        }
        let messages = self.messages(area.width.into());
        let [header, tabs, body, above_foot, foot] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Length(self.context.is_boxed().into()),
            Constraint::Min(4),
            Constraint::Length(messages.len() as u16),
            Constraint::Length(1),
        ])
        .areas(area);
        let (target, plan) = self.draw_body(&mut buffer, body);
        let plan = plan.filter(|_| self.prompt.is_none());
        self.drawn.plan = plan
            .map(|id| was_shown.filter(|(old, _)| *old == id).unwrap_or((id, self.context.now)));
        self.draw_header(&mut buffer, header, &target);
        self.draw_tabs(&mut buffer, tabs);
        for (line, y) in messages.iter().rev().zip((above_foot.y..above_foot.bottom()).rev()) {
            frame::put(&mut buffer, line, above_foot, y);
        }
        frame::put(&mut buffer, &self.last_line(area.width.into(), &target), foot, foot.y);
        self.draw_palette(&mut buffer, body);
        paint::finish(&mut buffer, &self.context.look);
        buffer
    }
}
