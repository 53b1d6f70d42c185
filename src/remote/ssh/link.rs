//! A libssh2 session in non-blocking mode, on tokio.

use std::any::Any;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use ssh_key::encoding::{Decode, Decoder};
use ssh2::{BlockDirections, ErrorCode, Session};
use tokio::io::unix::AsyncFd;

use crate::remote::{Cause, Failure};

pub struct Link {
    pub session: Session,
    pub patience: Duration,
    socket: AsyncFd<Arc<OwnedFd>>,
    /// A proxy process or a bastion's control connection, which must live as long as the socket.
    _keep: Box<dyn Any>,
}

pub fn would_block(error: &ssh2::Error) -> bool {
    error.code() == ErrorCode::Session(libssh2_sys::LIBSSH2_ERROR_EAGAIN)
}

const USERAUTH_BANNER: u8 = 53;

#[allow(unsafe_code)]
unsafe extern "C" {
    /// libssh2's own way to take a packet from its queue, which is why its version is pinned.
    fn ssh2_packet_ask(
        session: *mut libssh2_sys::LIBSSH2_SESSION,
        kind: u8,
        data: *mut *mut u8,
        length: *mut usize,
        match_offset: std::ffi::c_int,
        match_bytes: *const u8,
        match_length: usize,
    ) -> std::ffi::c_int;
}

impl Link {
    /// sshd sends PAM's reason for a refusal as a banner. libssh2 reads one only while it asks for the
    /// methods, and leaves others in its queue.
    #[allow(unsafe_code)]
    pub fn late_banners(&self) -> String {
        let mut words = String::new();
        loop {
            let mut data = std::ptr::null_mut();
            let mut length = 0;
            // SAFETY: the guard from `raw` locks the session. On success libssh2 hands over `length`
            // bytes from the C allocator, which are copied and then freed.
            let packet = unsafe {
                let session = &mut *self.session.raw();
                if ssh2_packet_ask(
                    session,
                    USERAUTH_BANNER,
                    &mut data,
                    &mut length,
                    0,
                    std::ptr::null(),
                    0,
                ) != 0
                {
                    return words;
                }
                let packet = std::slice::from_raw_parts(data, length).to_vec();
                libc::free(data.cast());
                packet
            };
            let fields = Decoder::from_bytes(packet.get(1..).unwrap_or_default());
            words += &fields.and_then(|mut fields| String::decode(&mut fields)).unwrap_or_default();
        }
    }
    #[allow(unsafe_code)]
    pub fn new(socket: OwnedFd, keep: Box<dyn Any>, patience: Duration) -> std::io::Result<Self> {
        rustix::io::ioctl_fionbio(&socket, true)?;
        let socket = Arc::new(socket);
        let mut session = Session::new()?;
        session.set_tcp_stream(socket.clone());
        session.set_blocking(false);
        // SAFETY: the `Arc` owns the descriptor, so it stays open and the same while it is
        // registered.
        let socket = unsafe { AsyncFd::register(socket) }?;
        Ok(Self { session, patience, socket, _keep: keep })
    }

    /// Whether a packet is half sent. The call that sent it must be repeated before any other.
    pub fn is_sending(&self) -> bool {
        matches!(self.session.block_directions(), BlockDirections::Outbound | BlockDirections::Both)
    }

    pub async fn writable(&self) {
        if let Ok(mut ready) = self.socket.writable().await {
            ready.clear_ready();
        }
    }

    /// libssh2 can say "would block" with bytes still in the socket, and no new edge would come for
    /// those.
    pub async fn readable(&self) {
        if rustix::io::ioctl_fionread(self.socket.get_ref()).is_ok_and(|unread| unread > 0) {
            tokio::task::yield_now().await;
        } else if let Ok(mut ready) = self.socket.readable().await {
            ready.clear_ready();
        }
    }

    /// Repeats a call until it has an answer, or the peer is silent for too long. After that, drop
    /// the link.
    pub async fn drive<T>(
        &self,
        mut call: impl FnMut(&Session) -> Result<T, ssh2::Error>,
    ) -> Result<T, Failure> {
        let calling = async {
            loop {
                match call(&self.session) {
                    Err(error) if would_block(&error) && self.is_sending() => self.writable().await,
                    Err(error) if would_block(&error) => self.readable().await,
                    result => return result.map_err(|error| failure(&error)),
                }
                tokio::task::consume_budget().await;
            }
        };
        let silent = |_| Failure::new(Cause::Timeout, "connected, but sshd does not answer");
        tokio::time::timeout(self.patience, calling).await.map_err(silent)?
    }

    /// Freeing a session or a channel on a live socket leaks, or waits for the peer.
    pub fn shut_down(&self) {
        let _ = rustix::net::shutdown(self.socket.get_ref(), rustix::net::Shutdown::Both);
    }
}

pub fn failure(error: &ssh2::Error) -> Failure {
    use libssh2_sys::*;
    let refusals = [
        LIBSSH2_ERROR_AUTHENTICATION_FAILED,
        LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED,
        LIBSSH2_ERROR_FILE,
        LIBSSH2_ERROR_PASSWORD_EXPIRED,
        LIBSSH2_ERROR_METHOD_NONE,
    ];
    let refused = refusals.iter().any(|&code| error.code() == ErrorCode::Session(code));
    Failure::new(if refused { Cause::Auth } else { Cause::Lost }, error.message())
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shut_down();
    }
}
