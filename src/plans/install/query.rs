//! Asking a host's package manager what it has, and what it would do.

use std::io::Read;

use base64::Engine;
use serde::{Deserialize, Serialize};

use crate::base::re;
use crate::base::text::quote;
use crate::facts::Sections;
use crate::facts::system::Manager;
use crate::plans::Ending;
use crate::plans::job::{FILES, PACKAGES};
use crate::plans::ops::{Op, Source, Transaction};
use crate::remote::{Reply, Request};

pub const OFFERS: &str = "packages.offers";
pub const SIMULATE: &str = "packages.simulate";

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
