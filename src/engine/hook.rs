//! The site's own command, run on this machine for each change in the fleet's standing.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;

use super::Engine;
use crate::base::concurrent::pause;
use crate::base::text;
use crate::model::Finding;
use crate::report;
use crate::state::standing::{Shift, Standing};

/// A fault that comes and goes between two looks is no news.
const LOOK_MILLIS: u64 = 2000;

/// Its output goes to a file, as a pipe would wait for whatever it leaves running.
async fn run(command: &str, event: String, limit: Duration) -> Result<(), String> {
    let cannot = |error: std::io::Error| format!("could not be run: {}", text::io_reason(&error));
    let said = tempfile::NamedTempFile::new().map_err(cannot)?;
    let mut child = tokio::process::Command::new("sh")
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(said.reopen().map_err(cannot)?)
        .process_group(0)
        .spawn()
        .map_err(cannot)?;
    let group = child.id().and_then(|id| Pid::from_raw(id as i32));
    let mut input = child.stdin.take().expect("it was piped");
    let whole = async {
        // It need not read its input.
        let _ = input.write_all(event.as_bytes()).await;
        drop(input);
        child.wait().await
    };
    let Ok(status) = tokio::time::timeout(limit, whole).await else {
        group.into_iter().for_each(|group| _ = kill_process_group(group, Signal::KILL));
        return Err(format!("was killed after {} s", limit.as_secs()));
    };
    let status = status.map_err(cannot)?;
    if status.success() {
        return Ok(());
    }
    let words = text::last_line(&text::read_file(said.path()).unwrap_or_default());
    Err(format!("ended with {status}: {words}").trim_end_matches([':', ' ']).into())
}

/// One run for each shift, in order. Returns what went wrong, which is also recorded.
pub async fn tell(engine: &Engine, shifts: &[Shift]) -> Vec<String> {
    let command = &engine.settings.on_change;
    let limit = Duration::from_secs(engine.settings.on_change_seconds);
    let mut complaints = Vec::new();
    for shift in shifts.iter().filter(|_| !command.is_empty()) {
        let event = report::json::hook_event(&engine.state().header, engine.clock.now(), shift);
        if let Err(why) = run(command, format!("{event}\n"), limit).await {
            let complaint = engine.recorder.masked(&format!("the on_change command {why}"));
            engine.recorder.notice(&complaint);
            complaints.push(complaint);
        }
    }
    complaints
}

fn advance(engine: &Engine, standing: &mut Standing) -> Vec<Shift> {
    let state = engine.state();
    let findings: Vec<_> = state.findings.iter().map(|each| Finding::clone(each)).collect();
    standing.advance(&state, &findings)
}

/// What the first survey found is no change. Never returns, unless there is no command.
pub async fn keep_telling(engine: &Engine) {
    if engine.settings.on_change.is_empty() {
        return;
    }
    super::judge::judge(engine);
    let mut standing = Standing::default();
    advance(engine, &mut standing);
    loop {
        let (findings, profiles) = (engine.state().findings.clone(), engine.state().profiles);
        let shifts = advance(engine, &mut standing);
        tell(engine, &shifts).await;
        pause(LOOK_MILLIS).await;
        while Arc::ptr_eq(&findings, &engine.state().findings)
            && profiles == engine.state().profiles
        {
            pause(LOOK_MILLIS).await;
        }
    }
}
