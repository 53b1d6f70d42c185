//! The certificate as one HTML page, with no outside resources and no script.

use maud::{Markup, html};

use super::content::{Certificate, Criterion, NOT_TESTED};
use super::plots;
use crate::base::{group_by, text};
use crate::checks::bench;
use crate::inventory::NodeSet;
use crate::report::html::{culprits, session, waivers};
use crate::report::markup::{badge, document, pair, pre, table};

const PLOTTED: [(&str, &str); 5] = [
    (bench::rails::CHECK.id, "Each rail between hosts"),
    (bench::loopback::CHECK.id, "Each adapter in loopback"),
    (bench::coll_test::CHECK.id, "SHARP's data path on each rail"),
    (bench::host::CHECK.id, "All-reduce within each host"),
    (bench::pairs::CHECK.id, "All-reduce by pair"),
];

fn criteria(criteria: &[Criterion]) -> Markup {
    html! {
        table.criteria {
            thead { tr { th {} th { "Check" } th { "Found" } th { "Mark" } th { "Measured" } th { "Hosts" } } }
            @for criterion in criteria {
                tr {
                    td { (badge(criterion.status)) }
                    td { (criterion.check) }
                    td { (criterion.summary) br; small { (criterion.rule.replace('`', "")) } }
                    td { (criterion.mark.as_deref().unwrap_or_default()) }
                    td { (criterion.measured.as_deref().unwrap_or_default()) }
                    td { (criterion.hosts) }
                }
                "\n"
            }
        }
    }
}

fn spreads(criteria: &[Criterion]) -> Markup {
    let of_check =
        |check| Vec::from_iter(criteria.iter().filter(|criterion| criterion.check == check));
    let plots: Vec<_> = PLOTTED
        .iter()
        .filter_map(|(check, title)| plots::spread(title, &of_check(*check)))
        .collect();
    html! { @if plots.is_empty() { p { "No bandwidth was measured." } } @for plot in plots { (plot) } }
}

impl Certificate<'_> {
    fn verdict(&self) -> Markup {
        let Self { acceptance, conclusion, .. } = self;
        let standings = conclusion.hosts.iter().filter(|(_, hosts)| !hosts.is_empty());
        html! {
            p class={ "verdict " (conclusion.decision.status()) } {
                (conclusion.decision.word().to_uppercase())
                small {
                    (text::count(acceptance.hosts.len(), "host")) ", level " (acceptance.level) ", "
                    (self.state.header.time(self.state.now, "%F %H:%M")) " UTC"
                }
            }
            @if !acceptance.only.is_empty() { p { "Only these checks were made: " (acceptance.only.join(", ")) } }
            (table(standings.map(|(decision, hosts)| pair(format!("{decision} ({})", hosts.len()), hosts))))
        }
    }

    fn versions(&self) -> Markup {
        let mut versions = Vec::new();
        for name in self.acceptance.hosts.iter() {
            let Some(profile) = self.state.host(name).map(|host| &host.profile) else { continue };
            let recipes = profile
                .recipes
                .iter()
                .filter(|(recipe, _)| !profile.attributes.contains_key(*recipe));
            versions
                .extend(profile.attributes.iter().chain(recipes).map(|version| (version, name)));
        }
        let rows = group_by(versions).into_iter().map(|((what, version), hosts)| {
            html! { td { (what) } td { (version) } td { (NodeSet::from_iter(hosts)) } }
        });
        table(rows)
    }

    fn not_tested(&self) -> Markup {
        let omitted = self
            .omitted()
            .into_iter()
            .map(|(why, checks)| html! { td {} td { (why) } td { (checks.join(", ")) } });
        html! {
            p { "This acceptance does not test: " (NOT_TESTED.join(", ")) ". Nor were these checks made:" }
            div.criteria { (table(omitted)) }
        }
    }

    fn proof(&self) -> Markup {
        html! {
            (session(self.state, Some(self.verification)))
            @if self.verification.signer.is_none() { p { "The record is not signed." } }
            p {
                "This page proves nothing by itself: the record does. The first command must call the record intact, "
                "with the last hash above. The second makes this page from it again."
            }
            (pre(&self.how_to_verify()))
        }
    }

    fn equipment(&self) -> Markup {
        let rows = self.conclusion.equipment.iter().map(|each| {
            html! { td { (each.host) } td { (each.parts.join(" · ")) } }
        });
        html! { div.equipment { (table(rows)) } }
    }

    pub fn page(&self) -> String {
        let header = &self.state.header;
        let fleet = header
            .fleet
            .clone()
            .unwrap_or_else(|| text::shorten(self.acceptance.hosts.folded(), 60));
        let all = self.criteria();
        let sections = [
            ("Culprits", culprits(self.state)),
            ("Waivers", waivers(self.state)),
            ("How to verify this", self.proof()),
            ("Spread", spreads(&all)),
            ("Criteria", criteria(&all)),
            ("Not tested", self.not_tested()),
            ("Versions", self.versions()),
            ("Serials and firmware", self.equipment()),
        ];
        let body = html! {
            // What is fixed is printed on every page.
            @if self.is_demo() { div.stamp { "DEMO" } }
            h1 { "Certificate of acceptance tests: " (fleet) }
            @if self.is_demo() { p.banner { "DEMO: this fleet was simulated." } }
            @if self.is_altered() { p.banner { "This record has been altered. Do not rely on it." } }
            (self.verdict())
            @for (title, body) in sections { "\n" h2 { (title) } "\n" (body) }
        };
        let styles = [include_str!("../handover.css"), include_str!("page.css")];
        document(&format!("Acceptance: {fleet}"), &styles, body)
    }
}
