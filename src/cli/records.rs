//! Opening a record for an auditor, who must hear if it is not whole.

use std::path::Path;
use std::sync::Arc;

use super::exit::{Exit, Stop};
use super::output;
use crate::events::Event;
use crate::journal::{self, Reader, Verdict, Verification};
use crate::model::Status;
use crate::state::{Run, State};

pub fn status(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Intact => Status::Pass,
        Verdict::Unfinished => Status::Unknown,
        Verdict::Broken => Status::Fail,
    }
}

pub fn describe(path: &Path, verification: &Verification) -> String {
    let Verification { verdict, lines, detail, .. } = verification;
    let signed = verification
        .signer
        .as_ref()
        .map_or(", not signed".into(), |signer| format!(", signed by {signer}"));
    let rest = match (verification.line, &verification.last_hash) {
        (Some(line), _) => format!(" at line {line}: {detail}"),
        (_, Some(hash)) => format!(", {lines} lines, last hash {hash}{signed}"),
        _ => format!(" after {lines} lines: {detail}"),
    };
    format!("{} {}: {verdict}{rest}", status(*verdict).glyph(), path.display())
}

/// Says so if a record that is about to be read is broken.
pub fn vet(path: &Path) -> Result<(Verification, Exit), Stop> {
    let verification = journal::verify(path, None)?;
    let exit = if verification.verdict == Verdict::Broken { Exit::Failed } else { Exit::Good };
    if verification.verdict != Verdict::Intact {
        output::say(&describe(path, &verification));
    }
    Ok((verification, exit))
}

/// The state in which a session ended, and all its free-form commands, of which a state keeps only
/// the last few.
pub fn with_commands(path: &Path) -> Result<(State, Vec<Arc<Run>>), String> {
    let mut reader = Reader::open(path)?;
    let mut state = State::default();
    let mut runs = Vec::new();
    while let Some((at, event)) = reader.next()? {
        if matches!(event, Event::Command { .. }) {
            runs.extend(state.runs.back().cloned());
        }
        if !matches!(event, Event::Fact { .. }) {
            state.apply(at, event);
        }
    }
    runs.extend(state.runs.back().cloned());
    Ok((state, runs))
}
