//! One held `sh` over a [`Pipe`].

use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::frames::Frames;
use super::pipe::Pipe;
use super::{Cause, Failure, Outcome, Reply, Request, Watch};
use crate::base::{hash, text};

/// The remote command of a shell channel. Any login shell, tcsh included, understands it.
pub const START: &str = "exec sh";
/// On a terminal the pipes keep `sh` from turning interactive, and raw mode keeps the bytes as they
/// are.
pub const START_ON_TERMINAL: &str =
    "exec sh -c 'stty raw -echo; echo TERMINAL-IS-RAW; cat | sh 2>&1 | cat'";

pub struct Shell {
    pipe: Pipe,
    pub on_terminal: bool,
    /// The process group that holds the shell and all it runs.
    pub group: u32,
}

/// Why waiting ended early.
pub type Stopped = Outcome;

impl Shell {
    /// Waits for the shell, and discards whatever the login scripts print.
    pub async fn start(pipe: Pipe, on_terminal: bool, patience: Duration) -> Result<Self, Failure> {
        let mut shell = Self { pipe, on_terminal, group: 0 };
        let mut frames = Frames::new(2, 4096, on_terminal);
        let greeting = async {
            if on_terminal {
                shell.expect(&["TERMINAL-IS-RAW"], patience).await?;
            }
            let leader = if on_terminal { "$PPID" } else { "$$" };
            shell.send(format!("{}echo {leader}; {}", frames.end(0), frames.end(1))).await?;
            shell.collect(&mut frames, &[(1, patience)], &mut Watch::default()).await
        };
        match greeting.await {
            Ok(()) => {
                shell.group = frames.take(1, &Outcome::Lost).stdout.trim().parse().unwrap_or(0);
                Ok(shell)
            }
            Err(Outcome::Timeout) => {
                Err(Failure::new(Cause::Timeout, "logged in, but the login scripts hang"))
            }
            Err(_) => Err(Failure::new(
                Cause::Shell,
                text::last_line(&frames.take(0, &Outcome::Lost).merged()),
            )),
        }
    }

    /// Whether the shell is alive and has printed nothing since its last command ended.
    pub fn is_quiet(&self) -> bool {
        !self.pipe.output.is_closed() && self.pipe.output.is_empty()
    }

    pub async fn send(&mut self, bytes: impl Into<Vec<u8>>) -> Result<(), Stopped> {
        match timeout(Duration::from_secs(60), self.pipe.input.send(bytes.into())).await {
            Ok(sent) => sent.map_err(|_| Outcome::Lost),
            Err(_) => Err(Outcome::Timeout),
        }
    }

    /// Reads until one of `needles` appears on either stream. Returns which, and the text before
    /// it.
    pub async fn expect(
        &mut self,
        needles: &[&str],
        patience: Duration,
    ) -> Result<(usize, String), Stopped> {
        let mut seen = String::new();
        let deadline = Instant::now() + patience;
        while seen.len() < super::OUTPUT_CAP {
            let chunk = timeout_at(deadline, self.pipe.output.recv())
                .await
                .map_err(|_| Outcome::Timeout)?;
            seen.push_str(&String::from_utf8_lossy(&chunk.ok_or(Outcome::Lost)?.1));
            if let Some((which, at)) = needles
                .iter()
                .enumerate()
                .find_map(|(which, needle)| Some((which, seen.find(needle)?)))
            {
                seen.truncate(at);
                return Ok((which, seen));
            }
        }
        Err(Outcome::Lost)
    }

    /// Reads until the last frame of `order` ends. Each frame's time starts when the one before it
    /// ends.
    pub async fn collect(
        &mut self,
        frames: &mut Frames,
        order: &[(usize, Duration)],
        watch: &mut Watch<'_>,
    ) -> Result<(), Stopped> {
        let Some(&(last, _)) = order.last() else { return Ok(()) };
        for &(index, patience) in order {
            let deadline = Instant::now() + patience;
            while !frames.is_done(index) && !frames.is_done(last) {
                let killed =
                    async { watch.kill.as_mut()?.wait_for(|&kill| kill).await.ok().map(drop) };
                let (stream, bytes) = tokio::select! {
                    biased;
                    Some(()) = killed => return Err(Outcome::Cancelled),
                    chunk = timeout_at(deadline, self.pipe.output.recv()) => chunk.map_err(|_| Outcome::Timeout)?.ok_or(Outcome::Lost)?,
                };
                frames.feed(stream, &bytes);
                if Instant::now() > deadline && !frames.is_done(index) {
                    return Err(Outcome::Timeout);
                }
                if let Some(progress) = watch.progress {
                    frames.show(progress);
                }
            }
        }
        Ok(())
    }

    /// Runs one script as the login user.
    pub async fn ask(&mut self, script: &str, patience: Duration) -> Reply {
        let mut frames = Frames::new(1, 1 << 16, self.on_terminal);
        let ended = async {
            self.send(frames.command(0, script, false)).await?;
            self.collect(&mut frames, &[(0, patience)], &mut Watch::default()).await
        };
        let stopped = ended.await.err();
        frames.take(0, &stopped.unwrap_or(Outcome::Lost))
    }

    /// Runs a script that reads `file` on its standard input. It must read exactly that many bytes.
    pub async fn upload(&mut self, request: &Request, file: &Path) -> Reply {
        let mut frames = Frames::new(1, request.cap, self.on_terminal);
        let ended = async {
            let unreadable = |error| {
                Outcome::NotRun(format!(
                    "cannot read {}: {}",
                    file.display(),
                    text::io_reason(&error)
                ))
            };
            let mut source = tokio::fs::File::open(file).await.map_err(unreadable)?;
            // Until the script has started, the shell would take the file for commands.
            let ready = hash::nonce();
            self.send(frames.command(0, &format!("printf {ready}; {}", request.script), true))
                .await?;
            self.expect(&[&ready], Duration::from_secs(30)).await?;
            let mut block = vec![0; 1 << 17];
            while let count @ 1.. = source.read(&mut block).await.map_err(unreadable)? {
                self.send(&block[..count]).await?;
            }
            self.collect(&mut frames, &[(0, request.deadline)], &mut Watch::default()).await
        };
        let stopped = ended.await.err();
        frames.take(0, &stopped.unwrap_or(Outcome::Lost))
    }
}

/// Reads a channel that has no shell to its end. A switch's exit status means nothing, so callers
/// judge the text.
pub async fn drain(mut pipe: Pipe, request: &Request) -> Reply {
    let mut frames = Frames::new(1, request.cap, false);
    let reading = async {
        while let Some((stream, bytes)) = pipe.output.recv().await {
            frames.feed(stream, &bytes);
        }
    };
    let outcome =
        timeout(request.deadline, reading).await.map_or(Outcome::Timeout, |()| Outcome::Exited(0));
    frames.take(0, &outcome)
}
