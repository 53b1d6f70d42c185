//! A host: its problems first, and its checks, raw output and history behind tabs.

use ratatui::text::Span;

use crate::base::{majority, text, worded};
use crate::console::context::Context;
use crate::console::digest::strips::unit_of;
use crate::console::ink::{BOLD, choices, glyph, led, mark, plain, span, wrapped};
use crate::console::panels::parts::{
    dim, dotted, finding_glyph, heading, in_slurm, legend, read_age, staleness, whereabouts,
};
use crate::console::panels::{changes, triage};
use crate::console::place::{Page, Place, Setting, Target};
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::events::Rail;
use crate::facts::ports::rate_text;
use crate::inventory::Role;
use crate::model::{RUNGS, Status};
use crate::report::history;

worded! { enum Tab { Summary = "summary", Checks = "checks", Raw = "raw output", History = "history" } }

struct Host<'a> {
    context: &'a Context,
    index: usize,
    name: &'a str,
    width: usize,
}

impl Host<'_> {
    fn head(&self) -> Vec<Row> {
        let Self { context, index, name, width } = *self;
        let host = &context.state.hosts[index];
        let words = dotted([
            Some(host.profile.role.to_string()),
            unit_of(&context.state, context.digest().fabric(), index)
                .filter(|_| host.profile.role == Role::Compute)
                .map(|unit| format!("su{}", unit + 1)),
            whereabouts(context, name),
            in_slurm(context, index),
            host.owner.as_ref().map(|owner| format!("owner {owner}")),
            Some(read_age(context, name)),
            staleness(context, index),
        ]);
        let lead =
            vec![mark(host.profile.status, &context.look.theme), span(format!("{name}  "), BOLD)];
        led(lead, &words, width, context.look.theme.dim)
    }

    fn problems(&self) -> Vec<Row> {
        let Self { context, name, width, .. } = *self;
        let theme = &context.look.theme;
        let mut rows = Vec::new();
        for item in context.digest().todo().iter().filter(|item| item.hosts.contains(name)) {
            let (action, words) = triage::next_move(context, item, true);
            let next = span(format!("  {} {words}", context.key(action)), theme.accent);
            let symbol = if item.is_hardware() {
                glyph(Some(item.status), theme)
            } else {
                finding_glyph(context, item.lead())
            };
            let what = if item.is_hardware() {
                format!("{}: {}", item.place, item.what)
            } else {
                item.what.clone()
            };
            let mut own = led(vec![symbol, plain(" ")], &what, width, BOLD);
            if let Some(last) =
                own.last_mut().filter(|last| last.line.width() + next.width() <= width)
            {
                last.line.push_span(next);
            }
            rows.extend(own.into_iter().map(|row| row.to(item.page.clone())));
        }
        if let Some(Err(failure)) = &context.state.hosts[self.index].link {
            rows.extend(wrapped(&failure.detail, 2, width, theme.dim));
        }
        rows
    }

    fn proof(&self) -> Vec<Row> {
        let theme = &self.context.look.theme;
        let climbed = usize::from(self.context.state.hosts[self.index].profile.rung);
        let rungs = self.context.state.platform.rungs().map(|rung| {
            (glyph((rung < climbed).then_some(Status::Pass), theme), RUNGS[rung].to_owned())
        });
        legend(self.context, &rungs.collect::<Vec<_>>(), self.width)
    }

    fn rail(&self, rail: &Rail, usual: Option<u32>) -> Record {
        let context = self.context;
        let theme = &context.look.theme;
        let rate = match rate_text(rail.rate) {
            _ if !rail.active => span("✗ down", theme.fail),
            slow if Some(rail.rate) < usual => span(format!("{slow} ▲"), theme.warn),
            usual => plain(usual),
        };
        let errors = context
            .state
            .sweeps
            .back()
            .and_then(|sweep| Some(sweep.errors.as_ref()?.get(&rail.leaf?).copied()));
        let hello =
            context.state.hosts[self.index].hello.get(&rail.name).and_then(|test| test.group());
        let cells = vec![
            plain(rail.short_name()),
            rate,
            plain(
                rail.leaf
                    .map(|socket| {
                        format!("{}/{}", context.digest().fabric().name(socket.0), socket.1)
                    })
                    .unwrap_or_default(),
            ),
            match errors {
                Some(Some(errors)) => span(format!("{errors} ▲"), theme.warn),
                Some(None) => span("0", theme.dim),
                None => plain(""),
            },
            hello.map_or(plain(""), |group| glyph(Some(group.status), theme)),
        ];
        (cells, Page::Rail(self.index, rail.name.as_str().into()).into())
    }

    fn rails(&self) -> Vec<Row> {
        let rails = &self.context.state.hosts[self.index].profile.rails;
        let usual = majority(rails.iter().filter(|rail| rail.active).map(|rail| rail.rate));
        let records = rails.iter().map(|rail| self.rail(rail, usual)).collect();
        self.context
            .table(&["rail", "Gb/s", "switch", "errors/min", "hello"], self.width)
            .rows(records)
    }

    /// Those that differ from the fleet's first.
    fn versions(&self) -> Vec<Row> {
        let theme = &self.context.look.theme;
        let profile = &self.context.state.hosts[self.index].profile;
        let usual = &self.context.digest().kinds().usual;
        let compared = profile.attributes.iter().map(|(name, own)| {
            (
                name,
                own,
                usual
                    .get(name.as_str())
                    .filter(|usual| *usual != own && profile.role == Role::Compute),
            )
        });
        let mut compared: Vec<_> = compared.collect();
        compared.sort_by_key(|(.., other)| other.is_none());
        let record = |(name, own, other): (&String, &String, Option<&String>)| {
            let other = other.map(|usual| format!("▲ most have {usual}")).unwrap_or_default();
            (vec![span(name, theme.dim), plain(own), span(other, theme.warn)], Target::None)
        };
        self.context
            .table(&["", "", ""], self.width)
            .rows(compared.into_iter().map(record).collect())
    }

    fn gpus(&self) -> Vec<Row> {
        let Some(count) =
            self.context.state.hosts[self.index].profile.gpus.filter(|count| *count > 0)
        else {
            return Vec::new();
        };
        let own = self.context.state.findings.iter().filter(|finding| {
            ["gpu.xid", "gpu.ecc", "gpu.slowdown"].contains(&finding.check.as_str())
                && finding.status == Status::Pass
                && finding.hosts.contains(self.name)
        });
        let words = [text::count(count, "GPU")]
            .into_iter()
            .chain(own.map(|finding| finding.summary.clone()));
        dim(self.context, &dotted(words.map(Some)), self.width)
    }

    fn notes(&self) -> Vec<Row> {
        let notes = self
            .context
            .state
            .notes_on(self.name)
            .map(|note| format!("Note: {} ({})", note.text, note.given));
        notes
            .flat_map(|words| wrapped(&words, 0, self.width, self.context.look.theme.warn))
            .collect()
    }

    fn summary(&self) -> Vec<Row> {
        let host = &self.context.state.hosts[self.index];
        let has_proof = host.profile.role == Role::Compute && matches!(host.link, Some(Ok(_)));
        let proof = if has_proof { self.proof() } else { Vec::new() };
        let lead = [self.problems(), self.notes(), proof].concat();
        let parts = [lead, self.rails(), [self.gpus(), self.versions()].concat()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&Row::default())
    }

    fn checks(&self) -> Vec<Row> {
        let own =
            self.context.state.findings.iter().filter(|finding| finding.hosts.contains(self.name));
        let records = own.map(|finding| {
            let check = span(&finding.check, self.context.look.theme.dim);
            (
                vec![finding_glyph(self.context, finding), check, plain(&finding.summary)],
                Page::Finding(finding.id.clone()).into(),
            )
        });
        self.context.table(&["", "", ""], self.width).rows(records.collect())
    }

    fn connection(&self) -> Option<String> {
        let peer = self.context.state.hosts[self.index].link.as_ref()?.as_ref().ok()?;
        Some(dotted([
            Some(format!("{}@{} by {}", peer.user, peer.address, peer.transport)),
            peer.reason.as_ref().map(ToString::to_string),
            peer.bastion.as_ref().map(|bastion| format!("through {bastion}")),
            peer.host_key.as_ref().map(|key| format!("host key {key}")),
        ]))
    }

    fn raw(&self) -> Vec<Row> {
        let context = self.context;
        let dim_text = |words: String| -> Span { span(words, context.look.theme.dim) };
        let records = context.state.hosts[self.index].evidence.iter().map(|(fact, evidence)| {
            let cells = vec![
                plain(fact),
                dim_text(evidence.verdict()),
                dim_text(context.state.header.time(evidence.at, "%T")),
            ];
            (cells, Page::Raw(self.index, fact.to_string()).into())
        });
        let table = context
            .table(&["command", "ended", "unchanged since"], self.width)
            .rows(records.collect());
        let connection = self.connection().unwrap_or("It has not been reached.".into());
        [table, dim(context, &connection, self.width)].concat()
    }

    fn history(&self) -> Vec<Row> {
        let context = self.context;
        let theme = &context.look.theme;
        let wanted = context.names([self.index]);
        let mut records = Vec::new();
        for (session, change) in
            context.changes().filter(|(_, change)| change.sent.contains_key(self.name))
        {
            records.extend(history::of_change(&session.header, change, &wanted).into_iter().map(
                |deed| {
                    let result = if context.is_undone(change) { "undone" } else { &deed.result };
                    let who = dotted([Some(deed.user.clone()), deed.ticket.clone()]);
                    let when = changes::when(context, session, change.at);
                    let cells = vec![
                        glyph(Some(deed.status), theme),
                        span(when, theme.dim),
                        span(who, theme.dim),
                        plain(deed.what()),
                        plain(result),
                    ];
                    (cells, Page::Change(change.id.clone()).into())
                },
            ));
        }
        let mut rows =
            context.table(&["", "when", "who", "what", "result"], self.width).rows(records);
        if rows.is_empty() {
            rows = dim(
                context,
                "No change has been made to it in this session or the last.",
                self.width,
            );
        }
        let entries = context
            .state
            .timeline
            .iter()
            .rev()
            .filter(|entry| entry.change.is_none() && entry.hosts.contains(self.name));
        rows.extend(heading(context, "In the log"));
        rows.extend(entries.take(100).map(|entry| {
            let time = span(context.state.header.time(entry.at, "%T "), theme.dim);
            Row::new([time, plain(&entry.text)]).to(Page::Entry(entry.clone()))
        }));
        rows
    }
}

pub fn sheet<'a>(
    context: &'a Context,
    index: usize,
    place: &Place,
    width: usize,
    setting: Setting,
) -> Sheet<'a> {
    let host = Host { context, index, name: context.name(index), width };
    let tab = place.among(Tab::ALL);
    let rows = match tab {
        Tab::Summary => host.summary(),
        Tab::Checks => host.checks(),
        Tab::Raw => host.raw(),
        Tab::History => host.history(),
    };
    let tabs = if setting == Setting::Alone { choices(Tab::ALL, &tab) } else { String::new() };
    Sheet::new("Host", rows).under(host.head()).noted(tabs)
}
