//! Going on without the terminal.

use std::os::fd::{AsFd, IntoRawFd};

use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

static HAS_HAPPENED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

pub fn has_happened() -> bool {
    HAS_HAPPENED.load(std::sync::atomic::Ordering::Relaxed)
}

/// A file or a pipe is no terminal at all, which is another error.
pub fn is_gone(stream: impl AsFd) -> bool {
    rustix::termios::tcgetattr(stream).is_err_and(|error| error == rustix::io::Errno::IO)
}

/// Output to the lost terminal is dropped from now on, and a read of it waits for ever, where it
/// would have failed over and over.
pub fn let_go() {
    HAS_HAPPENED.store(true, std::sync::atomic::Ordering::Relaxed);
    let is_lost = |stream: &dyn AsFd| is_gone(stream) || rustix::termios::isatty(stream);
    if let Ok((reader, writer)) = std::io::pipe()
        && is_lost(&std::io::stdin())
    {
        let _ = dup2_stdin(reader);
        let _kept_open = writer.into_raw_fd();
    }
    let Ok(nowhere) = std::fs::File::create("/dev/null") else { return };
    if is_lost(&std::io::stdout()) {
        let _ = dup2_stdout(&nowhere);
    }
    if is_lost(&std::io::stderr()) {
        let _ = dup2_stderr(&nowhere);
    }
}
