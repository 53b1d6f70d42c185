//! The operating system and the machine.

use super::{Context, Fact, Sections, probe};
use crate::base::version;
use crate::inventory::Role;
use crate::remote::Request;

/// With a recipe's name after it, the file that holds the id of the boot that it was installed in.
pub const AWAITS_REBOOT: &str = "/run/sharpdeck/reboot-";

crate::base::worded! {
    pub enum Manager { Apt = "apt", Dnf = "dnf" }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct System {
    pub id: String,
    pub release: String,
    /// The major release of Enterprise Linux that it is a build of.
    pub enterprise: Option<String>,
    pub kernel: String,
    pub arch: String,
    pub hostname: String,
    pub boot: String,
    /// The recipes that were installed in this boot, and take effect in the next.
    pub awaiting_reboot: Vec<String>,
    pub is_google: bool,
    pub is_virtual: bool,
    pub is_container: bool,
    /// This login's limit in KiB, or `unlimited`.
    pub memlock: String,
    /// Whether `limits.conf` lifts it for every new login.
    pub memlock_configured: bool,
    /// Whether those files changed after this login began.
    pub has_new_limits: bool,
    /// On a login host: whether Slurm hands this login's limit on to the jobs that it submits.
    pub hands_on_memlock: bool,
}

impl System {
    pub fn request(context: Context) -> Option<Request> {
        let script = r#"
            echo "uname=$(uname -nrm)"
            [ ! -r /etc/os-release ] || . /etc/os-release
            echo "id=$ID"; echo "like=$ID_LIKE"; echo "release=$VERSION_ID"; echo "platform=$PLATFORM_ID"
            get /proc/sys/kernel/random/boot_id; echo "boot=$x"; boot=$x
            for f in "$notes"*; do get "$f"; [ -z "$x" ] || [ "$x" != "$boot" ] || echo "awaits=${f#"$notes"}"; done
            [ ! -e /.dockerenv ] && [ ! -e /run/.containerenv ] || echo container=yes
get /sys/class/dmi/id/sys_vendor; echo "vendor=$x"
            flags=; while read -r line; do case $line in flags*) flags=$line; break;; esac; done </proc/cpuinfo
            if [ -n "$flags" ]; then case $flags in *' hypervisor'*) ;; *) false;; esac
            else get /sys/class/dmi/id/product_name; case $x in *Virtual*|*KVM*|*QEMU*|*'Compute Engine'*) ;; *) has systemd-detect-virt && systemd-detect-virt -qv;; esac
            fi && echo virtual=yes
            [ -z "$is_login" ] || ! has scontrol || t 10 scontrol show config | sed -n 's/^\(PropagateResourceLimits[A-Za-z]*\) *= */\1=/p'
            printf memlock=; ulimit -l
            limits=$(grep -hs '^\*.*memlock' /etc/security/limits.conf /etc/security/limits.d/*.conf)
            # A limits file that is older than this login has had its chance. The login began with the child of the oldest ancestor.
            if [ -n "$limits" ] && [ "$(ulimit -l)" != unlimited ]; then
              login=$$ top=$$
              while get "/proc/$top/stat"; set -- ${x##*") "}; [ "${2:-0}" -gt 1 ] && [ -e "/proc/$2" ]; do login=$top top=$2; done
              age "$login" && for f in $(grep -ls '^\*.*memlock' /etc/security/limits.conf /etc/security/limits.d/*.conf); do
                [ $(($(date +%s) - $(stat -Lc %Y "$f"))) -gt $((x + 2)) ] || echo limits_are_new=yes
              done
            fi
            echo '@@ limits'; echo "$limits"
            echo '@@ end'"#;
        let is_login = if context.role == Role::Login { "yes" } else { "" };
        context
            .role
            .has_shell()
            .then(|| probe(Self::ID, &format!("is_login={is_login} notes={AWAITS_REBOOT}{script}")))
    }
}

/// Of the lines of `limits.conf` for one kind of limit, the last counts.
fn is_lifted(limits: &str, kind: &str) -> bool {
    let mut lines = limits.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let last = lines.rfind(|words| words.len() > 3 && [kind, "-"].contains(&words[1]));
    last.is_some_and(|words| ["unlimited", "infinity", "-1"].contains(&words[3]))
}

impl Fact for System {
    const ID: &'static str = "system";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let text = |key| sections.text(key).unwrap_or_default();
        let uname = text("uname");
        let [hostname, kernel, arch] = uname.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("uname printed nothing that was understood".into());
        };
        let limits = sections.section("limits").unwrap_or_default();
        let names_memlock = |key| text(key).contains("MEMLOCK") || text(key) == "ALL";
        // With a list of exceptions, Slurm hands on every other limit.
        let hands_on_memlock = match sections.value("PropagateResourceLimitsExcept") {
            None | Some("(null)") => names_memlock("PropagateResourceLimits"),
            Some(_) => !names_memlock("PropagateResourceLimitsExcept"),
        };
        let by_name = || {
            (text("id") == "rhel" || text("like").contains("rhel"))
                .then(|| version::truncate(&text("release"), 1))
        };
        Ok(Self {
            hands_on_memlock,
            enterprise: text("platform")
                .strip_prefix("platform:el")
                .map(str::to_owned)
                .or_else(by_name),
            id: text("id"),
            release: text("release"),
            kernel: kernel.into(),
            arch: arch.into(),
            hostname: hostname.into(),
            boot: text("boot"),
            awaiting_reboot: sections.values("awaits").map(str::to_owned).collect(),
            is_google: text("vendor").starts_with("Google"),
            is_virtual: sections.value("virtual").is_some(),
            is_container: sections.value("container").is_some(),
            memlock: text("memlock"),
            has_new_limits: sections.value("limits_are_new").is_some(),
            memlock_configured: is_lifted(limits, "soft") && is_lifted(limits, "hard"),
        })
    }
}

impl System {
    pub fn name(&self) -> String {
        format!("{} {}", self.id, self.release).trim().to_owned()
    }

    pub fn debian_arch(&self) -> &str {
        match self.arch.as_str() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        }
    }

    /// The package manager of a system that the recipes support, or why it is not one.
    pub fn manager(&self) -> Result<Manager, String> {
        let (manager, floor) = match self.id.as_str() {
            "cos" => {
                return Err("Container-Optimized OS has no package manager; gIB comes from its \
                     installer container"
                    .into());
            }
            "debian" if self.release.is_empty() => return Ok(Manager::Apt),
            "debian" => (Manager::Apt, "12"),
            "ubuntu" => (Manager::Apt, "20.04"),
            "kali" => (Manager::Apt, "0"),
            _ if self.enterprise.is_some() => (Manager::Dnf, "9"),
            _ => return Err(format!("{} is not a supported system", self.name())),
        };
        if version::at_least(&self.release, floor) {
            Ok(manager)
        } else {
            Err(format!("{} is older than the supported {floor}", self.name()))
        }
    }
}
