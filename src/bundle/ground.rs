//! What a host's package manager stands on: its repositories, their keys, and what is installed.

use std::io::Read;
use std::path::{Component, Path};

use base64::Engine as _;

use crate::base::concurrent::each;
use crate::base::{group_by, re, text};
use crate::checks::Host;
use crate::engine::Engine;
use crate::facts::{Sections, probe, value};
use crate::remote::{Reply, Request};

const LARGEST_STATUS: u64 = 256 << 20;

/// Passwords stay on the host. A section is named for how its file is sent, and for its path.
const SCRIPT: &str = r#"
apt=$(ls -d /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources /etc/apt/preferences /etc/apt/preferences.d/* 2>/dev/null)
dnf=$(ls -d /etc/yum.repos.d/*.repo /etc/dnf/vars/releasever /etc/dnf/vars/*contentdir /etc/dnf/vars/rltype /etc/dnf/vars/stream /etc/dnf/vars/oci* 2>/dev/null)
for f in $apt $dnf; do
  [ -f "$f" ] || continue
  echo "@@ text $f"; sed -e 's|://[^/ ]*@|://|' -e '/^\(proxy[a-z_]*\|username\|password\|ssl[a-z]*\) *=/d' "$f"; echo
done
named=$(cat $apt $dnf </dev/null 2>/dev/null | grep -oiE '(signed-by[=:] *|file://)/[^] ,]+' | sed 's|^[^/]*/*|/|' | sort -u)
for f in /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/* $named; do
  [ -f "$f" ] || continue
  case $f in *.gpg | *.asc | *.pgp | /etc/pki/rpm-gpg/*) echo "@@ packed $f"; gzip <"$f" | base64;; esac
done
if [ -s /var/lib/dpkg/status ]; then
  echo '@@ packed /status'
  grep -E '^($|(Package|Status|Version|Architecture|Multi-Arch|Essential|Provides|(Pre-)?Depends|Conflicts|Breaks|Replaces):)' /var/lib/dpkg/status | gzip | base64
fi
echo '@@ end'"#;

pub fn request() -> Request {
    probe("packages.ground", SCRIPT).by_root().within(60)
}

/// Hosts with the same one have the same ground.
pub fn likeness(host: &Host) -> Option<(String, &str, &str)> {
    let system = value(&host.facts.system)?;
    Some((system.name(), &system.arch, &value(&host.facts.packages)?.state_sum))
}

/// The first of the alike hosts that can say. A capture holds the ground of only one.
pub async fn ask(engine: &Engine, alike: impl Iterator<Item = &str>) -> Reply {
    let mut reply = Reply::uncaptured();
    for host in alike {
        reply = engine.gate.ask(host, &request()).await;
        if !reply.is_uncaptured() {
            break;
        }
    }
    reply
}

/// Asks one host of each kind, so that a capture of the session can be bundled for.
pub async fn take_down_grounds(engine: &Engine) {
    let survey = engine.survey().clone();
    let kinds =
        group_by(survey.hosts.iter().filter_map(|host| Some((likeness(host)?, &*host.name))));
    each(kinds, engine.settings.fanout, async |(_, hosts)| ask(engine, hosts.into_iter()).await)
        .await;
}

fn unpacked(text: &str) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace('\n', ""))?;
    let mut whole = Vec::new();
    flate2::read::GzDecoder::new(&bytes[..]).take(LARGEST_STATUS).read_to_end(&mut whole)?;
    Ok(whole)
}

/// Keys that the host names by their paths are looked for in the copy.
fn relocated(sources: &str, root: &Path) -> String {
    let moved = |found: &regex::Captures| format!("{}{}/", &found[1], root.display());
    let key_paths = re!(r"(?im)(signed-by[=:] *|^(?:gpgkey *=|[ \t]).*?file://)/");
    key_paths.replace_all(sources, moved).into_owned()
}

/// Writes the host's files under `root`.
pub fn lay(reply: &Reply, root: &Path) -> Result<(), String> {
    let output = reply.whole()?;
    let sections = Sections::complete(output)?;
    for heading in output.lines().filter_map(|line| line.strip_prefix("@@ ")) {
        let Some((form, path)) = heading.split_once(" /") else { continue };
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            continue;
        }
        let body = sections.section(heading).unwrap_or_default();
        let bytes = match form {
            "text" => relocated(body, root).into_bytes(),
            _ => unpacked(body).map_err(|why| format!("its /{path} came damaged: {why}"))?,
        };
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(root))
            .and_then(|()| std::fs::write(&path, bytes))
            .map_err(|error| {
                format!("cannot write {}: {}", path.display(), text::io_reason(&error))
            })?;
    }
    Ok(())
}
