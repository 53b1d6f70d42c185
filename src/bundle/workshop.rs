//! This machine's package manager, set up as one kind of host's.

use std::path::{Path, PathBuf};

use super::ground;
use crate::base::text::{self, quote};
use crate::facts::system::{Manager, System};
use crate::plans::Ending;
use crate::plans::install::query::{self, Query};
use crate::plans::job::{FILES, PACKAGES};
use crate::remote::{Outcome, Reply};
use crate::stock::manifest::{SIGNATURES, folder_for};

pub struct Workshop {
    /// It is deleted with the workshop.
    _root: tempfile::TempDir,
    stage: String,
}

async fn run(script: &str) -> Reply {
    let ran = async {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, script)?;
        let mut command = tokio::process::Command::new("sh");
        command
            .arg(file.path())
            .stdin(std::process::Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
    };
    match ran.await {
        Ok(output) => Reply {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            ..Reply::of(Outcome::Exited(output.status.code().unwrap_or(1)))
        },
        Err(error) => Reply::of(Outcome::NotRun(text::io_reason(&error))),
    }
}

impl Workshop {
    /// What it downloads goes into the system's folder in `bundle`.
    pub fn new(
        system: &System,
        manager: Manager,
        ground: &Reply,
        bundle: &Path,
    ) -> Result<Self, String> {
        let root = tempfile::tempdir().map_err(|error| text::io_reason(&error))?;
        ground::lay(ground, root.path())?;
        let out: PathBuf = bundle.join(folder_for(system));
        let variables = [
            ("ROOT", &*root.path().to_string_lossy()),
            ("OUT", &out.to_string_lossy()),
            ("SIGNATURES", SIGNATURES),
            ("TOOL", if manager == Manager::Apt { "apt-get" } else { "dnf" }),
            ("ARCH", &system.arch),
            ("DEBIAN_ARCH", system.debian_arch()),
            ("RELEASE", system.enterprise.as_deref().unwrap_or_default()),
        ]
        .map(|(name, value)| format!("{name}={}\n", quote(value)));
        // It goes into apt's settings, which can name programs.
        if !crate::base::re!(r"^\w+$").is_match(&system.arch) {
            return Err(format!("`{}` is not an architecture", system.arch));
        }
        Ok(Self { _root: root, stage: variables.concat() + include_str!("workshop.sh") })
    }

    pub async fn ask(&self, query: &Query) -> Reply {
        run(&query.script(&self.stage)).await
    }

    /// Runs one of its shell's functions.
    pub async fn call(&self, command: &str) -> Result<(), Ending> {
        let stage = &self.stage;
        let script = format!(
            "{FILES}{PACKAGES}exec 2>&1\n{stage}echo '@@ answer'\n{command} && echo '@@ end'\n"
        );
        query::answer(&run(&script).await).map(drop)
    }
}
