//! The foot of the screen: messages, a replay's timeline, and the keys or the prompt.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::frame::typed;
use crate::base::text;
use crate::console::actions::{Action, Hint};
use crate::console::app::App;
use crate::console::ink::{BOLD, led, mark, plain, span, wrapped};
use crate::console::pages;
use crate::console::panels::triage;
use crate::console::place::{Page, Target};
use crate::console::prompt::{Asking, Prompt};
use crate::console::sheet::lines;
use crate::state::Activity;

/// Of a message, and of what a prompt explains.
const MOST_LINES: usize = 3;
const REPLAY_KEYS: [Hint; 8] = [
    (Action::Pause, "play"),
    (Action::NextChange, "next change"),
    (Action::Forward, "+10s"),
    (Action::Rewind, "-10s"),
    (Action::Step, "step"),
    (Action::Faster, "faster"),
    (Action::Slower, "slower"),
    (Action::Open, "open"),
];

impl App {
    /// The key that takes the selected row forward. For a fix, it says whether one press applies it.
    fn next_key(&self, target: &Target) -> Option<Hint> {
        if self.reviews_staged(self.findings_at(target).first()) {
            return Some((Action::Fix, "review staged"));
        }
        let item = self.item_at(target)?;
        let is_one_key = self.context.state.offer(&item.lead().id).is_some_and(|plan| {
            self.typed_for(plan).is_none()
                && self.drawn.plan.as_ref().is_some_and(|(shown, _)| *shown == plan.id)
        });
        Some(match triage::next_move(&self.context, item, false).0 {
            Action::Fix => (Action::Fix, if is_one_key { "apply" } else { "review" }),
            Action::Waive => (Action::Waive, "lift the waiver"),
            Action::Drain => (Action::Drain, "drain"),
            Action::Recheck => (Action::Recheck, "retry"),
            Action::WorkOrder => (Action::WorkOrder, "work order"),
            Action::Trust => (Action::Trust, "review keys"),
            _ => return None,
        })
    }

    /// The keys that matter most here, the first first.
    pub fn useful_keys(&self, target: &Target) -> Vec<Hint> {
        let mut own = match self.page() {
            _ if self.player.is_some() => return REPLAY_KEYS.to_vec(),
            Some(page @ (Page::Plan(_) | Page::Keys(_))) => {
                return pages::hints(&self.context, page);
            }
            Some(page) => pages::hints(&self.context, page),
            None => self.view().keys.to_vec(),
        };
        if self.view().task.is_some_and(|task| !self.context.state.live.is_doing(task)) {
            own.retain(|(action, _)| *action != Action::Cancel);
        }
        let next = self.next_key(target);
        next.into_iter()
            .chain(
                own.into_iter()
                    .filter(|(action, _)| next.is_none_or(|(first, _)| first != *action)),
            )
            .collect()
    }

    fn hints(&self, width: usize, target: &Target) -> Line<'static> {
        let theme = &self.context.look.theme;
        let hint = |(action, label): Hint| {
            [
                span(format!(" {} ", self.context.key(action)), theme.accent),
                span(format!("{label} "), theme.dim),
            ]
        };
        let always =
            [(Action::Palette, "commands"), (Action::Help, "help"), (Action::Quit, "quit")];
        let always: Vec<_> =
            always.into_iter().take(if width < 100 { 2 } else { 3 }).flat_map(hint).collect();
        let mut room = width.saturating_sub(always.iter().map(Span::width).sum());
        let fits = |spans: &[Span; 2]| {
            room.checked_sub(spans[0].width() + spans[1].width()).map(|left| room = left).is_some()
        };
        self.useful_keys(target)
            .into_iter()
            .map(hint)
            .take_while(fits)
            .flatten()
            .chain(always)
            .collect()
    }

    /// What narrows the hosts, what is going on, and without tabs, which pane this is.
    fn standing(&self, width: usize) -> Line<'static> {
        let context = &self.context;
        let theme = &context.look.theme;
        let activities = context
            .state
            .live
            .activities
            .iter()
            .filter(|activity| **activity != Activity::Sweeping);
        let doing = activities.map(|activity| format!("{}…", activity.word())).next_back();
        let pane = format!("{} {}", context.key(context.tab), self.pane().title);
        let parts = [
            (
                context
                    .is_filtered()
                    .then(|| format!("/{} ({})", context.filter.text, context.shown.len())),
                theme.warn,
            ),
            (
                (!context.marks.is_empty()).then(|| format!("{} marked", context.marks.len())),
                theme.warn,
            ),
            (doing.filter(|_| self.player.is_none()), theme.accent),
            ((!context.is_boxed() && self.page().is_none()).then_some(pane), BOLD),
        ];
        let spans = parts.into_iter().filter_map(|(words, style)| {
            Some(span(format!(" {} ", text::shorten(&words?, width / 3)), style))
        });
        spans.collect()
    }

    fn explanation(&self, asking: &Asking, width: usize) -> String {
        let named = |hosts: &crate::inventory::NodeSet| text::shorten(hosts.folded(), width);
        match asking {
            Asking::Palette { .. } | Asking::Confirm { .. } => String::new(),
            Asking::Filter => "Such as gpu[01-08], @group, fail,warn, !pass, drained, waived, rack=r41, nccl<2.27.".into(),
            Asking::Search if self.is_in(Action::Fabric) => "A name, a GUID or a LID.".into(),
            Asking::Search if self.is_in(Action::Log) => "Hosts, a kind such as change or note, or any text.".into(),
            Asking::Search => String::new(),
            Asking::Secret(question) => question.prompt.clone(),
            Asking::Command { hosts, .. } if hosts.is_empty() => "On no host. Esc leaves this line.".into(),
            Asking::Command { hosts, .. } => format!("On {} ({}). Esc leaves this line, Ctrl-C cancels.", named(hosts), hosts.len()),
            Asking::Drain(hosts) => format!("Enter plans draining {}.", named(hosts)),
            Asking::Waive(findings) => {
                let lead = &findings[0];
                let more = if findings.len() > 1 { format!(", and {} of it", text::count(findings.len() - 1, "more symptom")) } else { String::new() };
                let on = if lead.hosts.is_empty() { String::new() } else { format!(" on {}", named(&lead.hosts)) };
                format!("Waives \"{}\"{on}{more}. To give it an end, add --until 2d.", lead.summary)
            }
        }
    }

    /// The lines above the last.
    pub fn messages(&self, width: usize) -> Vec<Line<'static>> {
        let theme = &self.context.look.theme;
        let toast = self.toast.iter().flat_map(|toast| {
            let lead =
                toast.status.map_or(span("› ", theme.accent), |_| mark(toast.status, theme));
            led(
                vec![plain(" "), lead],
                &toast.text,
                width - 1,
                toast.status.map_or(Style::new(), |_| theme.status(toast.status)),
            )
        });
        let explanation = self.prompt.iter().flat_map(|prompt| {
            let style = if prompt.asking.is_weighty() { theme.warn } else { theme.dim };
            wrapped(&self.explanation(&prompt.asking, width), 1, width, style)
        });
        let timeline = self.player.iter().map(|player| player.timeline(theme, width));
        lines(toast.take(MOST_LINES).chain(explanation.take(MOST_LINES)).chain(timeline))
    }

    fn prompt_line(&self, Prompt { asking, input }: &Prompt, width: usize) -> Line<'static> {
        let theme = &self.context.look.theme;
        let label = match asking {
            Asking::Palette { .. } => ":".into(),
            Asking::Filter | Asking::Search => "/".into(),
            Asking::Confirm { name, why, .. } => format!("{why} Type {name} to apply it, or Esc: "),
            Asking::Secret(_) => "> ".into(),
            Asking::Command { .. } => if self.sudo { "# " } else { "$ " }.to_owned(),
            Asking::Drain(_) | Asking::Waive(_) => "Reason: ".into(),
        };
        let label = span(
            format!(" {label}"),
            if asking.is_weighty() { theme.warn } else { theme.accent }.patch(BOLD),
        );
        let is_secret = matches!(asking, Asking::Secret(question) if !question.echo);
        let text = typed(input, is_secret, width.saturating_sub(label.width()));
        [label].into_iter().chain(text).collect()
    }

    pub fn last_line(&self, width: usize, target: &Target) -> Line<'static> {
        if let Some(prompt) = &self.prompt {
            return self.prompt_line(prompt, width);
        }
        let standing = self.standing(width);
        let mut line = self.hints(width.saturating_sub(standing.width()), target);
        line.push_span(plain(" ".repeat(width.saturating_sub(line.width() + standing.width()))));
        line.extend(standing.spans);
        line
    }
}
