//! Ansible inventories, read as ansible-core reads them.

mod connection;
mod ini;
mod model;
mod node;
mod pattern;
mod tree;
mod vars_folders;

pub use ini::read as read_ini;
pub use tree::read as read_tree;
