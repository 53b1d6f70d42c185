//! What launchers, journals and containers put before a line, and telling hosts apart by it.

use std::borrow::Cow;

use crate::base::{group_by, re};
use crate::inventory::{self, NodeSet};

/// Each line as its program printed it. A host's name from `clush` or `pdsh` stays.
pub fn bare(text: &str) -> Cow<'_, str> {
    let prefixes = re!(r"(?mx)^(?:
            \[\d+(?:,\d+)?\]<std(?:out|err)>:\ ?                            # mpirun
          | \[[a-z_]+\d+(?:\|\d+)?\]:\ ?                                    # torchrun
          | \(\w+\ pid=\d+[^)\n]*\)\ ?                                      # Ray
          | (?:[A-Z][a-z]{2}\ [\ \d]\d\ [\d:.]{8,}|\d{4}-\d\d-\d\dT\S+)\ \S+\ [\w@./-]+(?:\[\d+\])?:\ ?  # syslog
          | \d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)\ (?:std(?:out|err)\ [FP]\ )?  # Kubernetes, CI
          | \[pod/[^\]\n]*\]\ ?
          | [\w.-]+[-_]\d+\ +\|\ ?                                          # docker compose
          | \#\d+\ \d+\.\d+\ ?                                              # docker build
          | >\ ?                                                            # a quoted mail
        )+");
    prefixes.replace_all(text, "")
}

fn hosts_called(name: &str) -> NodeSet {
    let is_a_rank = name.parse::<u32>().is_ok();
    inventory::parse(name).ok().filter(|_| !is_a_rank).unwrap_or_default()
}

/// Programs and log levels stand before a colon too, as do adapters and GPUs.
fn may_be_a_host(word: &str) -> bool {
    let other = re!(
        r"(?i)^(srun|sbatch|salloc|slurm\w*|mpi\w+|kernel|nvrm|e|w|err|error|warn|warning|info|debug|note|fatal|dpkg|stdout|stderr|ibwarn|sharp\w*|opensm|mlx\d_\w+|gpu\d)$"
    );
    !other.is_match(word)
}

/// Splits what `clush`, `pdsh` or `srun -l` gathered into each host's own text.
pub fn by_host(text: &str) -> Vec<(NodeSet, String)> {
    let heading = re!(r"(?m)^-{15}\n(\S+)(?: \(\d+\))?\n-{15}\n");
    if heading.is_match(text) {
        let blocks = heading.captures_iter(text).zip(heading.split(text).skip(1));
        return blocks.map(|(title, body)| (hosts_called(&title[1]), body.to_owned())).collect();
    }
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let labelled = lines.clone().filter_map(|line| {
        let parts = re!(r"^\s*(\d+|\w[\w.-]+):(?: (.*))?$").captures(line)?;
        let [label, own] = [1, 2].map(|index| parts.get(index).map_or("", |part| part.as_str()));
        may_be_a_host(label).then_some((label, own))
    });
    let labelled: Vec<_> = labelled.collect();
    if labelled.len() * 10 < lines.count() * 9 {
        return Vec::new();
    }
    let parts = group_by(labelled).into_iter();
    parts.map(|(label, lines)| (hosts_called(label), lines.join("\n") + "\n")).collect()
}
