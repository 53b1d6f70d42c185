//! Sharing the screen among a view's panel, the page of its selected row, and its companions.

use ratatui::layout::{Rect, Size};

use super::frame::Frame;
use crate::console::app::App;
use crate::console::context::Context;
use crate::console::panels::Panel;
use crate::console::panes::Detail;
use crate::console::place::Place;
use crate::console::sheet::Stops;

/// From this many columns, the page of the selected row stands beside its panel.
pub const WIDE: u16 = 160;
/// A panel with fewer lines than this is left out.
const LOWEST: u16 = 5;
/// The page of the selected row, where it stands below and leaves room to others.
const DETAIL_HEIGHT: u16 = 13;

#[derive(Clone, Copy)]
pub enum Content {
    /// What has the keys.
    Main,
    Detail,
    /// With the view that a click on it chooses.
    Panel(Panel, Option<usize>),
}

pub struct Tile {
    pub content: Content,
    pub frame: Frame,
    pub area: Rect,
    /// The room that its sheet was made for, of which it may have needed less.
    pub given: Size,
}

impl Tile {
    pub fn new(content: Content, frame: Frame, area: Rect) -> Self {
        Self { content, frame, area, given: frame.inner(area).as_size() }
    }

    /// Gives up the lines that its sheet does not need.
    pub fn shrunk_to(mut self, lines: usize) -> Self {
        self.area.height = self.area.height.min(
            u16::try_from(lines.max(1)).unwrap_or(u16::MAX).saturating_add(self.frame.height()),
        );
        self
    }
}

pub fn frame(context: &Context) -> Frame {
    if context.is_boxed() { Frame::Box } else { Frame::Rule }
}

pub fn top(area: Rect, height: u16) -> Rect {
    Rect { height: height.min(area.height), ..area }
}

/// What is left of an area under a tile.
pub fn below(area: Rect, tile: &Tile) -> Rect {
    Rect { y: tile.area.bottom(), height: area.bottom() - tile.area.bottom(), ..area }
}

/// The right part takes this share, in percent.
pub fn beside(area: Rect, share: u16) -> (Rect, Rect) {
    let right = (u32::from(area.width) * u32::from(share) / 100) as u16;
    let left = area.width - right;
    (Rect { width: left, ..area }, Rect { x: area.x + left, width: right, ..area })
}

/// Each takes what it needs while there is room, and the last takes the rest.
fn fill(context: &Context, column: Rect, tiles: &mut Vec<Tile>, companions: &[Panel]) {
    for &panel in companions {
        let room = tiles.last().map_or(column, |last| below(column, last));
        if room.height < LOWEST {
            break;
        }
        let tile = Tile::new(Content::Panel(panel, None), frame(context), room);
        let lines = panel(context, &Place::default(), tile.given).height();
        tiles.push(tile.shrunk_to(lines));
    }
    if let Some(last) = tiles.last_mut() {
        last.area.height = column.bottom() - last.area.y;
    }
}

pub fn tiles(app: &App, body: Rect) -> Vec<Tile> {
    let context = &app.context;
    let frame = frame(context);
    if app.page().is_some() {
        return page(app, body);
    }
    let view = app.view();
    let sheet = |size| (view.panel)(context, app.place(), size);
    let whole = sheet(frame.inner(body).as_size());
    let has_selection = whole.stops != Stops::Nowhere && whole.len > 0;
    let detail = match view.detail {
        _ if !has_selection || body.height < 3 * LOWEST => Detail::Nowhere,
        Detail::Beside if body.width < WIDE => Detail::Below,
        wanted => wanted,
    };
    let (column, side) = beside(body, if detail == Detail::Beside { 40 } else { 0 });
    let leaving = |reserved: u16| {
        let reserved = if detail == Detail::Below { reserved } else { 0 };
        let tile = Tile::new(Content::Main, frame, top(column, column.height - reserved));
        (sheet(tile.given).height(), tile)
    };
    // A panel that has to scroll anyway leaves more to the page.
    let whole = Some(leaving(LOWEST)).filter(|(lines, tile)| *lines <= tile.given.height.into());
    let (lines, main) = whole.unwrap_or_else(|| leaving((body.height * 3 / 10).min(DETAIL_HEIGHT)));
    let mut tiles = vec![main.shrunk_to(lines)];
    if detail == Detail::Below {
        tiles.push(Tile::new(Content::Detail, frame, top(below(column, &tiles[0]), DETAIL_HEIGHT)));
    }
    fill(context, column, &mut tiles, view.companions);
    tiles.extend((detail == Detail::Beside).then(|| Tile::new(Content::Detail, frame, side)));
    tiles
}

/// A page whose rows lead on shows where, if the screen is wide.
fn page(app: &App, body: Rect) -> Vec<Tile> {
    let frame = frame(&app.context);
    let leads_on =
        body.width >= WIDE && app.sheet_in(frame.inner(body).as_size()).stops != Stops::Nowhere;
    let (main, side) = beside(body, if leads_on { 40 } else { 0 });
    vec![Tile::new(Content::Main, frame, main), Tile::new(Content::Detail, frame, side)]
}
