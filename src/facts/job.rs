//! One Slurm job, running or ended: where it ran, and the lines of its output that matter.

use super::logs::job_digest::{self, Ranks};
use super::{Sections, capture, probe};
use crate::base::re;
use crate::base::text::quote;
use crate::inventory::{self, NodeSet};
use crate::remote::Request;

pub const ID: &str = "job";
pub const OUTPUT: &str = "job.output";

pub struct Job {
    /// As Slurm words it, such as `FAILED` or `CANCELLED by 0`.
    pub state: String,
    pub hosts: NodeSet,
    pub files: Vec<String>,
}

pub fn check_id(id: &str) -> Result<(), String> {
    let is_one = re!(r"^\d+([_+]\d+)?$").is_match(id);
    is_one.then_some(()).ok_or(format!("`{id}` is not a job's id, such as 88412 or 88412_3"))
}

/// The controller forgets a job some minutes after its end. The accounts name its files only from
/// Slurm 24.05.
pub fn request(id: &str) -> Request {
    let script = r#"
        echo '@@ scontrol'; t 20 scontrol show job "$id" 2>/dev/null || {
          ask() { t 30 sacct --allocations --noheader --parsable2 --jobs "$id" --format "State,NodeList,JobIDRaw,User,JobName,WorkDir$1" 2>/dev/null; }
          echo '@@ sacct'; ask ,StdOut,StdErr || ask
        }
        echo '@@ end'"#;
    probe(ID, &format!("id={}{script}", quote(id))).with(id).within(90)
}

pub fn output_request(files: &[String]) -> Request {
    let script = r#"
        for f; do shift
          [ ! -f "$f" ] || set -- "$@" "$f"
          [ -r "$f" ] || [ "$(id -u)" = 0 ] || { [ ! -e "$f" ] && [ -x "${f%/*}" ]; } || { echo '@@ needs root'; exit; }
        done
        prove_filters; [ $# = 0 ] || { echo '@@ log'; digest "$@" | sed 's/^@@/ &/'; }
        echo '@@ end'"#;
    let words: Vec<_> = files.iter().map(|file| quote(file)).collect();
    let script = format!("{}set -- {}{script}", job_digest::function(Ranks::Each), words.join(" "));
    Request { cap: 64 << 20, ..probe(OUTPUT, &script).with(files).within(110) }
}

fn hosts_in(list: &str) -> NodeSet {
    inventory::parse(list).ok().filter(|_| !list.starts_with("None")).unwrap_or_default()
}

fn of_controller(text: &str) -> Option<Job> {
    let files =
        re!(r"(?m)^\s*Std(?:Out|Err)=(/.*)$").captures_iter(text).map(|file| file[1].to_owned());
    Some(Job {
        state: capture(re!(r"JobState=(\S+)"), text)?.into(),
        hosts: hosts_in(capture(re!(r"\sNodeList=(\S*)"), text)?),
        files: files.collect(),
    })
}

fn of_accounts(id: &str, text: &str) -> Option<Job> {
    let cells: Vec<_> = text.lines().next()?.split('|').collect();
    let [state, hosts, number, user, name, folder, ref named @ ..] = cells[..] else { return None };
    let (array, task) = id.split_once('_').unwrap_or((id, ""));
    let usual = format!("slurm-{id}.out");
    let patterns = named.iter().copied().filter(|file| !file.is_empty()).chain([usual.as_str()]);
    let path = |pattern: &str| {
        let fields = [("%j", number), ("%A", array), ("%a", task), ("%u", user), ("%x", name)];
        let file =
            fields.iter().fold(pattern.to_owned(), |file, (mark, value)| file.replace(mark, value));
        std::path::Path::new(folder).join(file).to_string_lossy().into_owned()
    };
    Some(Job { state: state.into(), hosts: hosts_in(hosts), files: patterns.map(path).collect() })
}

pub fn parse(id: &str, output: &str) -> Result<Job, String> {
    let sections = Sections::complete(output)?;
    let known = match sections.section("sacct") {
        Some(accounts) => of_accounts(id, accounts),
        None => sections.section("scontrol").and_then(of_controller),
    };
    let mut job = known.ok_or(format!("Slurm knows no job {id}"))?;
    job.files.sort();
    job.files.dedup();
    Ok(job)
}

/// None if none of the files is there.
pub fn output(printed: &str) -> Result<Option<&str>, String> {
    Ok(Sections::complete(printed)?.section("log"))
}
