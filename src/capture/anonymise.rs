//! Finding what tells a site in a capture, and replacing it throughout.

use std::collections::BTreeSet;

use super::content::{Capture, MEMORY, Site};
use super::numbers::Numbers;
use super::pseudonyms::{Kind, Pseudonyms};
use super::script;
use crate::base::re;
use crate::facts::slurm;
use crate::inventory::{NodeSet, Place, Places};

pub const CAVEAT: &str = "It cannot know to hide a name that appears only in free text, such as a \
     path, a log line or an error; nor versions, sizes and the shape of the fabric. Read it with \
     zless before you send it.";

/// The vendors' own repositories are told by their addresses.
fn is_public(host: &str) -> bool {
    re!(r"(^|\.)(nvidia|mellanox|google|googleapis|ubuntu|debian|rockylinux)\.(com|org)$|\.pkg\.dev$").is_match(host)
}

fn gather(names: &mut Pseudonyms, operation: &str, text: &str) {
    let places = [
        (Kind::Switch, re!(r#"MF0;([^:"]+):"#)),
        (Kind::Host, re!(r"(?m)^(?:uname|hostname)=(\S+)")),
        (Kind::Host, re!(r"([A-Za-z0-9][\w.-]*):\d+:\d+ \[-?\d+\] ")),
        (Kind::Host, re!(r"(?:https?|ftp)://(?:\S*@)?([A-Za-z][\w.-]*)")),
        (Kind::User, re!(r"/(?:home|[Uu]sers)/([\w.-]+)")),
        (Kind::Serial, re!(r#"(?i)serial(?:[ _]?num(?:ber)?)?"? *[:=>] *"?(0*[1-9A-Z][\w-]{3,})"#)),
    ];
    for (kind, pattern) in places {
        let found = pattern.captures_iter(text).filter(|found| !is_public(&found[1]));
        found.for_each(|found| names.add(kind, &found[1]));
    }
    // A node describes itself in free words, of which an adapter's first is its host.
    for found in re!(r#"(?m)^\s*(Switch|Ca|Rt)\s[^#\n]*#\s*"([^"]*)"|"(node)":"([^"]*)""#)
        .captures_iter(text)
    {
        let (_, [what, description]) = found.extract();
        let kind = if what == "Switch" { Kind::Switch } else { Kind::Host };
        let words = description.split([' ', '/']).filter(|_| !description.starts_with("MF0;"));
        words.for_each(|word| names.add(kind, word));
    }
    let column = match operation {
        slurm::ID => Some((Kind::Host, 0)),
        slurm::JOBS => Some((Kind::User, 1)),
        _ => None,
    };
    if let Some((kind, column)) = column {
        let rows = text.lines().filter(|line| line.contains('|'));
        rows.filter_map(|row| row.split('|').nth(column)).for_each(|name| names.add(kind, name));
    }
}

fn names_in(capture: &mut Capture) -> Pseudonyms {
    let mut names = Pseudonyms::beside(&script::emit());
    for (name, host) in &capture.hosts {
        names.add(Kind::Host, name);
        let Ok(peer) = &host.link else { continue };
        names.add(Kind::User, &peer.user);
        for hop in
            peer.bastion.iter().flat_map(|hops| hops.split(',')).chain([peer.address.as_str()])
        {
            let (user, place) = hop.split_once('@').unwrap_or(("", hop));
            names.add(Kind::User, user);
            names.add(Kind::Host, place.split(':').next().unwrap_or(place));
        }
    }
    capture.rewrite(|operation, text| {
        gather(&mut names, operation, text);
        text.into()
    });
    names.settle();
    names
}

fn hide_hosts(hosts: &NodeSet, hide: &mut impl FnMut(&str, &str) -> String) -> NodeSet {
    let hidden: Vec<_> = hosts.iter().map(|host| hide("name", host)).collect();
    hidden.iter().map(String::as_str).collect()
}

/// Groups and racks are the site's own words too, and are numbered.
fn hide_site(site: &Site, hide: &mut impl FnMut(&str, &str) -> String) -> Site {
    let racks: BTreeSet<_> = site.places.iter().map(|(_, place)| &place.rack).collect();
    let mut places = Places::default();
    for (name, place) in site.places.iter() {
        let hidden = hide("name", name);
        let rack = format!("rack{}", racks.iter().take_while(|rack| ***rack <= place.rack).count());
        // One that nothing else names would be left as it is.
        if hidden != name {
            places.put(&hidden, Place { rack, unit: place.unit });
        }
    }
    let roles = site.roles.iter().map(|(host, role)| (hide("name", host), *role)).collect();
    let groups = (1..)
        .zip(site.groups.values())
        .map(|(number, hosts)| (format!("group{number}"), hide_hosts(hosts, hide)));
    let mut hidden = Site { name: None, roles, groups: groups.collect(), places, ..site.clone() };
    hidden.mirrors = Default::default();
    for scope in &mut hidden.scopes {
        scope.hosts = hide_hosts(&scope.hosts, hide);
    }
    for waiver in &mut hidden.waivers {
        // A name that nothing else has would be left as it is.
        waiver.hosts = hide_hosts(&waiver.hosts, hide).minus(&waiver.hosts);
        waiver.reason = "withheld".into();
    }
    hidden.waivers.retain(|waiver| !waiver.hosts.is_empty());
    let scoped = hidden.scopes.iter_mut().map(|scope| &mut scope.expected);
    for path in scoped.chain([&mut hidden.expected]).flat_map(|expected| &mut expected.nccl_path) {
        *path = hide("path", path);
    }
    hidden
}

/// Returns the names that were left, as they are also words of the tools.
pub fn anonymise(capture: &mut Capture) -> BTreeSet<String> {
    let names = names_in(capture);
    let hide = |numbers: &mut Numbers, operation: &str, text: &str| {
        let text = match operation {
            slurm::ID => re!(r"(?m)^([^|\n]*\|(?:drain|down|fail)[^|\n]*\|).*")
                .replace_all(text, "${1}withheld")
                .into_owned(),
            MEMORY => numbers.hide_decimal(text),
            _ => text.into(),
        };
        numbers.hide(&names.hide(&text), ["packages", "libraries", "gpus"].contains(&operation))
    };
    let mut numbers = Numbers::default();
    capture.rewrite(|operation, text| {
        hide(&mut numbers, operation, text);
        text.into()
    });
    numbers.settle();
    let mut hide = |operation: &str, text: &str| hide(&mut numbers, operation, text);
    capture.rewrite(&mut hide);
    capture.site = hide_site(&capture.site, &mut hide);
    let hosts = std::mem::take(&mut capture.hosts).into_iter();
    capture.hosts = hosts.map(|(name, host)| (hide("name", &name), host)).collect();
    let counters = std::mem::take(&mut capture.memory.hosts).into_iter();
    capture.memory.hosts =
        counters.map(|(name, counters)| (hide("name", &name), counters)).collect();
    names.left.clone()
}
