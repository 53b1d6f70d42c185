//! ProxyJump with one login: a single `ssh` holds the bastion, and each host's tunnel is asked for
//! on its control socket.
//!
//! libssh2 opens one channel at a time, so there one dead host behind the bastion would hold up all
//! the others.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use ssh_key::encoding::{Decode, Decoder};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::agent::{receive, wire_string};
use super::openssh::{self, Client, Means};
use super::target::Target;
use crate::base::{re, text};
use crate::inventory::Address;
use crate::remote::pipe::Pipe;
use crate::remote::{Cause, Failure};

// From OpenSSH's PROTOCOL.mux.
const HELLO: [u32; 2] = [1, 4];
const NEW_STDIO_FORWARD: u32 = 0x1000_0008;
const SESSION_OPENED: u32 = 0x8000_0006;

pub struct Master {
    pub client: Client,
    /// None for the operator's own ControlMaster.
    process: Option<Pipe>,
}

impl Master {
    fn is_closed(&self) -> bool {
        match &self.process {
            Some(process) => process.output.is_closed(),
            None => UnixStream::connect(&self.client.control).is_err(),
        }
    }
}

/// The master, or why there is none and when to try again.
type Slot = Option<Result<Rc<Master>, (Failure, Option<Instant>)>>;

#[derive(Default)]
pub struct Bastions(RefCell<HashMap<String, Rc<Mutex<Slot>>>>);

impl Bastions {
    pub fn forgive(&self) {
        self.0
            .borrow()
            .values()
            .filter_map(|slot| slot.try_lock().ok())
            .for_each(|mut slot| drop(slot.take_if(|held| held.is_err())));
    }

    pub async fn master(&self, means: &Means, target: &Target) -> Result<Rc<Master>, Failure> {
        let route = target.expand(target.get("proxyjump").unwrap_or_default());
        let slot = self.0.borrow_mut().entry(route.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        match &*slot {
            Some(Ok(master)) if !master.is_closed() => return Ok(master.clone()),
            Some(Err((failure, until))) if until.is_none_or(|until| Instant::now() < until) => {
                return Err(failure.clone());
            }
            _ => {}
        }
        let started = log_in(means, &route, target).await.map(Rc::new).map_err(|failure| {
            let until = failure.may_pass().then(|| Instant::now() + Duration::from_secs(10));
            (
                Failure::new(
                    Cause::Bastion,
                    format!("the bastion {route} is not reached: {}", failure.summary()),
                ),
                until,
            )
        });
        slot.insert(started).clone().map_err(|(failure, _)| failure)
    }

    /// A socket to the target's sshd, and the control connection that keeps it open.
    pub async fn tunnel(
        &self,
        means: &Means,
        target: &Target,
    ) -> Result<(OwnedFd, tokio::net::UnixStream), Failure> {
        let master = self.master(means, target).await?;
        let broken = |cause: &str| {
            Failure::new(Cause::Bastion, format!("the bastion's connection failed: {cause}"))
        };
        let (socket, mut control) =
            request(&master, target).map_err(|error| broken(&text::io_reason(&error)))?;
        let answer = async { receive(&mut control).await.and(receive(&mut control).await) };
        let late = |_| Failure::new(Cause::Timeout, "the bastion got no answer from the host");
        let answer =
            tokio::time::timeout(target.patience, answer).await.map_err(late)?.unwrap_or_default();
        let (kind, reason) = kind_and_reason(&answer).unwrap_or_default();
        if kind == SESSION_OPENED {
            return Ok((socket, control));
        }
        match reason {
            Some(reason) => Err(Failure {
                cause: Cause::NoRoute,
                ..openssh::classify(&format!("from the bastion: {reason}"))
            }),
            None if master.is_closed() => Err(broken("it closed")),
            None => Err(Failure::new(Cause::NoRoute, "the bastion could not connect to the host")),
        }
    }
}

async fn log_in(means: &Means, route: &str, behind: &Target) -> Result<Master, Failure> {
    let (earlier, last) = route.rsplit_once(',').unwrap_or(("", route));
    let parts =
        re!(r"^(?:ssh://)?(?:(.+)@)?(?:\[(.+)\]|([^:@-][^:@]*))(?::(\d+))?$").captures(last);
    let parts =
        parts.ok_or(Failure::new(Cause::Config, format!("`{last}` is not a ProxyJump host")))?;
    let part = |index| parts.get(index).map(|part| part.as_str());
    let address = Address {
        user: part(1).map(str::to_owned),
        port: part(4).and_then(|port| port.parse().ok()),
        options: Vec::from_iter((!earlier.is_empty()).then(|| format!("ProxyJump={earlier}"))),
        // `ssh` hands its own `-F` on to the jump.
        config: behind.arguments.iter().find_map(|word| word.strip_prefix("-F")).map(Into::into),
        ..Address::default()
    };
    let name = part(2).or(part(3)).unwrap_or_default();
    let mut target = means
        .config
        .resolve(name, &address)
        .await
        .map_err(|cause| Failure::new(Cause::Config, cause))?;
    target.patience = means.options.connect_timeout.unwrap_or(target.patience);
    let client = Client::new(means, &target, &[])?;
    let process = match target.live_master() {
        Some(_) => None,
        None => Some(client.start(&means.vault, &["-N"], None).await?.0),
    };
    Ok(Master { client, process })
}

fn request(master: &Master, target: &Target) -> std::io::Result<(OwnedFd, tokio::net::UnixStream)> {
    let numbers = |numbers: &[u32]| {
        numbers.iter().flat_map(|number| number.to_be_bytes()).collect::<Vec<_>>()
    };
    let forward = [
        numbers(&[NEW_STDIO_FORWARD, 1, 0]),
        wire_string(target.hostname.as_bytes()),
        numbers(&[target.port.into()]),
    ];
    let mut control = UnixStream::connect(&master.client.control)?;
    control.write_all(&[wire_string(&numbers(&HELLO)), wire_string(&forward.concat())].concat())?;
    let (ours, theirs) = UnixStream::pair()?;
    // Once as the tunnel's input and once as its output.
    for _ in 0..2 {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let descriptors = [theirs.as_fd()];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
        rustix::net::sendmsg(&control, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::empty())?;
    }
    control.set_nonblocking(true)?;
    Ok((ours.into(), tokio::net::UnixStream::from_std(control)?))
}

/// An answer holds its kind, the request's id and, for a refusal, the reason.
fn kind_and_reason(answer: &[u8]) -> Option<(u32, Option<String>)> {
    let mut fields = Decoder::from_bytes(answer).ok()?;
    let kind = u32::decode(&mut fields).ok()?;
    fields.drain(4).ok()?;
    Some((kind, String::decode(&mut fields).ok()))
}
