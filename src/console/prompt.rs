//! The line at the foot of the screen, while it asks for something.

use tui_input::Input;

use crate::inventory::NodeSet;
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
}

pub struct Prompt {
    pub asking: Asking,
    pub input: Input,
}
