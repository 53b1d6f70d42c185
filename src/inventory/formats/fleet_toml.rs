//! Our own `fleet.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use crate::base::{Requirement, re, text, toml_file};
use crate::inventory::expression::Evaluator;
use crate::inventory::marks::{Bandwidth, Marked};
use crate::inventory::{
    Address, Expected, Inventory, Mention, Mirror, Mirrors, NodeSet, Place, Role, Scope,
    StatedWaiver, Vocabulary,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    name: Option<String>,
    #[serde(alias = "color")]
    colour: Option<String>,
    platform: Option<Spanned<String>>,
    hosts: Option<Spanned<String>>,
    groups: BTreeMap<String, String>,
    roles: BTreeMap<Role, Spanned<String>>,
    expect: Expect,
    group: BTreeMap<Spanned<String>, GroupSection>,
    host: BTreeMap<Spanned<String>, HostSection>,
    /// The unit of each host and switch in each rack.
    rack: BTreeMap<String, BTreeMap<String, u32>>,
    mirror: MirrorSections,
    waiver: Vec<WaiverSection>,
    checksums: BTreeMap<String, Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MirrorSections {
    apt: Option<MirrorSection>,
    dnf: Option<MirrorSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MirrorSection {
    url: Spanned<String>,
    key: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaiverSection {
    check: Spanned<String>,
    code: Option<String>,
    hosts: Spanned<String>,
    reason: Spanned<String>,
    /// A date, with or without quotes.
    until: Spanned<toml::Value>,
}

/// [`Expected`], with the places of its names.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expect {
    gpus: Option<usize>,
    rails: Vec<String>,
    rate: Option<u32>,
    nccl_path: Option<String>,
    versions: BTreeMap<Spanned<String>, Requirement>,
    hold: Option<Vec<Spanned<String>>>,
    marks: BTreeMap<Marked, Bandwidth>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GroupSection {
    expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HostSection {
    address: Option<String>,
    port: Option<u16>,
    user: Option<String>,
    identity: Option<String>,
    ssh_options: Vec<String>,
    expect: Option<Expect>,
}

struct Reader<'a> {
    name: &'a str,
    text: &'a str,
    /// Paths in the file count from here.
    folder: &'a Path,
    inventory: Inventory,
}

impl Reader<'_> {
    fn at<T>(&self, place: &Spanned<T>, message: &str) -> String {
        toml_file::at(self.name, self.text, place.span().start, message)
    }

    fn mention(&mut self, vocabulary: Vocabulary, word: Spanned<String>) -> String {
        let place = self.at(&word, "");
        let word = word.into_inner();
        self.inventory.mentions.push(Mention { vocabulary, word: word.clone(), place });
        word
    }

    fn add(&mut self, hosts: &Spanned<String>) -> Result<NodeSet, String> {
        self.inventory.add(hosts.get_ref()).map_err(|cause| self.at(hosts, &cause))
    }

    fn evaluator(&self) -> Evaluator<'_> {
        let listed = self.inventory.hosts.iter().map(String::as_str).collect();
        Evaluator::new(&self.inventory.groups, listed).with_budget(self.inventory.budget)
    }

    fn expected(&mut self, expect: Expect) -> Expected {
        let Expect { gpus, rails, rate, nccl_path, marks, .. } = expect;
        let mut versions = BTreeMap::new();
        for (name, wanted) in expect.versions {
            let vocabulary = match wanted {
                Requirement::Within(_) => Vocabulary::Number,
                _ => Vocabulary::Version,
            };
            versions.insert(self.mention(vocabulary, name), wanted);
        }
        let hold = expect.hold.map(|recipes| {
            recipes.into_iter().map(|recipe| self.mention(Vocabulary::Recipe, recipe)).collect()
        });
        Expected { gpus, rails, rate, nccl_path, versions, hold, marks }
    }

    /// The narrowest stands, so two of one width must agree.
    fn add_scope(&mut self, section: &Spanned<String>, scope: Scope) -> Result<(), String> {
        let rivals = self.inventory.scopes.iter().filter(|other| other.width() == scope.width());
        for rival in rivals {
            let shared = rival.hosts.intersection(&scope.hosts);
            if !shared.is_empty() && rival.expected.contradicts(&scope.expected) {
                let why = format!(
                    "`{section}` and another section of the same size expect different things of \
                     {shared}; make one of them narrower"
                );
                return Err(self.at(section, &why));
            }
        }
        self.inventory.scopes.push(scope);
        Ok(())
    }

    fn mirror(&self, section: Option<MirrorSection>) -> Result<Mirror, String> {
        let Some(MirrorSection { url, key }) = section else { return Ok(Mirror::default()) };
        let checked = Mirror::check_url(url.get_ref());
        let url = checked.map_err(|why| self.at(&url, &format!("`url` {why}")))?;
        let key = key.map(|key| {
            Mirror::read_key(&self.folder.join(key.get_ref())).map_err(|why| self.at(&key, &why))
        });
        Ok(Mirror { url: Some(url), key: key.transpose()? })
    }

    fn read_waiver(&mut self, section: WaiverSection) -> Result<(), String> {
        let WaiverSection { check, code, hosts, reason, until } = section;
        if reason.get_ref().trim().is_empty() {
            return Err(self.at(&reason, "a waiver needs a reason"));
        }
        let end = end_of_day(until.get_ref());
        let until =
            end.ok_or_else(|| self.at(&until, "`until` must be a date such as 2027-03-31"))?;
        let named = self.evaluator().evaluate(hosts.get_ref());
        let hosts = named.map_err(|why| self.at(&hosts, &why))?;
        let check = self.mention(Vocabulary::Check, check);
        let waiver = StatedWaiver { check, code, hosts, reason: reason.into_inner(), until };
        self.inventory.waivers.push(waiver);
        Ok(())
    }

    fn read_group(&mut self, name: Spanned<String>, section: GroupSection) -> Result<(), String> {
        let groups = &self.inventory.groups;
        if !groups.contains_key(name.get_ref()) {
            let words = text::not_one_of(name.get_ref(), groups.keys().map(String::as_str));
            return Err(self.at(&name, &format!("in [groups], the group {words}")));
        }
        let hosts = self.evaluator().group(name.get_ref()).map_err(|why| self.at(&name, &why))?;
        let expected = self.expected(section.expect);
        self.add_scope(&name, Scope { hosts, is_group: true, expected })
    }

    fn read_host(&mut self, names: Spanned<String>, section: HostSection) -> Result<(), String> {
        let HostSection { port, identity, ssh_options: options, .. } = section;
        let mut address = Address { port, identity, options, ..Address::default() };
        for (key, value) in [("address", section.address), ("user", section.user)] {
            let set = value.map_or(Ok(()), |value| address.set(key, &value));
            set.map_err(|cause| self.at(&names, &cause))?;
        }
        let hosts = self.add(&names)?;
        hosts.iter().for_each(|host| self.inventory.set_address(host, &address));
        let Some(expect) = section.expect else { return Ok(()) };
        let expected = self.expected(expect);
        self.add_scope(&names, Scope { hosts, is_group: false, expected })
    }
}

/// In UTC, as seconds since 1970.
fn end_of_day(date: &toml::Value) -> Option<i64> {
    let text = date.as_str().map_or_else(|| date.to_string(), str::to_owned);
    let next_day = text.parse::<jiff::civil::Date>().ok()?.tomorrow().ok()?;
    Some(format!("{next_day}T00:00Z").parse::<jiff::Timestamp>().ok()?.as_second())
}

pub fn read(name: &str, text: &str, folder: Option<&Path>) -> Result<Inventory, String> {
    let file: File = toml_file::parse(name, text)?;
    let inventory = Inventory {
        name: file.name,
        colour: file.colour,
        groups: file.groups,
        ..Inventory::default()
    };
    let mut reader = Reader { name, text, folder: folder.unwrap_or(Path::new("")), inventory };
    reader.inventory.platform =
        file.platform.map(|word| reader.mention(Vocabulary::Platform, word));
    reader.inventory.expected = reader.expected(file.expect);
    for hosts in file.hosts.iter().chain(file.roles.values()) {
        reader.add(hosts)?;
    }
    reader.inventory.roles =
        file.roles.into_iter().map(|(role, hosts)| (role, hosts.into_inner())).collect();
    for (rack, units) in file.rack {
        for (name, unit) in units {
            reader.inventory.places.put(&name, Place { rack: rack.clone(), unit: Some(unit) });
        }
    }
    for (names, section) in file.host {
        reader.read_host(names, section)?;
    }
    for (name, section) in file.group {
        reader.read_group(name, section)?;
    }
    for (file, sum) in file.checksums {
        if !re!(r"^[0-9a-fA-F]{64}$").is_match(sum.get_ref()) {
            return Err(reader.at(&sum, "a SHA-256 is 64 hexadecimal digits"));
        }
        reader.inventory.checksums.insert(file, sum.into_inner());
    }
    for section in file.waiver {
        reader.read_waiver(section)?;
    }
    reader.inventory.mirrors =
        Mirrors { apt: reader.mirror(file.mirror.apt)?, dnf: reader.mirror(file.mirror.dnf)? };
    Ok(reader.inventory)
}
