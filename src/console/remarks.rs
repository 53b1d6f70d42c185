//! What the operator puts on record: notes, owners and waivers.

use super::app::App;
use super::place::Target;
use super::prompt::Asking;
use crate::base::{clock, re, text};
use crate::engine::protocol::Command;
use crate::inventory::NodeSet;
use crate::model::{Finding, Waiver};

/// A span from now, such as `2d`; or a date, whose end in UTC is meant.
fn end(words: &str, now: i64) -> Result<i64, String> {
    let of_date = || format!("{words}T23:59:59Z").parse().ok().map(jiff::Timestamp::as_second);
    match clock::parse_span(words).map(|seconds| now.saturating_add(seconds)).or_else(of_date) {
        Some(end) if end > now => Ok(end),
        Some(_) => Err(format!("{words} has passed")),
        None => Err(format!(
            "--until takes a span such as 12h or 2d, or a date such as 2027-01-31, and not `{words}`"
        )),
    }
}

impl App {
    /// On a finding, with nothing marked, the finding's hosts.
    fn remarked_on(&self) -> Result<Option<NodeSet>, String> {
        let of_finding =
            || Some(self.concerned().ok()?.swap_remove(0).hosts).filter(|hosts| !hosts.is_empty());
        let is_unaimed = self.context.marks.is_empty() && self.pointed_at(&self.target()).is_none();
        match is_unaimed.then(of_finding).flatten() {
            None => self.singled_out(),
            hosts => Ok(hosts),
        }
    }

    pub fn note(&mut self, text: &str) -> Result<(), String> {
        let hosts = self.remarked_on()?;
        let place =
            hosts.as_ref().map_or("the session".into(), |hosts| text::shorten(hosts.folded(), 60));
        self.say(format!("noted on {place}"));
        self.send(Command::Note(hosts.unwrap_or_default(), text.into()));
        Ok(())
    }

    pub fn assign(&mut self, owner: &str) -> Result<(), String> {
        let hosts = self.remarked_on()?.ok_or("move to a host, or mark some, first")?;
        let name = if owner.is_empty() { "nobody" } else { owner };
        self.say(format!("{name} sees to {}", text::shorten(hosts.folded(), 60)));
        self.send(Command::Assign(hosts, owner.into()));
        Ok(())
    }

    pub fn give_waivers(&mut self, findings: &[Finding], line: &str) -> Result<(), String> {
        let now = self.context.state.header.seconds(self.context.now);
        let option = re!(r"(?:^|\s)--until(?:[ =]+(\S+)|\s*$)");
        let until = option
            .captures(line)
            .map(|parts| end(parts.get(1).map_or("", |words| words.as_str()), now))
            .transpose()?;
        let reason = option.replace(line, "");
        if reason.trim().is_empty() {
            return Err("a waiver needs a reason".into());
        }
        for finding in findings {
            let waiver = Waiver { until, ..Waiver::of(finding, reason.trim()) };
            self.say(format!(
                "{} waived on {}, {}",
                waiver.check,
                text::shorten(&waiver.scope(), 60),
                waiver.term()
            ));
            self.send(Command::Waive(waiver));
        }
        Ok(())
    }

    pub fn unwaive(&mut self) -> Result<(), String> {
        self.pin();
        let command = match self.target() {
            Target::Waiver(waiver) if self.context.state.waivers.contains(&waiver) => {
                Command::Lift((*waiver).clone())
            }
            Target::Waiver(_) => {
                return Err("that waiver is the last session's, and does not count here".into());
            }
            _ => {
                let waived = self.concerned()?.into_iter().find(|finding| finding.waived.is_some());
                Command::Unwaive(Box::new(waived.ok_or("this finding is not waived")?))
            }
        };
        self.say("the waiver is lifted");
        self.send(command);
        Ok(())
    }

    /// On what is waived already, the bare key lifts the waiver, and a reason replaces it.
    pub fn waive(&mut self, line: &str) -> Result<(), String> {
        self.pin();
        if let Target::Waiver(_) = self.target() {
            return self.unwaive();
        }
        let findings = self.concerned()?;
        match line {
            "" if findings[0].waived.is_some() => self.unwaive()?,
            "" => self.ask(Asking::Waive(findings), ""),
            line => self.give_waivers(&findings, line)?,
        }
        Ok(())
    }

    pub fn resume(&mut self) -> Result<(), String> {
        let earlier = self
            .context
            .earlier()
            .ok_or("no earlier session with these hosts has been read")?
            .clone();
        if self.context.state.resumed.is_some() {
            return Err("the last session has been taken over already".into());
        }
        self.say("its notes, owners and waivers are taken over, and its test results where they still hold");
        self.send(Command::Resume(earlier));
        Ok(())
    }
}
