//! Where a recipe's packages come from.

use std::collections::BTreeSet;

use super::order::Order;
use crate::assets::{self, Recipe};
use crate::base::version;
use crate::facts::system::{Manager, System};
use crate::inventory::{Fleet, Mirror};
use crate::plans::ops::{Key, Source};
use crate::plans::{Ending, Outcome};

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
