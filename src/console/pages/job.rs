//! A job: its hosts, and its trees lit on the map of the fabric.

use crate::base::text;
use crate::checks::allocation::Tree;
use crate::console::context::Context;
use crate::console::digest::holdings::{Holding, was_swept};
use crate::console::ink::{plain, span};
use crate::console::panels::fabric_map::{self, Lit};
use crate::console::panels::parts::{age_since, dim, empty, hosts, hosts_page, legend};
use crate::console::panels::trees::{holder_name, kind_name};
use crate::console::place::Holder;
use crate::console::sheet::{Row, Sheet, Stops};
use crate::inventory::NodeSet;

const SHOWN: usize = 8;

fn tree_row(context: &Context, tree: &Tree) -> Row {
    let below: NodeSet = tree.nodes.iter().skip(1).map(|(_, name)| name.as_str()).collect();
    let label = span(format!("{} {}  ", kind_name(tree.kind), tree.id), context.look.theme.dim);
    let arrow = if below.is_empty() { "" } else { " → " };
    Row::new([label, plain(format!("{}{arrow}{below}", tree.root))])
}

fn explanation(context: &Context, holding: &Holding) -> Option<&'static str> {
    Some(match (&holding.holder, holding.jobs.len()) {
        _ if !holding.jobs.iter().all(|job| was_swept(&context.state, job)) => {
            "It began after the last sweep, so its trees are not known yet."
        }
        _ if holding.trees.is_empty() => {
            "It holds no tree. A job takes one only while NCCL or MPI uses SHARP, which needs NCCL_COLLNET_ENABLE=1 for NCCL."
        }
        (Holder::Slurm(_), _) => return None,
        (_, 0) if context.state.slurm.has_answered() => {
            "No Slurm job has its hosts in just these units."
        }
        (_, 0) => "Slurm has not answered, so the job's hosts are not known.",
        _ => {
            "sharp_am does not log Slurm's ids, and each of these jobs has its hosts in just these units."
        }
    })
}

pub fn sheet<'a>(context: &'a Context, holder: &Holder, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    let Some(holding) =
        context.digest().holdings().iter().find(|holding| holding.holder == *holder)
    else {
        return empty(context, "Job", "This job has ended. Esc goes back.", width);
    };
    let mut rows = Vec::new();
    for job in holding.jobs.iter().take(SHOWN) {
        let about = format!(
            "{} of {}, for {}, on {}  ",
            job.id,
            job.user,
            age_since(context, job.began),
            text::count(job.hosts.len(), "host")
        );
        rows.push(
            Row::new([plain(about), hosts(context, &job.hosts)])
                .to(hosts_page(context, &job.hosts)),
        );
    }
    rows.extend(
        explanation(context, holding).into_iter().flat_map(|words| dim(context, words, width)),
    );
    let trees = holding.trees(&context.state);
    let nodes = trees.clone().flat_map(|tree| &tree.nodes);
    let lit: Lit = nodes
        .filter_map(|(depth, name)| {
            Some((context.digest().fabric().wiring.named(name)?.guid, *depth))
        })
        .collect();
    if !lit.is_empty() {
        rows.extend(fabric_map::rows(context, &lit, width));
        let entries = [
            (span("◆", theme.accent), "its root".into()),
            (span("●", theme.accent), "a switch of its tree".into()),
        ];
        rows.extend(legend(context, &entries, width));
    }
    rows.extend(trees.take(SHOWN).map(|tree| tree_row(context, tree)));
    Sheet::new(format!("Job {}", holder_name(holding)), rows).stopping(Stops::Targets)
}
