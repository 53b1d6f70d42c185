//! The pieces that the HTML pages are made of.

use std::fmt;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::base::text;
use crate::model::Status;

/// A whole page, which can load and run nothing.
pub fn document(title: &str, styles: &[&'static str], body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
            title { (title) }
            style { @for style in styles { (PreEscaped(style)) } }
            (body)
        }
    };
    page.into_string().replace(text::is_harmful, "\u{fffd}") + "\n"
}

pub fn badge(status: Status) -> Markup {
    html! { span class=(status) { (status.glyph()) " " (status) } }
}

pub fn table(rows: impl IntoIterator<Item = Markup>) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        @if rows.is_empty() { p { "None." } } @else { table { @for cells in rows { tr { (cells) } "\n" } } }
    }
}

pub fn pair(title: impl fmt::Display, value: impl fmt::Display) -> Markup {
    html! { td { (title) } td { (value) } }
}

pub fn pre(lines: &[String]) -> Markup {
    html! { @if lines.is_empty() { p { "None." } } @else { pre { (text::printable(&lines.join("\n"))) } } }
}

/// The id of a host's part.
pub fn anchor(host: &str) -> String {
    format!("host-{host}")
}
