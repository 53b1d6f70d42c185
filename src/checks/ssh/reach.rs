//! `ssh.reach`

use crate::checks::check::{Check, Judge, Observations, PRACTICE};
use crate::checks::gap::{Gap, Judged};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, unknown};
use crate::remote::Cause;

pub const CHECK: Check =
    Check::new("ssh.reach", &[], Judge::Fleet(judge), PRACTICE, "The host answers over SSH.");

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::NewKey => {
            "Review the new keys with `:trust` in the console, or with `sharpdeck trust`."
        }
        Cause::ChangedKey => {
            "If the host was made anew, confirm its key, and take it with `sharpdeck trust --replace`."
        }
        Cause::Auth => {
            "Check the user (-l) and the key. A refused login is not repeated until you re-check."
        }
        _ => "Check that it is up, and that `ssh` reaches it from here.",
    }
}

fn of_host(host: &Host) -> Judged {
    Ok(match host.link.as_ref().ok_or(Gap::Pending)? {
        Ok(_) => pass("reached"),
        Err(failure) => unknown(failure.summary())
            .advise(advice(failure.cause))
            .details([format!("{}: {}", host.name, failure.detail)]),
    })
}

fn judge(view: &View) -> Judged<Observations> {
    Ok(view.survey.hosts.iter().map(|host| (host.subject(), of_host(host))).collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Unknown, |s| s.hosts[0].link = Some(Err(Failure::new(Cause::Auth, ""))))]
};
