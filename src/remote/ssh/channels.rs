//! The one task that owns a session and all its channels. libssh2's state machines cannot be shared
//! between tasks.

use std::cell::RefCell;
use std::io::{ErrorKind, Read, Write};
use std::task::Poll;
use std::time::Duration;

use ssh2::Channel;
use tokio::sync::{mpsc, oneshot};

use super::link::{self, Link};
use crate::remote::pipe::{self, ERR, FarEnd, OUT, Pipe};
use crate::remote::{Cause, Failure};

/// How long to sleep when the wake-up may have been read by another channel's call.
const RECHECK: Duration = Duration::from_millis(10);

thread_local! {
    /// Shared by all hosts: it is never held across an await.
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 1 << 15]);
}

struct Order {
    command: String,
    terminal: bool,
    reply: oneshot::Sender<Result<Pipe, Failure>>,
}

/// Dropping it ends the connection.
pub struct Channels {
    orders: mpsc::UnboundedSender<Order>,
    patience: Duration,
}

impl Channels {
    pub fn serve(link: Link) -> Self {
        let (orders, inbox) = mpsc::unbounded_channel();
        let patience = link.patience;
        tokio::task::spawn_local(async move {
            let mut owner = Owner { link, opening: None, open: Vec::new() };
            let _ = owner.serve(inbox).await;
            owner.link.shut_down();
        });
        Self { orders, patience }
    }

    pub fn is_alive(&self) -> bool {
        !self.orders.is_closed()
    }

    pub async fn open(&self, command: &str, terminal: bool) -> Result<Pipe, Failure> {
        let (reply, opened) = oneshot::channel();
        let _ = self.orders.send(Order { command: command.to_owned(), terminal, reply });
        match tokio::time::timeout(self.patience, opened).await {
            Ok(opened) => opened.unwrap_or(Err(Failure::new(Cause::Lost, "the connection closed"))),
            Err(_) => Err(Failure::new(Cause::Timeout, "sshd no longer answers")),
        }
    }
}

struct Open {
    channel: Channel,
    /// None once either side has finished; the channel is then being closed.
    far: Option<FarEnd>,
    unsent: Vec<u8>,
    sent: usize,
}

struct Owner {
    link: Link,
    /// Only one channel can be opening at a time.
    opening: Option<(Order, Option<Channel>)>,
    open: Vec<Open>,
}

/// Calls until the answer no longer depends on our own sending. None means "wait for the peer".
async fn step<T, E: Into<std::io::Error>>(
    link: &Link,
    mut call: impl FnMut() -> Result<T, E>,
) -> std::io::Result<Option<T>> {
    loop {
        match call().map_err(Into::into) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            Err(_) if link.is_sending() => {
                tokio::time::timeout(4 * link.patience, link.writable()).await?
            }
            result => return Ok(result.ok()),
        }
    }
}

impl Owner {
    async fn serve(&mut self, mut inbox: mpsc::UnboundedReceiver<Order>) -> std::io::Result<()> {
        loop {
            let mut busy = self.advance_opening().await;
            let mut index = 0;
            while let Some(open) = self.open.get_mut(index) {
                if open.far.is_some() {
                    busy |= open.pump(&self.link).await?;
                }
                if open.far.is_none()
                    && !matches!(step(&self.link, || open.channel.close()).await, Ok(None))
                {
                    self.open.swap_remove(index);
                } else {
                    index += 1;
                }
            }
            if busy || self.open.iter().any(Open::has_news) {
                tokio::task::yield_now().await;
                continue;
            }
            let Self { link, opening, open } = self;
            let clogged = open.iter().any(Open::is_clogged);
            let listening = !clogged && (opening.is_some() || !open.is_empty());
            let unsure = clogged
                || open.iter().any(|open| !open.unsent.is_empty())
                || (opening.is_some() && !open.is_empty());
            tokio::select! {
                biased;
                order = inbox.recv(), if opening.is_none() || inbox.is_closed() => match order {
                    Some(order) => *opening = Some((order, None)),
                    None => return Ok(()),
                },
                () = std::future::poll_fn(|context| {
                    if open.iter_mut().any(|open| open.poll_input(context)) { Poll::Ready(()) } else { Poll::Pending }
                }) => {}
                () = link.readable(), if listening => {}
                () = tokio::time::sleep(if unsure { RECHECK } else { Duration::from_secs(1) }), if unsure || opening.is_some() => {}
            }
        }
    }

    /// Returns whether anything happened.
    async fn advance_opening(&mut self) -> bool {
        let Some((order, channel)) = &mut self.opening else { return false };
        let link = &self.link;
        let stepped = match channel {
            None => step(link, || link.session.channel_session())
                .await
                .map(|opened| opened.map(|opened| channel.replace(opened).is_some())),
            Some(channel) if order.terminal => {
                let granted = step(link, || channel.request_pty("dumb", None, None)).await;
                granted.map(|granted| granted.map(|()| !std::mem::take(&mut order.terminal)))
            }
            Some(channel) => step(link, || channel.exec(&order.command))
                .await
                .map(|started| started.map(|()| true)),
        };
        let result = match stepped {
            Ok(None) => return false,
            Ok(Some(false)) => return true,
            Ok(Some(true)) => Ok(pipe::pair()),
            Err(error) => Err(ssh2::Error::last_session_error(&link.session)
                .map_or(Failure::new(Cause::Lost, error.to_string()), |error| {
                    link::failure(&error)
                })),
        };
        if let Some((order, channel)) = self.opening.take() {
            let (pipe, far) = match result {
                Ok((pipe, far)) => (Ok(pipe), Some(far)),
                Err(failure) => (Err(failure), None),
            };
            self.open.extend(channel.map(|channel| Open {
                channel,
                far,
                unsent: Vec::new(),
                sent: 0,
            }));
            let _ = order.reply.send(pipe);
        }
        true
    }
}

impl Open {
    fn is_clogged(&self) -> bool {
        self.far.as_ref().is_some_and(|far| far.output.capacity() == 0 && !far.output.is_closed())
    }

    /// Whether another channel's call has queued something for this one.
    fn has_news(&self) -> bool {
        self.far.is_some()
            && !self.is_clogged()
            && (self.channel.read_window().available > 0 || self.channel.eof())
    }

    fn poll_input(&mut self, context: &mut std::task::Context) -> bool {
        let Some(far) = self.far.as_mut().filter(|_| self.unsent.is_empty()) else { return false };
        match far.input.poll_recv(context) {
            Poll::Ready(Some(bytes)) => self.unsent = bytes,
            Poll::Ready(None) => self.far = None,
            Poll::Pending => return false,
        }
        true
    }

    /// Moves bytes both ways. Returns whether there may be more to move.
    async fn pump(&mut self, link: &Link) -> std::io::Result<bool> {
        let mut busy = false;
        if !self.unsent.is_empty() {
            match step(link, || self.channel.write(&self.unsent[self.sent..])).await {
                Ok(count) => self.sent += count.inspect(|&count| busy = count > 0).unwrap_or(0),
                // The far end has closed; what it printed can still be read.
                Err(_) => self.sent = self.unsent.len(),
            }
            if self.sent == self.unsent.len() {
                self.unsent = Vec::new();
                self.sent = 0;
                busy = false;
            }
        }
        // Both streams are always drained: they share one window.
        for stream in [OUT, ERR] {
            let Some(permit) = self.far.as_ref().and_then(|far| far.output.try_reserve().ok())
            else {
                break;
            };
            let read = || {
                BUFFER.with_borrow_mut(|buffer| {
                    self.channel
                        .stream(stream as i32)
                        .read(buffer)
                        .map(|count| buffer[..count].to_vec())
                })
            };
            if let Some(bytes) = step(link, read).await?.filter(|bytes| !bytes.is_empty()) {
                permit.send((stream, bytes));
            }
        }
        self.far.take_if(|far| far.output.is_closed() || self.channel.eof());
        Ok(busy)
    }
}
