//! Questions on the terminal: secrets, and consent to a plan.

use std::io::{IsTerminal, Write};
use std::sync::atomic::Ordering;

use rustix::termios;
use rustix::termios::{LocalModes, OptionalActions};
use tokio::sync::mpsc;

use super::args::Common;
use super::progress;
use crate::base::text;
use crate::engine::Refusal;
use crate::remote::{Question, Secret};

fn terminal() -> Option<std::fs::File> {
    std::fs::OpenOptions::new().read(true).write(true).open("/dev/tty").ok()
}

/// Ctrl-C is read as a key, so that the terminal is put back before the signal is raised.
fn read_line(prompt: &str, echo: bool) -> Option<String> {
    let mut terminal = terminal()?;
    let mut line = zeroize::Zeroizing::new(Vec::new());
    let saved = termios::tcgetattr(&terminal).ok()?;
    let mut quiet = saved.clone();
    quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG);
    termios::tcsetattr(&terminal, OptionalActions::Flush, &quiet).ok()?;
    let _ = write!(terminal, "{} ", text::printable(prompt));
    let last = loop {
        let mut byte = [4];
        let _ = std::io::Read::read(&mut terminal, &mut byte);
        let shown: &[u8] = match byte[0] {
            end @ (b'\n' | b'\r' | 3 | 4) => break end,
            8 | 127 => {
                if line.pop().is_some() {
                    b"\x08 \x08"
                } else {
                    b""
                }
            }
            other => {
                line.push(other);
                &byte
            }
        };
        let _ = terminal.write_all(if echo { shown } else { b"" });
    };
    let _ =
        termios::tcsetattr(&terminal, OptionalActions::Now, &saved).map(|()| writeln!(terminal));
    if last == 3 {
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGINT);
    }
    (last > 4).then(|| String::from_utf8_lossy(&line).into_owned())
}

async fn line(prompt: String, echo: bool) -> Option<String> {
    progress::IS_ASKING.store(true, Ordering::Relaxed);
    super::output::erase_progress();
    let answer = tokio::task::spawn_blocking(move || read_line(&prompt, echo)).await.ok().flatten();
    progress::IS_ASKING.store(false, Ordering::Relaxed);
    answer
}

/// Where to send questions. None if there is no terminal to ask on.
pub fn secrets() -> Option<mpsc::UnboundedSender<Question>> {
    terminal().filter(|_| std::io::stdin().is_terminal() || std::io::stderr().is_terminal())?;
    let (sender, mut questions) = mpsc::unbounded_channel::<Question>();
    tokio::task::spawn_local(async move {
        while let Some(question) = questions.recv().await {
            let _ = line(question.prompt, question.echo)
                .await
                .map(|answer| question.answer.send(Secret::new(answer)));
        }
    });
    Some(sender)
}

/// How consent was given, or why it is missing. `name` must be typed for a plan that affects the
/// fabric.
pub async fn consent(common: &Common, name: Option<&str>) -> Result<String, Refusal> {
    let flags = if name.is_some() { "--yes --allow-disruption" } else { "--yes" };
    if common.yes && (name.is_none() || common.allow_disruption) {
        return Ok(flags.into());
    }
    if !std::io::stdin().is_terminal() || terminal().is_none() {
        return Err(Refusal::NoConsent(format!("with no terminal to ask on, this needs {flags}")));
    }
    let prompt = name.map_or("Go ahead? [y/N]".into(), |name| {
        format!("This affects the whole fabric. Type {name} to go ahead:")
    });
    let answer = line(prompt, true).await.unwrap_or_default();
    let is_given = name
        .map_or(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), |name| {
            answer.trim() == name
        });
    if is_given {
        Ok(format!("typed {}", answer.trim()))
    } else {
        Err(Refusal::NoConsent("the answer was no".into()))
    }
}
