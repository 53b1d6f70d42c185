//! The panes: which panels each is made of, and which keys matter in it.

use super::actions::{Action, Hint};
use super::context::Context;
use super::panels::parts::no_sharp;
use super::panels::{
    Panel, bench, changes, fabric_map, fabric_summary, findings, glance, heat_map, hello, host_map,
    log, net, proof, recipes, rollout, shell, steps, switches, trees, triage, versions,
};
use super::place::Place;
use crate::facts::bench::BENCH;
use crate::facts::hello::HELLO;
use crate::facts::trial::ACCEPT;
use crate::state::Activity;

/// The Overview has boxes from this height, and a third row of them from this size.
const BOXES_HEIGHT: u16 = 30;
const FULL: (u16, u16) = (160, 44);

/// Where the page of the selected row is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Nowhere,
    Below,
    /// Or below, on a narrow screen.
    Beside,
}

/// What the filter key does.
#[derive(Clone, Copy, PartialEq)]
pub enum Slash {
    FiltersHosts,
    /// Moves to a line.
    Finds,
    /// Leaves only the rows that match.
    Narrows,
}

pub struct View {
    pub name: &'static str,
    pub panel: Panel,
    pub detail: Detail,
    /// They fill what room is left below.
    pub companions: &'static [Panel],
    pub slash: Slash,
    /// The first first.
    pub keys: &'static [Hint],
    /// The task that the cancel key is for. With none, it is for the newest.
    pub task: Option<Activity>,
}

const fn view(name: &'static str, panel: Panel, keys: &'static [Hint]) -> View {
    View {
        name,
        panel,
        detail: Detail::Beside,
        companions: &[],
        slash: Slash::FiltersHosts,
        keys,
        task: None,
    }
}

pub mod name {
    pub const TRIAGE: &str = "triage";
    pub const SWITCHES: &str = "list";
    pub const BENCH: &str = "bench";
    pub const ACCEPT: &str = "accept";
    pub const RECIPES: &str = "recipes";
    pub const ROLLOUT: &str = "rollout";
    pub const CHANGES: &str = "changes";
}

const OPEN: Hint = (Action::Open, "open");
const VIEW: Hint = (Action::View, "view");
const FILTER: Hint = (Action::Filter, "filter");
const MARK: Hint = (Action::Mark, "mark");
const NEXT_FAULT: Hint = (Action::NextMatch, "next fault");
const SWEEP: Hint = (Action::Sweep, "sweep");
const NEXT_BOX: Hint = (Action::View, "next box");

const IN_TRIAGE: &[Hint] = &[
    OPEN,
    (Action::Waive, "waive"),
    (Action::Recheck, "re-check"),
    (Action::Undo, "undo"),
    (Action::Note, "note"),
    (Action::Stage, "stage"),
    (Action::LookAhead, "look ahead"),
];
const TO_DO: View = view(
    name::TRIAGE,
    triage::panel,
    &[
        OPEN,
        (Action::NextPane, "next pane"),
        NEXT_BOX,
        (Action::Waive, "waive"),
        (Action::Recheck, "re-check"),
        (Action::Undo, "undo"),
    ],
);
const HOSTS_BOX: View = view("fleet", host_map::small, &[OPEN, NEXT_BOX, NEXT_FAULT, MARK]);
const FABRIC_BOX: View = view("fabric", fabric_map::small, &[OPEN, NEXT_BOX, NEXT_FAULT]);
const TREES_BOX: View = view("trees", trees::panel, &[OPEN, NEXT_BOX]);
const HELLO_BOX: View = view("hello", hello::groups, &[OPEN, NEXT_BOX, (Action::RunHello, "run")]);
const PROOF_BOX: View = view("proof", proof::panel, &[NEXT_BOX, (Action::Bench, "bench")]);
const NET_BOX: View = view("changes", net::panel, &[OPEN, NEXT_BOX]);
const GLANCE: View = view("summary", glance::panel, &[OPEN, (Action::View, "back to triage")]);

/// The to-do list, and then the other boxes in the order in which they are drawn.
fn overview(context: &Context) -> &'static [View] {
    let screen = context.screen;
    match no_sharp(context) {
        _ if !context.is_boxed() || screen.height < BOXES_HEIGHT => &[TO_DO, GLANCE],
        Some(_) => &[TO_DO, HOSTS_BOX, PROOF_BOX, NET_BOX],
        None if screen.width < FULL.0 || screen.height < FULL.1 => {
            &[TO_DO, HOSTS_BOX, FABRIC_BOX, TREES_BOX, HELLO_BOX]
        }
        None => &[TO_DO, HOSTS_BOX, FABRIC_BOX, PROOF_BOX, TREES_BOX, HELLO_BOX, NET_BOX],
    }
}

const FLEET: &[View] = &[
    View {
        companions: &[versions::panel, heat_map::panel],
        ..view(
            "map",
            host_map::panel,
            &[
                OPEN,
                VIEW,
                FILTER,
                MARK,
                NEXT_FAULT,
                (Action::Mode, "group"),
                (Action::Drain, "drain"),
                (Action::Sort, "sort"),
                (Action::Copy, "copy"),
            ],
        )
    },
    View {
        detail: Detail::Below,
        companions: &[switches::faults],
        ..view(
            "rails",
            heat_map::panel,
            &[OPEN, (Action::Mode, "measure"), VIEW, FILTER, NEXT_FAULT, MARK],
        )
    },
    View {
        detail: Detail::Below,
        ..view(
            "versions",
            versions::panel,
            &[OPEN, VIEW, FILTER, MARK, (Action::Copy, "copy hosts")],
        )
    },
    View {
        slash: Slash::Finds,
        ..view(
            "checks",
            findings::panel,
            &[OPEN, VIEW, (Action::Filter, "find"), (Action::Export, "CSV")],
        )
    },
];

const IN_FABRIC: &[Hint] = &[
    OPEN,
    NEXT_FAULT,
    (Action::Filter, "find"),
    VIEW,
    SWEEP,
    (Action::WorkOrder, "work order"),
    (Action::Export, "its CSV"),
];
const FABRIC: &[View] = &[
    View {
        companions: &[switches::faults, fabric_summary::panel, trees::panel],
        slash: Slash::Narrows,
        ..view("map", fabric_map::panel, IN_FABRIC)
    },
    View { slash: Slash::Narrows, ..view(name::SWITCHES, switches::panel, IN_FABRIC) },
    View {
        detail: Detail::Nowhere,
        companions: &[switches::faults, fabric_map::panel],
        slash: Slash::Finds,
        ..view("summary", fabric_summary::panel, &[VIEW, SWEEP, (Action::SweepEvery, "timer")])
    },
];

const TREES: &[View] = &[View {
    companions: &[host_map::small, fabric_summary::panel],
    slash: Slash::Finds,
    ..view(
        "jobs",
        trees::panel,
        &[
            OPEN,
            (Action::ExplainJob, "its output"),
            SWEEP,
            (Action::Filter, "find"),
            (Action::Freeze, "freeze"),
        ],
    )
}];

const HELLO_VIEWS: &[View] = &[
    View {
        detail: Detail::Below,
        companions: &[proof::panel],
        task: Some(Activity::Load(HELLO)),
        ..view(
            "rails",
            hello::panel,
            &[
                (Action::RunHello, "run"),
                OPEN,
                VIEW,
                NEXT_FAULT,
                FILTER,
                (Action::Cancel, "stop"),
                (Action::HelloEvery, "timer"),
            ],
        )
    },
    View {
        companions: &[proof::panel, bench::sizes],
        task: Some(Activity::Load(BENCH)),
        ..view(
            name::BENCH,
            bench::panel,
            &[(Action::Bench, "run"), OPEN, VIEW, (Action::Cancel, "stop")],
        )
    },
    View {
        detail: Detail::Below,
        companions: &[host_map::small],
        task: Some(Activity::Load(ACCEPT)),
        ..view(
            name::ACCEPT,
            super::panels::acceptance::panel,
            &[(Action::Accept, "run"), (Action::Cancel, "stop"), OPEN, VIEW],
        )
    },
];

const TRIAGE: &[View] = &[View {
    companions: &[steps::panel, host_map::small, net::panel],
    ..view(name::TRIAGE, triage::panel, IN_TRIAGE)
}];

const INSTALL: &[View] = &[
    View {
        detail: Detail::Nowhere,
        companions: &[changes::panel, versions::panel, host_map::small],
        task: Some(Activity::Changing),
        ..view(
            name::RECIPES,
            recipes::panel,
            &[
                (Action::Open, "plan install"),
                VIEW,
                (Action::Recheck, "ask offers"),
                (Action::Uninstall, "plan removal"),
                FILTER,
            ],
        )
    },
    View {
        companions: &[changes::panel, host_map::small],
        task: Some(Activity::Changing),
        ..view(
            name::ROLLOUT,
            rollout::panel,
            &[
                (Action::Open, "log"),
                VIEW,
                (Action::Pause, "pause"),
                (Action::Cancel, "stop"),
                (Action::Retry, "retry"),
                (Action::Undo, "undo"),
            ],
        )
    },
    View {
        companions: &[net::panel],
        slash: Slash::Finds,
        task: Some(Activity::Changing),
        ..view(name::CHANGES, changes::panel, &[OPEN, (Action::Undo, "undo this"), VIEW])
    },
];

const SHELL: &[View] = &[View {
    detail: Detail::Nowhere,
    companions: &[host_map::small, log::panel],
    task: Some(Activity::Command),
    ..view(
        "shell",
        shell::panel,
        &[
            (Action::Shell, "command"),
            OPEN,
            (Action::View, "earlier"),
            (Action::Cancel, "cancel"),
            (Action::Sudo, "as root"),
        ],
    )
}];

const LOG: &[View] = &[
    View {
        companions: &[net::panel],
        slash: Slash::Narrows,
        ..view(
            "all",
            log::panel,
            &[
                OPEN,
                (Action::Filter, "hosts, kind or text"),
                VIEW,
                (Action::Note, "note"),
                (Action::Since, "net changes"),
            ],
        )
    },
    View {
        companions: &[changes::panel],
        slash: Slash::Finds,
        ..view("net", net::panel, &[OPEN, VIEW, (Action::Since, "another span")])
    },
];

pub struct Pane {
    /// The action that opens it.
    pub tab: Action,
    pub title: &'static str,
    pub views: fn(&Context) -> &'static [View],
}

/// In the order of their tabs.
pub static PANES: [Pane; 9] = [
    Pane { tab: Action::Overview, title: "Overview", views: overview },
    Pane { tab: Action::Fleet, title: "Fleet", views: |_| FLEET },
    Pane { tab: Action::Fabric, title: "Fabric", views: |_| FABRIC },
    Pane { tab: Action::Trees, title: "Trees", views: |_| TREES },
    Pane { tab: Action::Hello, title: "Hello", views: |_| HELLO_VIEWS },
    Pane { tab: Action::Triage, title: "Triage", views: |_| TRIAGE },
    Pane { tab: Action::Installs, title: "Install", views: |_| INSTALL },
    Pane { tab: Action::Shell, title: "Shell", views: |_| SHELL },
    Pane { tab: Action::Log, title: "Log", views: |_| LOG },
];

pub fn position(tab: Action) -> Option<usize> {
    PANES.iter().position(|pane| pane.tab == tab)
}

/// Where the operator is in one pane.
#[derive(Clone, Default)]
pub struct Stay {
    pub view: usize,
    pub place: Place,
}
