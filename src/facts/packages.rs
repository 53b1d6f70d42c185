//! The installed packages that matter here, their holds, their repositories and automatic upgrades.

use std::collections::BTreeMap;

use super::{Context, Fact, Sections, capture, probe};
use crate::assets;
use crate::base::{re, text};
use crate::remote::Request;

/// Prints the enabled timers of dnf-automatic that install. The others only download or tell.
pub const INSTALLING_TIMERS: &str = r#"(cd /etc/systemd/system/timers.target.wants && { ls -d dnf-automatic-install.timer; ! grep -qiE '^apply_updates *= *(yes|true|1|on)' /etc/dnf/automatic.conf || ls -d dnf-automatic.timer; }) 2>/dev/null"#;

/// With its own NCCL, and without. Each is the name of a recipe and of its package.
pub const GIB_FLAVOURS: [&str; 2] = ["nccl-gib", "nccl-gib-plugins"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packages {
    pub installed: BTreeMap<String, String>,
    /// On dnf, a hold is a name or a pattern in `excludepkgs`.
    pub held: Vec<String>,
    /// Whether dnf.conf spells that key `exclude`.
    pub has_short_exclude_key: bool,
    /// Left half installed by an interrupted or failed dpkg.
    pub unfinished: Vec<String>,
    /// Source lines of the repositories that recipes use.
    pub sources: Vec<String>,
    /// Hosts that agree on this have the same packages and the same repositories.
    pub state_sum: String,
    pub upgrades_itself: bool,
    pub dnf_conf_hash: Option<String>,
}

impl Packages {
    pub fn request(context: Context) -> Option<Request> {
        let assets = assets::get();
        let mut names: Vec<_> = assets
            .recipe
            .values()
            .flat_map(|recipe| recipe.apt.iter().chain(&recipe.rpm))
            .map(|name| regex::escape(name).replace(r"\-", "-").replace(r"\{cuda\}", "[0-9]+"))
            .collect();
        names.sort();
        names.dedup();
        let marks: Vec<_> =
            assets.repository.values().map(|repository| repository.recognise.as_str()).collect();
        let script = r#"
            [ ! -r /etc/os-release ] || . /etc/os-release
            case "$ID $ID_LIKE" in
              *debian*|*ubuntu*)
              all=$(dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Version}\n') || exit
              has unattended-upgrade && case $(must apt-config dump) in
                *'Periodic::Unattended-Upgrade "'[1-9a]*) echo automatic=yes;; *Dir::Etc*) ;; *) broken 'apt-config was not understood';;
              esac
              case $all in [uihrp][ncHUFWti][\ R]\ *) ;; *) [ ! -s /var/lib/dpkg/status ] || broken 'dpkg-query was not understood';; esac
              policy=/usr/sbin/policy-rc.d
              is_our_policy() { [ -e $policy ] && grep -qsx '# sharpdeck' $policy; }
              if is_our_policy || { [ -e $policy.site ] && [ ! -s $policy ]; }; then grep -qsxE 'apt-get|dpkg' /proc/[0-9]*/comm || echo policy=left; fi
              get /proc/locks; [ -z "$x" ] || ! grep -qs " [0-9a-f]*:[0-9a-f]*:$(stat -c %i /var/lib/dpkg/lock-frontend 2>/dev/null) 0 EOF" /proc/locks || {
                ! is_our_policy || { get /var/lib/sharpdeck/owner; echo "owner=$x"; }
                echo working=yes
              }
              set -- /var/lib/dpkg/updates/[0-9]*; [ -e "$1" ] && echo journal=yes;;
              *) prove_filters
              if has rpm; then all=$(rpm -qa --qf 'ii  %{NAME} %{VERSION}-%{RELEASE}\n') || exit; all=$(echo "$all" | sort); fi
              [ -z "$(timers)" ] || echo automatic=yes
              [ -r /etc/dnf/dnf.conf ] && echo "dnfconf=$(sha256sum </etc/dnf/dnf.conf)" && awk '
              /^\[/ { in_main = /^\[main\]/ } /^[^ \t]/ { key = "" }
              in_main && /^exclude(pkgs)? *=/ { key = $0; sub(/ *=.*/, "", key); sub(/[^=]*=/, "") }
              key { print key "=" $0 }' /etc/dnf/dnf.conf;;
            esac
            echo "state=$({ echo "$all"; cat /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/yum.repos.d/*.repo /etc/dnf/dnf.conf; } 2>/dev/null | cksum)"
            # The last line shows that grep works, and read to the end.
            found=$(printf '%s\n@last\n' "$all" | grep -E "^@last|^.[UFHWt]|^... ($names) ")
            case $found in *@last) ;; *) broken 'grep gives wrong answers';; esac
            echo '@@ packages'; printf %s "${found%@last}"
            echo '@@ sources'; grep -hsE "^(deb|URIs|Suites|baseurl).*($marks)" /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/yum.repos.d/*.repo
            echo '@@ end'"#;
        let script = format!(
            "timers() {{ {INSTALLING_TIMERS}; }}; names={}; marks={}{script}",
            text::quote(&names.join("|")),
            text::quote(&marks.join("|"))
        );
        context.role.has_shell().then(|| probe(Self::ID, &script))
    }
}

impl Fact for Packages {
    const ID: &'static str = "packages";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)
            .map_err(|why| format!("the package database could not be read: {why}"))?;
        // As dnf splits a list.
        let excluded = sections
            .values("excludepkgs")
            .chain(sections.values("exclude"))
            .flat_map(|list| list.split([',', ' ', '\t']));
        let leftovers =
            [("journal", "dpkg's journal"), ("policy", "an interrupted change's policy-rc.d")];
        let leftovers = leftovers.into_iter().filter(|(key, _)| sections.value(key).is_some());
        let mut found = Self {
            held: excluded.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            has_short_exclude_key: sections.values("excludepkgs").next().is_none()
                && sections.values("exclude").next().is_some(),
            sources: sections
                .section("sources")
                .unwrap_or_default()
                .lines()
                .map(str::to_owned)
                .collect(),
            state_sum: sections.text("state").unwrap_or_default(),
            upgrades_itself: sections.value("automatic").is_some(),
            unfinished: leftovers.map(|(_, what)| what.to_owned()).collect(),
            dnf_conf_hash: sections
                .value("dnfconf")
                .and_then(|line| capture(re!(r"^(\w{64})"), line))
                .map(str::to_owned),
            ..Self::default()
        };
        for line in sections.section("packages").unwrap_or_default().lines() {
            let [status, name, version] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            match status.as_bytes() {
                [_, b'i'] => _ = found.installed.insert(name.into(), version.into()),
                [_, b'n' | b'c'] => continue,
                _ => found.unfinished.push(name.into()),
            }
            found.held.extend(status.starts_with('h').then(|| name.to_owned()));
        }
        // What a running install has not finished yet was not interrupted.
        if !found.unfinished.is_empty() && sections.value("working").is_some() {
            let worker = sections.value("owner").unwrap_or("a package manager");
            return Err(format!("the host is being changed by {worker}"));
        }
        Ok(found)
    }
}

impl Packages {
    /// The version of the first of `names` that is installed.
    pub fn version(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.installed.get(*name)).map(String::as_str)
    }

    pub fn gib(&self) -> Option<&str> {
        self.version(&GIB_FLAVOURS)
    }

    pub fn gib_flavour(&self) -> Option<&'static str> {
        GIB_FLAVOURS.into_iter().find(|name| self.installed.contains_key(*name))
    }

    pub fn nccl(&self) -> Option<&str> {
        self.version(&["libnccl2", "libnccl"])
    }
}
