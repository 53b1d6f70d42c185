//! The line at the foot of the screen, while it asks for something.

use tui_input::Input;

use crate::inventory::NodeSet;
use crate::model::Finding;
use crate::remote::Question;

pub enum Asking {
    Palette {
        choice: usize,
    },
    Filter,
    Search,
    /// The hosts are fixed when the prompt that names them opens.
    Command {
        hosts: NodeSet,
        recalled: usize,
    },
    /// What to type is a management host's name, or how many hosts are drained.
    Confirm {
        plan: String,
        name: String,
        why: String,
    },
    Secret(Question),
    /// For a reason. What it is for is fixed when the prompt opens.
    Drain(NodeSet),
    Waive(Vec<Finding>),
}

impl Asking {
    /// Whether Enter gives away a secret or commits to something.
    pub fn is_weighty(&self) -> bool {
        matches!(self, Self::Secret(_) | Self::Confirm { .. } | Self::Waive(_))
    }
}

pub struct Prompt {
    pub asking: Asking,
    pub input: Input,
}
