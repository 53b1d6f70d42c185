//! A host as Ansible writes it: `gpu[01:08:2]`, `gpu[a:f]`, `gpu1:2222`, `[fd00::1]:2222`.

use std::net::Ipv6Addr;

use crate::base::re;
use crate::inventory::expression::{numbers, product};
use crate::inventory::nodeset::is_padded;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub struct Pattern {
    pub names: Vec<String>,
    pub port: Option<String>,
}

fn range(item: &str) -> Result<Vec<String>, String> {
    let bad = || format!("bad range `[{item}]`; Ansible writes ranges with a colon, as [01:08]");
    let parts = re!(r"^(\d*|[a-zA-Z]):(\d+|[a-zA-Z])(?::(0*[1-9]\d{0,8}))?$")
        .captures(item)
        .ok_or_else(bad)?;
    let first = if parts[1].is_empty() { "0" } else { &parts[1] };
    let last = &parts[2];
    let step = parts.get(3).map_or("1", |step| step.as_str());
    if let Some((first, last)) = LETTERS.find(first).zip(LETTERS.find(last)) {
        let letters = LETTERS.get(first..=last).filter(|_| first <= last).ok_or_else(bad)?;
        return Ok(letters.chars().step_by(step.parse().unwrap_or(1)).map(String::from).collect());
    }
    if is_padded(first) && first.len() != last.len() {
        return Err(format!("the ends of `[{item}]` are padded to different widths"));
    }
    numbers(first, last, step)
}

pub fn read(text: &str) -> Result<Pattern, String> {
    let is_ipv6 = |text: &str| text.parse::<Ipv6Addr>().is_ok();
    let with_port = re!(r"^(.*):([^:\]]*)$").captures(text).filter(|_| !is_ipv6(text));
    let hosts = with_port.as_ref().map_or(text, |parts| &parts[1]);
    let bare = hosts.trim_matches(['[', ']']);
    let names =
        if is_ipv6(bare) { vec![bare.into()] } else { product(hosts, |_, item| range(item))? };
    Ok(Pattern { names, port: with_port.map(|parts| parts[2].to_owned()) })
}
