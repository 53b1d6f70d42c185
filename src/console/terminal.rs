//! Owning the terminal, and giving it back after a quit, a signal, a suspension or a panic.

use std::io::{BufWriter, Stdout, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use base64::Engine;
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event,
};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP};

use super::depth::Depth;
use crate::base::hang_up;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

pub struct Terminal {
    /// Keys are read on a thread, and only when asked for: crossterm never returns from a terminal
    /// that closes under it.
    asks: mpsc::Sender<Duration>,
    answers: mpsc::Receiver<std::io::Result<Option<Event>>>,
    is_reading: bool,
    out: BufWriter<Stdout>,
    last: Buffer,
    depth: Depth,
    pub has_mouse: bool,
    pub is_ended: Arc<AtomicBool>,
    is_hung_up: Arc<AtomicBool>,
    pub is_stopped: Arc<AtomicBool>,
}

impl Terminal {
    pub fn take(depth: Depth, has_mouse: bool) -> std::io::Result<Self> {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            earlier(panic);
        }));
        let (asks, asked) = mpsc::channel();
        let (answer, answers) = mpsc::channel();
        let read = |patience| event::poll(patience)?.then(event::read).transpose();
        std::thread::spawn(move || {
            asked.iter().try_for_each(|patience| answer.send(read(patience)))
        });
        let mut terminal = Self {
            asks,
            answers,
            is_reading: false,
            out: BufWriter::with_capacity(1 << 16, stdout()),
            last: Buffer::default(),
            depth,
            has_mouse,
            is_ended: Arc::default(),
            is_hung_up: Arc::default(),
            is_stopped: Arc::default(),
        };
        signal_hook::flag::register(SIGHUP, terminal.is_hung_up.clone())?;
        for signal in [SIGTERM, SIGHUP, SIGINT, SIGQUIT] {
            signal_hook::flag::register(signal, terminal.is_ended.clone())?;
        }
        signal_hook::flag::register(SIGTSTP, terminal.is_stopped.clone())?;
        terminal.enter().map(|()| terminal)
    }

    fn enter(&mut self) -> std::io::Result<()> {
        IS_TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        self.last = Buffer::default();
        execute!(self.out, EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)?;
        self.capture_mouse()
    }

    pub fn capture_mouse(&mut self) -> std::io::Result<()> {
        if self.has_mouse {
            execute!(self.out, EnableMouseCapture)
        } else {
            execute!(self.out, DisableMouseCapture)
        }
    }

    pub fn is_hung_up(&self) -> bool {
        self.is_hung_up.load(Ordering::SeqCst) || hang_up::is_gone(stdout())
    }

    pub fn area(&self) -> Rect {
        let (width, height) = terminal::size().ok().filter(|size| size.0 > 0).unwrap_or((80, 24));
        Rect::new(0, 0, width.min(1000), height.min(500))
    }

    /// Sends only the cells that differ from the last frame, and nothing if none does.
    pub fn show(&mut self, frame: Buffer) -> std::io::Result<()> {
        if !IS_TAKEN.load(Ordering::SeqCst) {
            return Err(std::io::Error::other("the terminal was given back"));
        } else if self.last.area != frame.area {
            self.last = Buffer::empty(frame.area);
            crossterm::queue!(self.out, Clear(ClearType::All))?;
        }
        let changes = self.last.diff(&frame);
        let mut bytes = Vec::new();
        if !changes.is_empty() {
            CrosstermBackend::new(&mut bytes).draw(changes.into_iter())?;
            self.out.write_all(
                if self.depth == Depth::Sixteen { sixteen(&bytes) } else { bytes }.as_slice(),
            )?;
        }
        self.last = frame;
        self.out.flush()
    }

    /// The next event, waiting at most about `patience`.
    pub fn next(&mut self, patience: Duration) -> std::io::Result<Option<Event>> {
        if !self.is_reading {
            let _ = self.asks.send(patience);
        }
        let answer = self.answers.recv_timeout(patience + Duration::from_millis(50));
        self.is_reading = answer.is_err();
        if self.is_reading && rustix::termios::tcgetattr(stdout()).is_err() {
            self.is_ended.store(true, Ordering::SeqCst);
        }
        answer.unwrap_or(Ok(None))
    }

    /// Lends the terminal to something else. What the keyboard signals meanwhile is meant for that.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> std::io::Result<T> {
        restore();
        let result = work();
        self.is_stopped.store(false, Ordering::SeqCst);
        self.enter().map(|()| result)
    }

    pub fn suspend(&mut self) -> std::io::Result<()> {
        self.lend(|| signal_hook::low_level::raise(SIGSTOP))?
    }

    /// OSC 52 reaches the operator's own terminal through SSH. tmux by default ignores it from a
    /// program, so it is told too.
    pub fn copy(&mut self, text: &str) -> std::io::Result<()> {
        if std::env::var_os("TMUX").is_some() {
            let tmux = std::process::Command::new("tmux")
                .args(["load-buffer", "-w", "-"])
                .stdin(std::process::Stdio::piped())
                .stderr(std::process::Stdio::null())
                .spawn();
            let _ = tmux.map(|mut tmux| {
                (tmux.stdin.take().map(|mut input| input.write_all(text.as_bytes())), tmux.wait())
            });
        }
        write!(self.out, "\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text))
            .and_then(|()| self.out.flush())
    }

    pub fn ring(&mut self) -> std::io::Result<()> {
        self.out.write_all(b"\x07").and_then(|()| self.out.flush())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// crossterm writes even the first 16 colours in the 256-colour form, which a 16-colour terminal
/// does not know.
fn sixteen(bytes: &[u8]) -> Vec<u8> {
    let old = |found: &regex::Captures| {
        let index = found[2].parse::<u8>().unwrap_or(0) % 16;
        let base = if &found[1] == "3" { 30 } else { 40 };
        (base + index % 8 + if index > 7 { 60 } else { 0 }).to_string()
    };
    let sequence = |found: &regex::Captures| {
        crate::base::re!(r"([34])8;5;(\d+)").replace_all(&found[0], old).into_owned()
    };
    crate::base::re!(r"\x1b\[[\d;]*m")
        .replace_all(&String::from_utf8_lossy(bytes), sequence)
        .into_owned()
        .into_bytes()
}
