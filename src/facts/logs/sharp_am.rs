//! `sharp_am`'s log: the jobs that began, and why it last died. It does not say when a job ends.

use serde::{Deserialize, Serialize};

use crate::assets;
use crate::base::re;
use crate::base::text::quote;
use crate::facts::fact::Known;
use crate::facts::managers::Configs;
use crate::facts::services::Services;
use crate::facts::{Context, Fact, Pace, Sections, capture, keyfile, number, probe, value};
use crate::remote::Request;

/// It needs `log`, and `unit` if the journal is wanted.
/// The end of the rotated file comes first, so that a rotation loses no job.
pub const SCRIPT: &str = r#"
    echo '@@ log'
    { tail -c 300000 "$log.1"; tail -c 300000 "$log"; } 2>/dev/null | grep -aE 'rails number|Allocated quota|Exiting|critical|fatal' | cut -c1-400 | tail -n 200
    [ -z "$unit" ] || { echo '@@ journal'; t 10 journalctl -q -b -n 5 -o cat "_SYSTEMD_UNIT=$unit.service" 2>/dev/null | cut -c1-300; }
    echo '@@ end'"#;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    pub rails: Option<u64>,
    pub osts: Option<u64>,
    pub trees: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AmLog {
    /// Oldest first.
    pub jobs: Vec<Job>,
    /// The cause of a fatal line that no job follows.
    pub fatal: Option<String>,
    /// Its own last lines in the journal, read only while it is not running steadily.
    pub journal: Vec<String>,
}

impl AmLog {
    pub fn request(
        _: Context,
        services: &Known<Services>,
        configs: &Known<Configs>,
    ) -> Option<Request> {
        let services = value(services)?;
        let configs = value(configs)?;
        let default = if services.ufm.is_some() {
            "/opt/ufm/files/log/sharp_am.log"
        } else {
            "/var/log/sharp_am.log"
        };
        let path = keyfile::get(&configs.am.text, None, "log_file").unwrap_or(default);
        let is_steady = services.running("sharp_am").is_some_and(|process| process.is_stable);
        let unit = if services.state("sharp_am").is_some() && !is_steady { "sharp_am" } else { "" };
        Some(probe(Self::ID, &format!("log={} unit={unit}{SCRIPT}", quote(path))).by_root())
    }
}

impl Fact for AmLog {
    const ID: &'static str = "sharp_am.log";
    const PACE: Pace = Pace::Quick;

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        let journal =
            sections.section("journal").unwrap_or_default().lines().map(str::to_owned).collect();
        Ok(Self { journal, ..Self::read(sections.section("log").unwrap_or_default()) })
    }
}

impl AmLog {
    pub fn read(text: &str) -> Self {
        let mut log = Self::default();
        let mut positions = std::collections::HashMap::new();
        for line in text.lines() {
            let field = |pattern: &regex::Regex| capture(pattern, line).and_then(number);
            if let Some(id) = field(re!(r"job_id_sharp: (\d+)")) {
                let position = *positions
                    .entry((id, field(re!(r"job_id_external: (\d+)"))))
                    .or_insert(log.jobs.len());
                log.jobs
                    .resize_with(log.jobs.len().max(position + 1), || Job { id, ..Job::default() });
                let job = &mut log.jobs[position];
                job.rails = field(re!(r"rails number: (\d+)")).or(job.rails);
                job.osts = field(re!(r"Allocated quota .* o:(\d+)")).or(job.osts);
                job.trees.extend(field(re!(r"tree_id: (\d+)")));
                log.fatal = None;
            } else if let Some((signature, _)) = assets::get().diagnose("am", line) {
                // That it exited says less than the line before, which says why.
                if signature.cause != "other" || log.fatal.is_none() {
                    log.fatal = Some(signature.cause.clone());
                }
            }
        }
        log
    }
}
