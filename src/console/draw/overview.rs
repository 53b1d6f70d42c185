//! The Overview: the verdict, the to-do list with the page of its selected row, and what boxes fit.

use ratatui::layout::{Constraint, Layout, Rect};

use super::frame::Frame;
use super::layout::{Content, Tile, WIDE, below, beside, frame, top};
use crate::console::app::App;
use crate::console::panels::glance;
use crate::console::place::Place;

const BANNER: u16 = 2;
/// The fewest lines that the selected row's page is left, under the list.
const DETAIL: u16 = 7;

fn across<const N: usize>(area: Rect, shares: [u16; N]) -> [Rect; N] {
    Layout::horizontal(shares.map(Constraint::Fill)).areas(area)
}

/// Cuts some lines off the bottom.
fn band(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// For the views after the to-do list, in their order.
fn boxes(room: &mut Rect, count: usize) -> Vec<Rect> {
    match count {
        3 => across(band(room, (room.height * 2 / 5).max(11)), [1, 1, 1]).to_vec(),
        4 => {
            let [fleet, fabric, mut trees] = across(band(room, 12), [36, 26, 38]);
            let hello = band(&mut trees, 6);
            vec![fleet, fabric, trees, hello]
        }
        _ => {
            let lower = across(band(room, room.height / 4), [41, 31, 28]);
            [across(band(room, 17), [41, 31, 28]), lower].concat()
        }
    }
}

pub fn tiles(app: &App, body: Rect) -> Vec<Tile> {
    let context = &app.context;
    let frame = frame(context);
    let views = app.views();
    let content = |view: usize| {
        if view == app.view_number() {
            Content::Main
        } else {
            Content::Panel(views[view].panel, Some(view))
        }
    };
    let shrunk = |view: usize, frame, area| {
        let tile = Tile::new(content(view), frame, area);
        let lines = (views[view].panel)(context, &Place::default(), tile.given).height();
        tile.shrunk_to(lines)
    };
    let has_boxes = views.len() > 2;
    let lead = match has_boxes {
        true => Tile::new(Content::Panel(glance::banner, None), Frame::Bare, top(body, BANNER)),
        false => shrunk(1, Frame::Bare, top(body, body.height / 2)),
    };
    let mut room = below(body, &lead);
    let mut tiles = vec![lead];
    if has_boxes {
        let areas = boxes(&mut room, views.len() - 1).into_iter();
        tiles.extend(areas.zip(1..).map(|(area, view)| Tile::new(content(view), frame, area)));
    }
    if room.width >= WIDE {
        let (list, detail) = beside(room, 40);
        tiles.extend([
            Tile::new(content(0), frame, list),
            Tile::new(Content::Detail, frame, detail),
        ]);
    } else {
        let list = shrunk(
            0,
            frame,
            top(room, room.height.saturating_sub(DETAIL + frame.height()).max(room.height * 2 / 5)),
        );
        tiles.extend([Tile::new(Content::Detail, frame, below(room, &list)), list]);
    }
    tiles
}
