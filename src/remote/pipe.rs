//! The byte stream that every transport supplies: input one way, output and error output the other.

use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::{mpsc, watch};

pub const OUT: usize = 0;
pub const ERR: usize = 1;

/// Which stream, and some bytes of it.
pub type Chunk = (usize, Vec<u8>);

/// Dropping it closes the far end's input.
pub struct Pipe {
    pub input: mpsc::Sender<Vec<u8>>,
    pub output: mpsc::Receiver<Chunk>,
}

/// The transport's side of a [`Pipe`].
pub struct FarEnd {
    pub input: mpsc::Receiver<Vec<u8>>,
    pub output: mpsc::Sender<Chunk>,
}

/// Both directions are bounded, so a flood on either side waits instead of filling memory.
pub fn pair() -> (Pipe, FarEnd) {
    let (input, far_input) = mpsc::channel(4);
    let (far_output, output) = mpsc::channel(16);
    (Pipe { input, output }, FarEnd { input: far_input, output: far_output })
}

/// Gives a child a session of its own, so that it can neither read our terminal nor get its Ctrl-C,
/// and ends it with us.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) -> &mut Command {
    let prepare = || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM))?;
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(prepare) }.kill_on_drop(true)
}

/// Starts a child that lives until it exits or the sender of `alive` is dropped.
pub fn spawn(command: &mut Command, mut alive: watch::Receiver<()>) -> std::io::Result<Pipe> {
    let mut child = detach(command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (pipe, FarEnd { mut input, output }) = pair();
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(std::io::ErrorKind::BrokenPipe.into());
    };
    tokio::task::spawn_local(async move {
        while let Some(bytes) = input.recv().await {
            if stdin.write_all(&bytes).await.is_err() {
                break;
            }
        }
    });
    tokio::task::spawn_local(async move {
        let reading =
            async { tokio::join!(forward(OUT, stdout, &output), forward(ERR, stderr, &output)) };
        // A grandchild can hold the streams open after the child has gone; that must still read as
        // the end.
        let exited = async {
            let _ = child.wait().await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        };
        let disowned = tokio::select! { _ = reading => false, () = exited => false, _ = alive.changed() => true };
        drop(output);
        if !disowned {
            tokio::select! { _ = child.wait() => {}, _ = alive.changed() => {} }
        }
    });
    Ok(pipe)
}

async fn forward(stream: usize, mut source: impl AsyncRead + Unpin, output: &mpsc::Sender<Chunk>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = source.read(&mut buffer).await {
        if output.send((stream, buffer[..count].to_vec())).await.is_err() {
            return;
        }
    }
}
