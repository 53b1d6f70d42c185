//! An .rpm's entry in `primary.xml`, with what dnf needs to resolve a transaction.

use std::error::Error;
use std::path::Path;

use maud::{Markup, PreEscaped, html};
use rpm::{Dependency, DependencyFlags, PackageMetadata};

use crate::base::re;

fn comparison(flags: DependencyFlags) -> Option<&'static str> {
    let signs = [DependencyFlags::LESS, DependencyFlags::EQUAL, DependencyFlags::GREATER];
    match signs.map(|sign| flags.contains(sign)) {
        [true, false, false] => Some("LT"),
        [true, true, false] => Some("LE"),
        [false, true, false] => Some("EQ"),
        [false, true, true] => Some("GE"),
        [false, false, true] => Some("GT"),
        _ => None,
    }
}

fn entries(dependencies: Vec<Dependency>) -> Markup {
    // rpm itself provides these, and no package.
    let real = dependencies.iter().filter(|each| !each.name.starts_with("rpmlib("));
    html! {
        @for Dependency { name, flags, version } in real {
            @let parts = re!(r"^(?:(\d+):)?([^-]+)(?:-(.+))?$").captures(version);
            @let part = |number| Some(parts.as_ref()?.get(number)?.as_str());
            rpm:entry name=(name) flags=[comparison(*flags)] epoch=[part(1)] ver=[part(2)] rel=[part(3)] {}
        }
    }
}

/// A package's name, version and architecture, and its entry in the index.
type Described = ([String; 3], String);

/// None for a source package.
pub fn read(path: &Path, sha256: &str) -> Result<Option<Described>, Box<dyn Error>> {
    let package = PackageMetadata::open(path)?;
    if package.is_source_package() {
        return Ok(None);
    }
    let (name, arch) = (package.get_name()?, package.get_arch()?);
    let (version, release) = (package.get_version()?, package.get_release()?);
    let paths = package.get_file_paths()?;
    // As in any repository: the files that other packages may ask for by their paths.
    let is_primary = |path: &&str| path.contains("bin/") || path.starts_with("/etc/");
    let entry = html! {
        package type="rpm" {
            name { (name) }
            arch { (arch) }
            version epoch=(package.get_epoch().unwrap_or(0)) ver=(version) rel=(release) {}
            checksum type="sha256" pkgid="YES" { (sha256) }
            location href={ (sha256) ".rpm" } {}
            format {
                rpm:provides { (entries(package.get_provides()?)) }
                rpm:requires { (entries(package.get_requires()?)) }
                rpm:conflicts { (entries(package.get_conflicts()?)) }
                rpm:obsoletes { (entries(package.get_obsoletes()?)) }
                rpm:recommends { (entries(package.get_recommends()?)) }
                @for path in paths.iter().filter_map(|path| path.to_str()).filter(is_primary) {
                    file { (path) }
                }
            }
        }
    };
    Ok(Some(([name.into(), format!("{version}-{release}"), arch.into()], entry.into_string())))
}

pub fn primary(entries: Vec<&str>) -> String {
    let index = html! {
        metadata xmlns="http://linux.duke.edu/metadata/common"
            xmlns:rpm="http://linux.duke.edu/metadata/rpm" packages=(entries.len())
        {
            @for entry in &entries { (PreEscaped(entry)) }
        }
    };
    index.into_string()
}
