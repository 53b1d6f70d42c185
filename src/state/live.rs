//! What is only true now, and so is not recorded.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Connecting,
    Reading,
    Sweeping,
    Settling,
    Planning,
    Changing,
    Rechecking,
    Recovering,
    Command,
    /// By its name.
    Load(&'static str),
}

impl Activity {
    /// For a sentence about a task.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Changing => "a change",
            Self::Command => "a command",
            other => other.word(),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Reading => "reading",
            Self::Sweeping => "sweeping",
            Self::Settling => "waiting for sharp_am to prove stable",
            Self::Planning => "planning",
            Self::Changing => "changing",
            Self::Rechecking => "re-checking",
            Self::Recovering => "looking at an earlier session's work",
            Self::Command => "command",
            Self::Load(name) => name,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    /// The newest last.
    pub activities: Vec<Activity>,
    /// By host: the step of its change, and that change's last line.
    pub steps: Arc<HashMap<Arc<str>, (String, String)>>,
    /// By host: the last lines of a command that is still running.
    pub partial: Arc<BTreeMap<Arc<str>, String>>,
    /// The Slurm job that was last explained, and the words.
    pub explained: Option<(String, Arc<str>)>,
    /// By a host's position: since when its watcher has been silent.
    pub silent: Arc<BTreeMap<usize, u64>>,
    pub is_paused: bool,
    /// The rollout is to pause once its canary has passed.
    pub holds_after_canary: bool,
    pub sweep_seconds: u64,
    pub hello_seconds: u64,
    pub record_error: Option<String>,
    /// The state is followed in another process's record.
    pub watched: Option<Watched>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Watched {
    Running,
    Closed,
    /// Its process is gone, and did not close it.
    Abandoned,
}

impl Live {
    pub fn is_doing(&self, activity: Activity) -> bool {
        self.activities.contains(&activity)
    }

    pub fn end(&mut self, activity: Activity) {
        if let Some(position) = self.activities.iter().position(|each| *each == activity) {
            self.activities.remove(position);
        }
    }
}
