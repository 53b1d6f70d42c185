//! Bringing the system `ssh`'s prompts to the operator. `ssh` runs this binary as its
//! `SSH_ASKPASS`, which relays the prompt over a socket in a private folder.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::remote::secrets::Dialogue;

const SOCKET_VARIABLE: &str = "SHARPDECK_ASKPASS_SOCKET";

/// If `ssh` started this process to ask something, relays the question and says whether it was
/// answered.
pub fn relay() -> Option<bool> {
    let socket = std::env::var_os(SOCKET_VARIABLE)?;
    let asking = || {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        stream.write_all(std::env::args().nth(1).unwrap_or_default().as_bytes())?;
        stream.shutdown(std::net::Shutdown::Write)?;
        let mut answer = zeroize::Zeroizing::new(Vec::new());
        stream.read_to_end(&mut answer)?;
        std::io::stdout().write_all(&answer).map(|()| !answer.is_empty())
    };
    // With "none", ssh only wants a notice shown.
    Some(
        std::env::var("SSH_ASKPASS_PROMPT").is_ok_and(|kind| kind == "none")
            || asking().unwrap_or(false),
    )
}

pub(super) struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// Makes `command`, an `ssh`, send its prompts here.
    pub fn attach(command: &mut tokio::process::Command, path: &Path) -> std::io::Result<Self> {
        command
            .env(SOCKET_VARIABLE, path)
            .env("SSH_ASKPASS", std::env::current_exe()?)
            .env("SSH_ASKPASS_REQUIRE", "force");
        // Before 8.4, ssh uses SSH_ASKPASS only when DISPLAY is set.
        command.env("DISPLAY", std::env::var_os("DISPLAY").unwrap_or("none".into()));
        Ok(Self { socket: UnixListener::bind(path)?, path: path.to_owned() })
    }

    pub async fn next(&self) -> Option<UnixStream> {
        self.socket.accept().await.ok().map(|(stream, _)| stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Answers one prompt. If the operator declines, the connection comes back unanswered: the caller
/// must end `ssh` before dropping it, or `ssh` would try an empty password.
pub(super) async fn serve(
    mut stream: UnixStream,
    dialogue: &mut Dialogue<'_>,
) -> Result<(), UnixStream> {
    let mut prompt = String::new();
    let _ = stream.read_to_string(&mut prompt).await;
    match dialogue.answer(&prompt, prompt.contains("(yes/no")).await {
        Some(answer) => _ = stream.write_all(format!("{}\n", answer.expose()).as_bytes()).await,
        None if prompt.contains("passphrase") => {}
        None => return Err(stream),
    }
    Ok(())
}
