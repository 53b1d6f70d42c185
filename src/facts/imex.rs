//! The IMEX daemons by which the hosts of an NVLink domain share GPU memory.

use super::gpu::Gpus;
use super::{Context, Fact, Known, Sections, capture, probe, value};
use crate::base::{re, text};
use crate::remote::Request;

#[derive(Clone, Debug, PartialEq)]
pub enum Imex {
    NotInstalled,
    /// Slurm and Kubernetes may set it up for each job.
    NotSetUp,
    Answered(Status),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Each one's address and state.
    pub nodes: Vec<(String, String)>,
    /// The cells of the matrix other than `C`.
    pub broken: Vec<String>,
    pub domain: String,
}

impl Status {
    /// From `nvidia-imex-ctl -N`.
    pub fn read(output: &str) -> Result<Self, String> {
        let unread = || format!("nvidia-imex-ctl printed `{}`", text::last_line(output));
        let domain = capture(re!(r"Domain State: *(\w+)"), output).ok_or_else(unread)?;
        let rows = re!(r"(?m)^\s*Node #\d+\s+[-*] +(\S+)[ *]*- +(\w+)").captures_iter(output);
        let nodes: Vec<_> = rows.map(|row| (row[1].to_owned(), row[2].to_owned())).collect();
        let rows = re!(r"(?m)^ *\d+((?: +(?:[A-Z]|![A-Z]!))+) *$").captures_iter(output);
        let mut cells: Vec<_> = rows
            .flat_map(|row| row[1].split_whitespace().map(str::to_owned).collect::<Vec<_>>())
            .collect();
        if nodes.is_empty() || cells.len() != nodes.len() * nodes.len() {
            return Err("nvidia-imex-ctl's table of connections is not whole".into());
        }
        cells.retain(|cell| cell != "C");
        Ok(Self { nodes, broken: cells, domain: domain.into() })
    }

    pub fn unready(&self) -> impl Iterator<Item = &(String, String)> {
        self.nodes.iter().filter(|(_, state)| state != "READY")
    }
}

impl Imex {
    pub fn request(_: Context, gpus: &Known<Gpus>) -> Option<Request> {
        let script = r#"
            has nvidia-imex-ctl || { echo '@@ absent'; echo '@@ end'; exit; }
            [ -s /etc/nvidia-imex/nodes_config.cfg ] || { echo '@@ unset'; echo '@@ end'; exit; }
            echo '@@ status'; t 25 nvidia-imex-ctl -N 2>&1; echo; echo '@@ end'"#;
        value(gpus)?.is_rack_scale().then(|| probe(Self::ID, script))
    }
}

impl Fact for Imex {
    const ID: &'static str = "imex";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)?;
        if sections.section("absent").is_some() {
            return Ok(Self::NotInstalled);
        } else if sections.section("unset").is_some() {
            return Ok(Self::NotSetUp);
        }
        Status::read(sections.section("status").unwrap_or_default()).map(Self::Answered)
    }
}
