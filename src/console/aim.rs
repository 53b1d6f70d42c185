//! Which hosts and findings an action is for. The narrowest sign that the operator gave wins, and
//! the screen always names it.

use super::app::App;
use super::digest::todo::Item;
use super::place::{Page, Target};
use crate::inventory::NodeSet;
use crate::model::Finding;

impl App {
    /// The marked hosts that the filter shows; with no marks, all that it shows. Never all for
    /// none.
    pub fn chosen(&self) -> Result<NodeSet, String> {
        let hosts = if self.is_narrowed() {
            self.context.chosen()
        } else {
            self.context.state.names().clone()
        };
        Some(hosts)
            .filter(|hosts| !hosts.is_empty())
            .ok_or("no host is chosen: the filter shows none, or hides every mark".into())
    }

    pub fn is_narrowed(&self) -> bool {
        !self.context.marks.is_empty() || self.context.is_filtered()
    }

    /// The host whose page is open, or else the hosts of the row under the cursor.
    pub fn pointed_at(&self, target: &Target) -> Option<NodeSet> {
        let of_page = |page: &Page| match page {
            Page::Hosts(hosts) => Some(hosts.clone()),
            page => page.host().map(|index| self.context.names([index])),
        };
        let own = self.page().filter(|page| page.host().is_some());
        [own, target.page(), self.page()].into_iter().flatten().find_map(of_page)
    }

    /// The hosts of the page that is open, or under the cursor while nothing is marked; else those
    /// that marks or a filter choose. None where nothing singles any host out.
    pub fn singled_out_at(&self, target: &Target) -> Result<Option<NodeSet>, String> {
        let follows_cursor =
            self.context.marks.is_empty() || self.page().is_some_and(|page| page.host().is_some());
        match self.pointed_at(target).filter(|_| follows_cursor) {
            Some(hosts) => Ok(Some(hosts)),
            None => self.is_narrowed().then(|| self.chosen()).transpose(),
        }
    }

    pub fn singled_out(&self) -> Result<Option<NodeSet>, String> {
        self.singled_out_at(&self.target())
    }

    /// Whom a change is for.
    pub fn aimed_at(&self) -> Result<NodeSet, String> {
        self.singled_out()?.map_or_else(|| self.chosen(), Ok)
    }

    /// Whom a test is for. The cursor does not narrow it, as tests compare hosts with each other.
    pub fn under_test(&self) -> Result<NodeSet, String> {
        match self.page() {
            Some(Page::Hosts(hosts)) if self.context.marks.is_empty() => Ok(hosts.clone()),
            Some(page) if page.host().is_some() => self.aimed_at(),
            _ => self.chosen(),
        }
    }

    /// The pages that the operator points at, the nearest first.
    fn pages_at<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = &'a Page> {
        target.page().into_iter().chain(self.page())
    }

    /// The row of the to-do list that the cursor is on, or whose page this is.
    pub fn item_at(&self, target: &Target) -> Option<&Item> {
        let items = self.context.digest().todo();
        self.pages_at(target).find_map(|page| {
            let on_cable = |item: &Item| match page {
                Page::Cable(socket) => self
                    .context
                    .digest()
                    .fabric()
                    .faults_on(*socket)
                    .iter()
                    .any(|each| item.findings.contains(each)),
                _ => false,
            };
            items.iter().find(|item| item.page == *page || on_cable(item))
        })
    }

    /// The finding under the cursor or whose page this is; of hardware, its symptoms on that part.
    pub fn findings_at(&self, target: &Target) -> Vec<Finding> {
        let state = &self.context.state;
        let single = self
            .pages_at(target)
            .find_map(|page| if let Page::Finding(id) = page { state.finding(id) } else { None });
        if let Some(finding) = single {
            return vec![(**finding).clone()];
        }
        let Some(item) = self.item_at(target) else { return Vec::new() };
        let own = |finding: &Finding| match finding.hosts.len() > item.hosts.len()
            && !item.hosts.is_empty()
        {
            true => finding.narrowed(&item.hosts),
            false => finding.clone(),
        };
        item.findings.iter().map(|finding| own(finding)).collect()
    }

    pub fn finding(&self) -> Option<Finding> {
        self.findings_at(&self.target()).into_iter().next()
    }

    /// Those findings, narrowed to the host whose page this is, or else to the chosen ones. One that
    /// has no host is whole.
    pub fn concerned(&self) -> Result<Vec<Finding>, String> {
        let mut findings = self.findings_at(&self.target());
        findings.retain(|finding| {
            finding.needs_attention() || finding.is_owed() || finding.waived.is_some()
        });
        findings.first().ok_or("move to a finding first")?;
        let within = match self.page().and_then(Page::host) {
            Some(index) => self.context.names([index]),
            None if self.is_narrowed() => self.chosen()?,
            None => return Ok(findings),
        };
        let narrowed = findings.into_iter().filter_map(|finding| match finding.hosts.is_empty() {
            true => Some(finding),
            false => Some(finding.narrowed(&within)).filter(|part| !part.hosts.is_empty()),
        });
        Some(narrowed.collect::<Vec<_>>())
            .filter(|parts| !parts.is_empty())
            .ok_or("none of this finding's hosts is chosen".into())
    }

    /// Never the whole fleet for want of a choice.
    pub fn to_drain(&self) -> Result<NodeSet, String> {
        let singled_out = self.singled_out()?;
        let is_by_hand =
            self.pointed_at(&self.target()).is_some() || !self.context.marks.is_empty();
        let Some(finding) =
            self.finding().filter(|finding| finding.needs_attention() && !is_by_hand)
        else {
            return singled_out
                .ok_or("move to a host or a finding, or mark some hosts, first".into());
        };
        let runs_jobs = |name: &str| {
            self.context.state.host(name).is_some_and(|host| !host.profile.role.is_fabric())
        };
        Some(finding.hosts.filter(runs_jobs).intersection(&self.chosen()?))
            .filter(|hosts| !hosts.is_empty())
            .ok_or("this finding is about no host that runs jobs".into())
    }
}
