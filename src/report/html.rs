//! The handover: one HTML file with no outside resources and no script.

use crate::base::text;
use crate::checks::Status;
use crate::journal::{Verdict, Verification};
use crate::state::State;

const MAP_COLUMNS: usize = 32;

fn escape(text: impl ToString) -> String {
    text::printable(&text.to_string())
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn badge(status: Status) -> String {
    format!("<span class={status}>{} {status}</span>", status.glyph())
}

/// The cells are HTML already.
fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: String = rows
        .into_iter()
        .map(|cells| {
            format!(
                "<tr>{}</tr>\n",
                cells.iter().map(|cell| format!("<td>{cell}</td>")).collect::<String>()
            )
        })
        .collect();
    if rows.is_empty() { "<p>None.</p>\n".into() } else { format!("<table>\n{rows}</table>\n") }
}

fn pre(lines: &[String]) -> String {
    format!("<pre>{}</pre>\n", escape(lines.join("\n")))
}

fn session(state: &State, verification: &Verification) -> String {
    let header = &state.header;
    let operator = format!(
        "{}@{}{}",
        header.user,
        header.machine,
        header.sudo_user.as_ref().map_or(String::new(), |user| format!(", by sudo from {user}"))
    );
    let rows = [
        ("Session", Some(format!("{}, sharpdeck {}", header.session, header.version))),
        (
            "Time",
            Some(format!("{} to {} UTC", header.time(0, "%F %T"), header.time(state.now, "%F %T"))),
        ),
        ("Operator", Some(operator)),
        ("Ticket", header.ticket.clone()),
        ("Record", Some(format!("{} {}", verification.verdict, verification.detail))),
        ("Last hash", verification.last_hash.clone()),
        ("Signed by", verification.signer.clone()),
    ];
    let demo = header.demo.as_ref().map(|_| "DEMO: this fleet was simulated.");
    let broken = (verification.verdict == Verdict::Broken)
        .then_some("This record has been altered. Do not rely on it.");
    let banners: String = demo
        .into_iter()
        .chain(broken)
        .map(|words| format!("<p class=banner>{words}</p>\n"))
        .collect();
    banners
        + &table(
            rows.into_iter().filter_map(|(title, value)| Some(vec![title.into(), escape(value?)])),
        )
}

fn map(state: &State) -> String {
    let cell =
        |(index, (name, host)): (usize, (&str, &std::sync::Arc<crate::state::HostState>))| {
            let (status, label) = (
                host.profile.status.unwrap_or(Status::Unknown),
                if index % MAP_COLUMNS == 0 {
                    format!("\n<b>{}</b>", escape(name))
                } else {
                    String::new()
                },
            );
            format!("{label}<i class={status} title=\"{}\">{}</i>", escape(name), status.glyph())
        };
    format!(
        "<div class=map>{}</div>\n",
        state.names().iter().zip(state.hosts.iter()).enumerate().map(cell).collect::<String>()
    )
}

fn changes(state: &State) -> String {
    let change = |change: &std::sync::Arc<crate::state::Change>| {
        let recheck = match &change.unmended {
            None => "The session ended before this change did.".into(),
            Some(_) if change.plan.checks.is_empty() => String::new(),
            Some(hosts) if hosts.is_empty() => {
                format!("Re-checked: {}.", change.plan.checks.join(", "))
            }
            Some(hosts) => format!("The check still did not pass on {hosts}."),
        };
        let approval = format!(
            "Plan {}, approved by {} at {} ({}). {recheck}",
            change.plan.id,
            state.header.user,
            state.header.time(change.at, "%T"),
            change.how
        );
        let results = change.endings().into_iter().map(|(hosts, ending)| {
            vec![
                format!("<span class={}>{}</span>", ending.outcome.status(), ending.outcome),
                escape(hosts),
                escape(ending.detail),
            ]
        });
        format!(
            "<h3>{}</h3>\n<p>{}</p>\n{}{}",
            escape(&change.plan.title),
            escape(approval),
            pre(&change.plan.describe()),
            table(results)
        )
    };
    state.changes.iter().map(change).collect()
}

/// `commands` are all of the session's free-form commands, of which the state keeps only the last few.
pub fn handover(
    state: &State,
    verification: &Verification,
    commands: &[std::sync::Arc<crate::state::Run>],
) -> String {
    let title = format!(
        "Handover: {}",
        escape(state.header.fleet.as_deref().unwrap_or(&text::shorten(state.names().folded(), 60)))
    );
    let hosts = super::acceptance(state)
        .map(|(title, hosts)| vec![format!("{title} ({})", hosts.len()), escape(hosts)]);
    let compute = state
        .names()
        .iter()
        .zip(state.hosts.iter())
        .filter(|(_, host)| host.profile.role == crate::inventory::Role::Compute);
    let rung = |rung: u8| {
        rung.checked_sub(1)
            .and_then(|rung| crate::checks::RUNGS.get(usize::from(rung)))
            .unwrap_or(&"none")
    };
    let rungs = crate::base::group_by(compute.map(|(name, host)| (rung(host.profile.rung), name)))
        .into_iter();
    let rungs = rungs.map(|(rung, hosts)| {
        vec![escape(rung), escape(hosts.into_iter().collect::<crate::inventory::NodeSet>())]
    });
    let steps = state.steps.iter().map(|step| {
        vec![
            badge(step.status.unwrap_or(Status::Unknown)),
            escape(format!("{} {}", step.step, step.title)),
            escape(&step.summary),
        ]
    });
    let findings = state
        .findings
        .iter()
        .filter(|finding| finding.needs_attention() || finding.waived.is_some());
    let findings = findings.map(|finding| {
        vec![
            badge(finding.status),
            escape(&finding.check),
            escape(&finding.summary),
            escape(&finding.hosts),
        ]
    });
    let command = |run: &std::sync::Arc<crate::state::Run>| {
        format!(
            "<h3>{} {}</h3>\n{}",
            state.header.time(run.at, "%T"),
            escape(&run.text),
            pre(&super::text::run(run))
        )
    };
    let sections = [
        (
            "Hosts",
            map(state)
                + &table(hosts)
                + "<p>The highest proof that each compute host reached:</p>\n"
                + &table(rungs),
        ),
        ("Triage", table(steps)),
        ("Findings that stand", table(findings)),
        (
            "Fabric",
            Some(super::text::fabric(state))
                .filter(|lines| !lines.is_empty())
                .map(|lines| pre(&lines))
                .unwrap_or_default(),
        ),
        ("Changes", changes(state)),
        ("Commands", commands.iter().map(command).collect()),
        (
            "Owners",
            table(state.owners().iter().map(|(owner, hosts)| vec![escape(owner), escape(hosts)])),
        ),
        (
            "Notes",
            table(state.notes.iter().map(|(hosts, note)| {
                vec![escape(text::shorten(hosts.folded(), 40)), escape(note)]
            })),
        ),
    ];
    let body: String = sections
        .iter()
        .map(|(title, html)| {
            format!("<h2>{title}</h2>\n{}", if html.is_empty() { "<p>None.</p>\n" } else { html })
        })
        .collect();
    format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n{}{body}</html>",
        include_str!("handover.css"),
        session(state, verification)
    )
}
