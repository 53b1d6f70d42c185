//! An ssh-agent client that does not block the event loop, and the bridge that lets libssh2 sign through it.
//!
//! libssh2's own agent support blocks on the agent, and its one-call form crashes in non-blocking mode.

use std::ffi::{CString, c_char, c_int, c_uchar, c_void};
use std::path::Path;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::link::Link;
use crate::remote::{Cause, Failure};

/// Reads SSH's wire format.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let (head, tail) = self.0.split_at_checked(count)?;
        self.0 = tail;
        Some(head)
    }

    pub fn number(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.bytes(4)?.try_into().ok()?))
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.bytes(length as usize)
    }
}

pub fn wire_string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Reads one length-prefixed message.
pub async fn receive(stream: &mut tokio::net::UnixStream) -> Option<Vec<u8>> {
    let mut message =
        vec![0; stream.read_u32().await.ok().filter(|&length| length < 1 << 20)? as usize];
    stream.read_exact(&mut message).await.ok().map(|_| message)
}

async fn call(socket: &Path, request: &[u8], answer: u8) -> Option<Vec<u8>> {
    let calling = async {
        let mut stream = tokio::net::UnixStream::connect(socket).await.ok()?;
        stream.write_all(&wire_string(request)).await.ok()?;
        receive(&mut stream).await?.strip_prefix(&[answer]).map(<[u8]>::to_vec)
    };
    // The agent may be waiting for the operator to confirm.
    tokio::time::timeout(std::time::Duration::from_secs(60), calling).await.ok()?
}

pub async fn identities(socket: &Path) -> Vec<Vec<u8>> {
    let reply = call(socket, &[11], 12).await.unwrap_or_default();
    let mut reader = Reader(&reply);
    (0..reader.number().unwrap_or(0))
        .map_while(|_| reader.string().zip(reader.string()).map(|(key, _)| key.to_vec()))
        .collect()
}

/// The bare signature, as libssh2 wants it.
async fn sign(socket: &Path, key: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    // Session id, message type, user, service, method, a flag, and then the algorithm that was agreed.
    let mut fields = Reader(data);
    fields
        .string()
        .and(fields.bytes(1))
        .and(fields.string())
        .and(fields.string())
        .and(fields.string())
        .and(fields.bytes(1))?;
    let algorithm = fields.string()?;
    let flags: u32 = if algorithm.starts_with(b"rsa-sha2-512") {
        4
    } else {
        2 * u32::from(algorithm.starts_with(b"rsa-sha2-256"))
    };
    let reply = call(
        socket,
        &[&[13][..], &wire_string(key), &wire_string(data), &flags.to_be_bytes()].concat(),
        14,
    )
    .await?;
    let mut signature = Reader(Reader(&reply).string()?);
    signature.string().and(signature.string()).map(<[u8]>::to_vec)
}

#[derive(Default)]
struct Exchange {
    to_sign: Option<Vec<u8>>,
    /// Set once the agent has answered; None inside if it declined.
    signature: Option<Option<Vec<u8>>>,
}

type SignCallback = unsafe extern "C" fn(
    *mut c_void,
    *mut *mut c_uchar,
    *mut usize,
    *const c_uchar,
    usize,
    *mut *mut c_void,
) -> c_int;

#[allow(unsafe_code)]
unsafe extern "C" {
    fn libssh2_userauth_publickey(
        session: *mut libssh2_sys::LIBSSH2_SESSION,
        user: *const c_char,
        key: *const c_uchar,
        key_length: usize,
        sign: SignCallback,
        context: *mut *mut c_void,
    ) -> c_int;
}

/// The first call notes what to sign and says "would block"; the second hands over the signature.
#[allow(unsafe_code)]
unsafe extern "C" fn sign_callback(
    _session: *mut c_void,
    signature: *mut *mut c_uchar,
    signature_length: *mut usize,
    data: *const c_uchar,
    data_length: usize,
    context: *mut *mut c_void,
) -> c_int {
    // SAFETY: `context` is the `Exchange` that `log_in` lends for this call, the other pointers are libssh2's own
    // for the lengths given, and libssh2 frees the signature with the C allocator.
    unsafe {
        let exchange = &mut *(*context).cast::<Exchange>();
        let Some(answer) = exchange.signature.take() else {
            exchange.to_sign = Some(std::slice::from_raw_parts(data, data_length).to_vec());
            return libssh2_sys::LIBSSH2_ERROR_EAGAIN;
        };
        let Some(bytes) = answer else { return -1 };
        let copy = libc::malloc(bytes.len()).cast::<c_uchar>();
        if copy.is_null() {
            return -1;
        }
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        (*signature, *signature_length) = (copy, bytes.len());
        0
    }
}

#[allow(unsafe_code)]
pub async fn log_in(link: &Link, socket: &Path, user: &str, key: &[u8]) -> Result<(), Failure> {
    let user =
        CString::new(user).map_err(|_| Failure::new(Cause::Config, "the user name holds a NUL"))?;
    let mut exchange = Exchange::default();
    loop {
        let call = |session: &ssh2::Session| {
            let mut context = std::ptr::from_mut(&mut exchange).cast::<c_void>();
            // SAFETY: the guard from `raw` locks the session for the call, and every pointer outlives it.
            let code = unsafe {
                libssh2_userauth_publickey(
                    &mut *session.raw(),
                    user.as_ptr(),
                    key.as_ptr(),
                    key.len(),
                    sign_callback,
                    &mut context,
                )
            };
            match (code, exchange.to_sign.take()) {
                (0, _) => Ok(None),
                (_, Some(data)) => Ok(Some(data)),
                _ => Err(ssh2::Error::from_session_error(session, code)),
            }
        };
        let Some(data) = link.drive(call).await? else { return Ok(()) };
        exchange.signature = Some(sign(socket, key, &data).await);
    }
}
