//! How many colours the terminal has, and the nearest of them to any other.

use ratatui::style::Color;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    Full,
}

impl Depth {
    pub fn of_terminal() -> Self {
        Self::of_environment(|name| std::env::var(name).unwrap_or_default())
    }

    fn of_environment(variable: impl Fn(&str) -> String) -> Self {
        let term = variable("TERM");
        if !variable("NO_COLOR").is_empty()
            || term == "dumb"
            || crate::base::re!(r"^vt\d").is_match(&term)
        {
            return Self::None;
        }
        if ["truecolor", "24bit"].contains(&variable("COLORTERM").as_str()) {
            return Self::Full;
        }
        if term.contains("256") { Self::Indexed } else { Self::Sixteen }
    }

    pub fn fit(self, colour: Color) -> Color {
        let (red, green, blue) = match (self, colour) {
            (Self::None, _) => return Color::Reset,
            (Self::Sixteen | Self::Indexed, Color::Rgb(red, green, blue)) => (red, green, blue),
            (Self::Sixteen, Color::Indexed(index @ 16..232)) => {
                ((index - 16) / 36 * 51, (index - 16) / 6 % 6 * 51, (index - 16) % 6 * 51)
            }
            (Self::Sixteen, Color::Indexed(index @ 232..)) => {
                (8 + (index - 232) * 10, 8 + (index - 232) * 10, 8 + (index - 232) * 10)
            }
            _ => return colour,
        };
        let most = red.max(green).max(blue);
        let least = red.min(green).min(blue);
        let level = |channel: u8| if channel < 48 { 0 } else { (channel.max(75) - 35) / 40 };
        let bit = |channel: u8| u8::from(channel > most.midpoint(least));
        Color::Indexed(match (self, most - least < 48) {
            (Self::Indexed, true) => 232 + (most.midpoint(least).saturating_sub(3) / 10).min(23),
            (Self::Indexed, false) => 16 + 36 * level(red) + 6 * level(green) + level(blue),
            (_, true) => [0, 8, 8, 7, 15][usize::from(most / 52)],
            (_, false) => bit(red) + 2 * bit(green) + 4 * bit(blue),
        })
    }
}

#[test]
fn only_decs_terminals_are_taken_for_monochrome() {
    for (term, depth) in
        [("vt100", Depth::None), ("vte", Depth::Sixteen), ("vte-256color", Depth::Indexed)]
    {
        let variable = |name: &str| if name == "TERM" { term.into() } else { String::new() };
        assert_eq!(Depth::of_environment(variable), depth, "{term}");
    }
}
