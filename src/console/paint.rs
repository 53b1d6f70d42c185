//! The last pass over a frame, for terminals with fewer colours or no Unicode.

use ratatui::buffer::Buffer;
use ratatui::style::Modifier;

use super::depth::Depth;
use super::look::Look;

fn ascii(symbol: &str) -> &'static str {
    let pairs = [
        ("─━–", "-"),
        ("│▕▏", "|"),
        ("╭╮╰╯├└✓", "+"),
        ("✗", "x"),
        ("▲", "!"),
        ("○", "o"),
        ("●", "@"),
        ("·…▁▂", "."),
        ("░", ","),
        ("▒▃▄▅", ":"),
        ("█▆▇■", "#"),
        ("→›▸", ">"),
        ("↔", "="),
        ("◆", "*"),
        ("▾", "v"),
    ];
    pairs.iter().find(|(symbols, _)| symbols.contains(symbol)).map_or("?", |(_, plain)| plain)
}

pub fn finish(buffer: &mut Buffer, look: &Look) {
    let loses_selection = matches!(look.depth, Depth::None | Depth::Sixteen);
    for cell in buffer.content.iter_mut().filter(|_| look.depth != Depth::Full || look.is_ascii) {
        if loses_selection && Some(cell.bg) == look.theme.selection.bg {
            cell.modifier |= Modifier::REVERSED;
            cell.bg = look.theme.base.bg.unwrap_or_default();
        }
        cell.fg = look.depth.fit(cell.fg);
        cell.bg = look.depth.fit(cell.bg);
        if look.is_ascii && !cell.symbol().is_ascii() {
            cell.set_symbol(ascii(cell.symbol()));
        }
    }
}
