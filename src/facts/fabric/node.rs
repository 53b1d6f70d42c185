//! One switch or adapter, and its links.

use compact_str::CompactString;

use crate::assets;
use crate::assets::Device;
use crate::base::worded;
use crate::model::{End, Guid, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Adapter,
    AggregationNode,
    Router,
}

worded! {
    #[derive(Default)]
    pub enum Shape { #[default] Tree = "tree", DragonflyPlus = "DragonFly+", Hypercube = "hypercube", Irregular = "irregular" }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub port: u16,
    /// An index into the nodes.
    pub peer: usize,
    pub peer_port: u16,
    /// Of the peer's port; a switch has one GUID for all.
    pub peer_guid: u64,
    pub peer_lid: u32,
    /// Width and speed, such as `4xNDR`.
    pub speed: CompactString,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub guid: u64,
    pub kind: Kind,
    pub model: u32,
    pub name: String,
    pub lid: u32,
    pub links: Vec<Link>,
    /// A switch's tier, from 0 for a leaf.
    pub level: u32,
}

impl Node {
    pub fn hardware(&self) -> Option<&'static Device> {
        assets::get().device(self.model)
    }

    pub fn end(&self, port: u16) -> End {
        End {
            node: self.name.as_str().into(),
            guid: Guid(self.guid),
            port,
            is_switch: self.kind == Kind::Switch,
        }
    }

    pub fn as_switch(&self) -> Subject {
        Subject::Switch { name: self.name.as_str().into(), guid: Guid(self.guid) }
    }
}
