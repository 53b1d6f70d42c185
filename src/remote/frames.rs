//! Telling one command's output from the next on a held shell.
//!
//! After each command the shell prints `MARK index status` on standard output and `MARK index e` on
//! standard error. The mark is random for each batch, so a missing mark means "lost" and no output
//! can forge one.

use sha2::{Digest, Sha256};

use super::pipe::OUT;
use super::request::Progress;
use super::{Outcome, Reply};
use crate::base::hash;
use crate::base::text::quote;

#[derive(Default)]
struct Part {
    bytes: Vec<u8>,
    /// The hash of what came after the cap, if anything did.
    cut: Option<Sha256>,
}

#[derive(Default)]
struct Stream {
    /// Bytes that may be the start of a mark.
    undecided: Vec<u8>,
    current: Part,
}

#[derive(Default)]
struct Frame {
    stdout: Option<(i32, Part)>,
    stderr: Option<Part>,
}

pub struct Frames {
    mark: String,
    /// A terminal has one stream, so error output is collected on the host and sent after the
    /// command ends.
    merged: bool,
    cap: usize,
    /// Standard output is dropped once it has been shown.
    pub is_streamed: bool,
    streams: [Stream; 2],
    frames: Vec<Frame>,
}

impl Frames {
    pub fn new(count: usize, cap: usize, merged: bool) -> Self {
        let frames = std::iter::repeat_with(Frame::default).take(count).collect();
        Self {
            mark: format!("%{}", hash::nonce()),
            merged,
            cap,
            is_streamed: false,
            streams: Default::default(),
            frames,
        }
    }

    /// Shell text that runs `script` in a subshell, where neither `exit` nor a syntax error can end
    /// the held one.
    pub fn command(&self, index: usize, script: &str, reads_input: bool) -> String {
        let mark = &self.mark;
        let script = quote(script);
        let input = if reads_input { "" } else { " </dev/null" };
        if self.merged {
            let run = format!("{{ e=$( (eval {script}) 2>&1 >&3 3>&-{input}); }} 3>&1");
            format!(
                "{run}; echo {mark} {index} $?; [ -z \"$e\" ] || printf '%s\\n' \"$e\"; echo \
                 {mark} {index} e\n"
            )
        } else {
            format!("(eval {script}){input}; {}", self.end(index))
        }
    }

    /// Shell text that ends a frame with the status of whatever ran last.
    pub fn end(&self, index: usize) -> String {
        let mark = &self.mark;
        format!(
            "echo {mark} {index} $?; echo {mark} {index} e{}\n",
            if self.merged { "" } else { " >&2" }
        )
    }

    pub fn feed(&mut self, stream: usize, bytes: &[u8]) {
        let Stream { undecided, current } = &mut self.streams[stream];
        undecided.extend_from_slice(bytes);
        let mark = self.mark.as_bytes();
        loop {
            let found = memchr::memmem::find(undecided, mark);
            let partial = || {
                (1..mark.len())
                    .rev()
                    .find(|&length| undecided.ends_with(&mark[..length]))
                    .unwrap_or(0)
            };
            let plain = found.unwrap_or_else(|| undecided.len() - partial());
            let room = self.cap.saturating_sub(current.bytes.len());
            let (kept, dropped) = undecided[..plain].split_at(plain.min(room));
            current.bytes.extend_from_slice(kept);
            if !dropped.is_empty() {
                current.cut.get_or_insert_default().update(dropped);
            }
            undecided.drain(..plain);
            let Some(end) = found.and_then(|_| memchr::memchr(b'\n', undecided)) else { return };
            let line = String::from_utf8_lossy(&undecided[mark.len()..end]).into_owned();
            undecided.drain(..=end);
            let mut words = line.split_whitespace();
            let frame =
                words.next().and_then(|index| self.frames.get_mut(index.parse::<usize>().ok()?));
            match (frame, words.next().map(str::parse)) {
                (Some(frame), Some(Ok(status))) => {
                    frame.stdout = Some((status, std::mem::take(current)))
                }
                (Some(frame), _) => frame.stderr = Some(std::mem::take(current)),
                (None, _) => {}
            }
        }
    }

    pub fn is_done(&self, index: usize) -> bool {
        self.frames[index].stdout.is_some() && self.frames[index].stderr.is_some()
    }

    /// Shows the standard output of the command that is running, if it has any.
    pub fn show(&mut self, progress: Progress) {
        let so_far = &mut self.streams[OUT].current.bytes;
        if !so_far.is_empty() {
            progress(so_far);
        }
        if self.is_streamed {
            so_far.clear();
        }
    }

    /// The reply of a frame. One that has not ended gets `otherwise`, with what it had printed.
    pub fn take(&mut self, index: usize, otherwise: &Outcome) -> Reply {
        let Frame { stdout, stderr } = std::mem::take(&mut self.frames[index]);
        let [out, err] = &mut self.streams;
        let (outcome, stdout) = match stdout {
            Some((status, part)) => (Outcome::Exited(status), part),
            None => (otherwise.clone(), std::mem::take(&mut out.current)),
        };
        let stderr = stderr.unwrap_or_else(|| std::mem::take(&mut err.current));
        Reply {
            outcome,
            truncated: stdout.cut.is_some() || stderr.cut.is_some(),
            fingerprint: (stdout.is_lossy() || stderr.is_lossy())
                .then(|| stdout.fingerprint() + &stderr.fingerprint()),
            stdout: stdout.text(),
            stderr: stderr.text(),
        }
    }
}

impl Part {
    /// Whether its text leaves out or replaces some of what was printed.
    fn is_lossy(&self) -> bool {
        self.cut.is_some() || str::from_utf8(&self.bytes).is_err()
    }

    fn fingerprint(&self) -> String {
        let whole = self.cut.clone().unwrap_or_default().chain_update(&self.bytes);
        hash::sha256(whole.finalize())
    }

    /// Cut output ends at white space, so that the cut cannot leave half a secret that no rule
    /// would recognise.
    fn text(mut self) -> String {
        if self.cut.is_some() {
            let tail = self.bytes.len().saturating_sub(4096);
            let space = self.bytes[tail..].iter().rposition(|&byte| byte == b'\n');
            self.bytes.truncate(space.map_or(tail, |space| tail + space + 1));
        }
        String::from_utf8(self.bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_the_same_wherever_a_read_splits_it() {
        for split in 0..55 {
            let mut frames = Frames::new(2, 100, true);
            let bytes =
                format!("a%\nno newline{0} 0 7\nwarning{0} 0 e\nnext", frames.mark).into_bytes();
            frames.feed(OUT, &bytes[..split]);
            frames.feed(OUT, &bytes[split..]);
            let reply = frames.take(0, &Outcome::Lost);
            assert_eq!(
                (reply.exit(), &*reply.stdout, &*reply.stderr),
                (Some(7), "a%\nno newline", "warning")
            );
            assert_eq!(frames.take(1, &Outcome::Lost).outcome, Outcome::Lost);
        }
    }
}
