//! Which hosts an action is for. The narrowest sign that the operator gave wins, and the screen
//! always names it.

use super::app::App;
use crate::base::text;
use crate::inventory::NodeSet;
use crate::model::Finding;

impl App {
    /// The marked hosts that the filter shows; with no marks, all that it shows. Never all for
    /// none.
    pub fn chosen(&self) -> Result<NodeSet, String> {
        let shown = (0..self.context.shown_count())
            .filter_map(|place| self.context.shown_at(place))
            .filter(|index| self.context.marks.is_empty() || self.context.marks.contains(index));
        let hosts: NodeSet = if self.is_narrowed() {
            shown.map(|index| self.context.name(index).clone()).collect()
        } else {
            self.context.state.names().clone()
        };
        Some(hosts)
            .filter(|hosts| !hosts.is_empty())
            .ok_or("no host is chosen: the filter shows none, or hides every mark".into())
    }

    pub fn is_narrowed(&self) -> bool {
        !self.context.marks.is_empty() || !self.context.filter.text.is_empty()
    }

    /// The host of the page that is open, or under the cursor while nothing is marked; else those
    /// that marks or a filter choose. None where nothing singles any host out.
    pub fn singled_out(&self) -> Result<Option<NodeSet>, String> {
        let follows_cursor = self.context.marks.is_empty() || self.page().is_some();
        if let Some(index) = self.host().filter(|_| follows_cursor) {
            return Ok(Some(NodeSet::one(self.context.name(index))));
        }
        self.is_narrowed().then(|| self.chosen()).transpose()
    }

    /// Whom a change is for.
    pub fn aimed_at(&self) -> Result<NodeSet, String> {
        self.singled_out()?.map_or_else(|| self.chosen(), Ok)
    }

    /// Whom a test is for. The cursor does not narrow it, as tests compare hosts with each other.
    pub fn under_test(&self) -> Result<NodeSet, String> {
        if self.page().is_some() { self.aimed_at() } else { self.chosen() }
    }

    pub fn acting_on(&self) -> String {
        let hosts = match self.singled_out() {
            Ok(None) => format!("all {}", self.context.state.hosts.len()),
            Ok(Some(hosts)) if hosts.folded().len() <= 18 => hosts.to_string(),
            Ok(Some(hosts)) => format!("{} ({})", text::shorten(hosts.folded(), 14), hosts.len()),
            Err(_) => "no host".into(),
        };
        format!("acting on: {hosts}")
    }

    /// The hosts that jobs should be kept from.
    pub fn hosts_to_drain(&self, finding: &Finding) -> NodeSet {
        finding.hosts.filter(|name| {
            self.context.state.host(name).is_some_and(|host| !host.profile.role.is_fabric())
        })
    }
}
