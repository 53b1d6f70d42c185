//! Where a recipe's packages come from, and asking a host's package manager what it has and would
//! do.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;

use base64::Engine;
use serde::{Deserialize, Serialize};

use super::order::Order;
use crate::assets::{self, Recipe};
use crate::base::text::quote;
use crate::base::{re, version, worded};
use crate::facts::Sections;
use crate::facts::system::{Manager, System};
use crate::inventory::{Fleet, Mirror};
use crate::plans::job::{FILES, PACKAGES};
use crate::plans::ops::{Key, Op, Source, Transaction};
use crate::plans::{Ending, Outcome};
use crate::remote::{Reply, Request};

pub const OFFERS: &str = "packages.offers";
pub const SIMULATE: &str = "packages.simulate";

/// Fills the placeholders that `assets/recipes.toml` describes.
pub fn fill(template: &str, system: &System, arm: Option<&str>) -> String {
    let os = match system.manager() {
        Ok(Manager::Dnf) => format!("rhel{}", version::major(&system.release)),
        _ => format!("{}{}", system.id, system.release),
    };
    let arch = arm.filter(|_| system.arch == "aarch64").unwrap_or(&system.arch);
    template
        .replace("{os_short}", &os.replace('.', ""))
        .replace("{os_hpcx}", &os.replace("rhel", "redhat"))
        .replace("{os}", &os)
        .replace("{debian_arch}", system.debian_arch())
        .replace("{arch}", arch)
}

/// The vendor's repository for this host, or the mirror that stands for it. None where the
/// distribution has the packages.
pub fn source(
    recipe: &Recipe,
    system: &System,
    manager: Manager,
    fleet: &Fleet,
    order: &Order,
) -> Result<Option<Source>, Ending> {
    let repository = &assets::get().repository[&recipe.repository];
    let Mirror { url: mirror, key: given_key } = order.mirror(fleet, manager);
    let mirror = mirror.as_deref();
    if mirror.is_none() && repository.distribution.contains(&system.id) {
        return Ok(None);
    } else if mirror.is_none()
        && (repository.unsupported.contains(&system.id)
            || !["x86_64", "aarch64"].contains(&system.arch.as_str()))
    {
        return Err(Ending::new(
            Outcome::Failed,
            "unsupported",
            format!(
                "the vendor has no repository for {} on {}; name a mirror with --repo",
                system.name(),
                system.arch
            ),
        ));
    }
    let (vendor, keys, fingerprint) = match manager {
        Manager::Apt => (&repository.apt, &repository.apt_keys, &repository.apt_fingerprint),
        Manager::Dnf => {
            let own_keys =
                system.enterprise.as_ref().and_then(|release| repository.rpm_keys_for.get(release));
            (&repository.rpm, own_keys.unwrap_or(&repository.rpm_keys), &repository.rpm_fingerprint)
        }
    };
    let url = fill(mirror.unwrap_or(vendor), system, repository.arm.as_deref())
        .replace("{repository}", &recipe.repository)
        .replace("{release}", order.options.doca.as_deref().unwrap_or("latest"));
    let url = url.trim_end_matches('/').to_owned();
    // A host that needs a mirror cannot reach the vendor, so only keys inside the mirror are tried.
    let urls = keys
        .iter()
        .map(|key| key.replace(vendor.as_str(), "{url}"))
        .filter(|key| mirror.is_none() || key.starts_with("{url}"));
    let key = match given_key {
        Some(key) => Key::Given(key),
        None if keys.is_empty() => Key::Unsigned,
        None => Key::Fetched {
            // Anyone on the way could replace a key that comes over plain http, and with it the
            // packages.
            urls: urls
                .map(|key| key.replace("{url}", &url))
                .filter(|key| fingerprint.is_some() || !key.starts_with("http://"))
                .collect(),
            fingerprint: fingerprint.clone(),
        },
    };
    let is_unchecked = manager == Manager::Dnf && key == Key::Unsigned;
    if is_unchecked && url.starts_with("http://") {
        let why = "nothing would vouch for unsigned packages over plain http; give --repo-key, an \
                   https mirror, or --from";
        return Err(Ending::new(Outcome::Failed, "missing_key", why));
    }
    let siblings = assets::get().recipe.values().filter(|each| {
        (repository.limited || is_unchecked)
            && each.repository == recipe.repository
            && !each.unlimited
    });
    let only: BTreeSet<_> = siblings
        .flat_map(|each| if manager == Manager::Apt { &each.apt } else { &each.rpm })
        .collect();
    Ok(Some(Source {
        only: if recipe.unlimited { vec!["*".into()] } else { only.into_iter().cloned().collect() },
        manager,
        name: recipe.repository.clone(),
        url,
        suite: repository.suite.clone().filter(|_| manager == Manager::Apt),
        key,
    }))
}

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub manager: Manager,
    /// A repository to add to the host's own.
    pub source: Option<Source>,
    /// Part of the address of the repository whose errors matter.
    pub mark: String,
    pub package: String,
    pub transaction: Option<Transaction>,
    /// The index of `--from`, as one more repository.
    #[serde(skip)]
    pub index: Option<String>,
    /// An apt preference that the change will write first.
    #[serde(skip)]
    pub pin: Option<Op>,
}

impl Query {
    fn adding_sources(&self) -> String {
        let mut commands: Vec<_> = self.source.iter().flat_map(Source::commands).collect();
        if let Some(Op::Write { path, text }) = &self.pin {
            commands.push(format!("printf %s {} >\"$ROOT\"{}", quote(text), quote(path)));
        }
        commands.extend(self.index.as_deref().map(|index| format!("take_index {}", packed(index))));
        let needs_lists = self.transaction.as_ref().is_none_or(|transaction| {
            !transaction.is_offline && transaction.moves.iter().any(|each| each.to.is_some())
        });
        if self.manager == Manager::Apt && needs_lists {
            commands.push(format!("apt_update {}", quote(&self.mark)));
            commands.push("echo '@@ complaints'; cat \"$D/complaints\"".into());
        }
        commands.iter().map(|command| format!("{command} || exit\n")).collect()
    }

    fn listing(&self) -> String {
        let package = quote(&self.package);
        match self.manager {
            Manager::Apt => format!(
                "apt-cache madison {package} | awk -F' *[|] *' '/Packages$/ {{ print \
                 \"version \" $2 }}'\necho '@@ policy'; apt-cache policy {package}\n"
            ),
            Manager::Dnf => format!(
                "dnf_preview -q --disableexcludes=main repoquery --arch \"${{ARCH:-$(uname -m)}},noarch\" \
                 --qf 'version %{{version}}-%{{release}}\\n' {package} || exit\n"
            ),
        }
    }

    fn simulation(&self, arguments: &str) -> String {
        let with_index = |options| if self.index.is_some() { options } else { "" };
        match self.manager {
            Manager::Apt => {
                let stock = with_index(" --with-source \"$D/stock/Packages\"");
                format!("apt_preview {arguments}{stock} || exit\n")
            }
            // dnf exits 1 when it is told no.
            Manager::Dnf => format!(
                "dnf_preview {arguments}{} >\"$D/said\" 2>&1; cat \"$D/said\"; grep -qE \
                 '^(Operation aborted|Nothing to do)' \"$D/said\" || exit\n",
                with_index(" --repofrompath \"stock,$D/stock\" --setopt=stock.gpgcheck=0")
            ),
        }
    }

    /// Asks for the package's versions, or, given a transaction, what it would do. `stage` is the
    /// shell that points the package managers at a scratch folder.
    pub fn script(&self, stage: &str) -> String {
        let question = match &self.transaction {
            None => self.listing(),
            Some(transaction) => {
                transaction.arguments().iter().map(|each| self.simulation(each)).collect()
            }
        };
        format!(
            "{FILES}{PACKAGES}{stage}LOCK_SECONDS=0; exec 2>&1\n{}echo '@@ answer'\n{question}echo '@@ end'\n",
            self.adding_sources()
        )
    }

    /// The host is not changed.
    pub fn request(&self) -> Request {
        let operation = if self.transaction.is_some() { SIMULATE } else { OFFERS };
        let script = self.script(include_str!("../shell/preview.sh"));
        Request::read(operation, script).with(self).by_root().within(300)
    }
}

/// Gzipped, in base64.
fn packed(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(text.as_bytes(), Default::default());
    encoder.read_to_end(&mut bytes).expect("memory can be read");
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

pub fn answer(reply: &Reply) -> Result<Sections<'_>, Ending> {
    let output = reply.whole().map_err(Ending::unknown)?;
    // Other repositories' complaints would be mistaken for the cause.
    Sections::complete(output).map_err(|_| {
        Ending::from_log(output.split_once("@@ answer\n").map_or(output, |(_, answer)| answer))
    })
}

/// The repositories that did not answer, and were done without.
pub fn dead(reply: &Reply) -> Vec<String> {
    let of_apt = re!(r"(?m)^[WE]: Failed to fetch (\S+?)(?:/\.)?/(?:In)?Release ")
        .captures_iter(&reply.stdout);
    let of_dnf = re!(r"(?m)^Ignoring repositories: (.+)").captures_iter(&reply.stdout);
    of_apt.chain(of_dnf).map(|found| found[1].to_owned()).collect()
}

/// The versions on offer. If there are none and a repository complained, that is the cause.
pub fn offers(reply: &Reply) -> Result<Vec<String>, Ending> {
    let sections = answer(reply)?;
    let versions: Vec<_> = sections
        .section("answer")
        .unwrap_or_default()
        .lines()
        .filter_map(|line| line.strip_prefix("version "))
        .map(|version| version.trim().to_owned())
        .collect();
    match sections.section("complaints").filter(|complaints| !complaints.trim().is_empty()) {
        Some(complaints) if versions.is_empty() => Err(Ending::from_log(complaints)),
        _ => Ok(versions),
    }
}

/// The offers that the site's apt pins allow: none that is forbidden, and only the preferred ones
/// if there are any.
pub fn allowed(reply: &Reply, offers: Vec<String>) -> Vec<String> {
    const UNPINNED: i32 = 500;
    let policy = Sections::new(&reply.stdout).section("policy").unwrap_or_default();
    let priority = |offer: &String| {
        let mut rows = re!(r"(?m)^ (?:\*\*\*|   ) (\S+) (-?\d+)$").captures_iter(policy);
        rows.find(|row| row[1] == **offer).and_then(|row| row[2].parse().ok()).unwrap_or(UNPINNED)
    };
    let highest = offers.iter().map(priority).max().unwrap_or(UNPINNED);
    let floor = if highest > UNPINNED { highest } else { 0 };
    offers.into_iter().filter(|offer| priority(offer) >= floor).collect()
}

worded! {
    pub enum Sign { Added = "+", Replaced = "~", Removed = "-" }
}

/// What a transaction would do to one package. A version is empty where it is not told.
#[derive(Clone, PartialEq)]
pub struct Effect {
    pub sign: Sign,
    pub name: String,
    pub old: String,
    pub new: String,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sign, name, old, new } = self;
        let arrow = if old.is_empty() || new.is_empty() { "" } else { " → " };
        write!(f, "{sign} {name} {old}{arrow}{new}")
    }
}

fn apt_effect(line: &str) -> Option<Effect> {
    let parts = re!(r"^(?:Inst|Remv) ([^\s:]+)\S*(?: \[(\S+)\])?(?: \((\S+))?").captures(line)?;
    let [old, new] =
        [2, 3].map(|number| parts.get(number).map_or("", |part| part.as_str()).to_owned());
    let sign = match (old.is_empty(), new.is_empty()) {
        (_, true) => Sign::Removed,
        (true, false) => Sign::Added,
        (false, false) => Sign::Replaced,
    };
    Some(Effect { sign, name: parts[1].into(), old, new })
}

/// A row of dnf's table, under the heading that gave `sign`.
fn dnf_effect(sign: Sign, line: &str) -> Option<Effect> {
    let row = re!(r"^ (\S+)(?:\s+\S+\s+(\S+))?").captures(line)?;
    let version = row.get(2).map_or("", |version| version.as_str()).to_owned();
    let (old, new) =
        if sign == Sign::Removed { (version, String::new()) } else { (String::new(), version) };
    Some(Effect { sign, name: row[1].into(), old, new })
}

pub fn effects(reply: &Reply) -> Result<Vec<Effect>, Ending> {
    const HEADINGS: [(&str, Sign); 4] = [
        ("Installing", Sign::Added),
        ("Upgrading", Sign::Replaced),
        ("Downgrading", Sign::Replaced),
        ("Removing", Sign::Removed),
    ];
    let sections = answer(reply)?;
    let mut effects = Vec::new();
    let mut heading = None;
    for line in sections.section("answer").unwrap_or_default().lines() {
        if line.starts_with(' ') {
            effects.extend(heading.and_then(|sign| dnf_effect(sign, line)));
        } else {
            heading =
                HEADINGS.into_iter().find(|(word, _)| line.starts_with(word)).map(|(_, sign)| sign);
            effects.extend(apt_effect(line));
        }
    }
    Ok(effects)
}
