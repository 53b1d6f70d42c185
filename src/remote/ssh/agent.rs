//! An ssh-agent client that does not block the event loop, and the bridge that lets libssh2 sign
//! through it.
//!
//! libssh2's own agent support blocks on the agent, and its one-call form crashes in non-blocking
//! mode.

use std::ffi::{CString, c_char, c_int, c_uchar, c_void};
use std::path::Path;

use ssh_key::encoding::{self, Decode, Decoder, Encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::link::Link;
use crate::remote::{Cause, Failure};

pub fn wire_string(bytes: &[u8]) -> Vec<u8> {
    bytes.encode_vec().expect("a message is under 4 GiB")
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
    keys_in(&reply).unwrap_or_default()
}

/// A count, and then each key with its comment.
fn keys_in(reply: &[u8]) -> encoding::Result<Vec<Vec<u8>>> {
    let mut fields = Decoder::from_bytes(reply)?;
    let mut keys = Vec::new();
    for _ in 0..u32::decode(&mut fields)? {
        keys.push(Vec::decode(&mut fields)?);
        fields.drain_prefixed()?;
    }
    Ok(keys)
}

/// It follows the session id, the message type, the user, the service, the method and a flag.
fn agreed_algorithm(to_sign: &[u8]) -> encoding::Result<String> {
    let mut fields = Decoder::from_bytes(to_sign)?;
    fields.drain_prefixed()?;
    fields.drain(1)?;
    for _ in 0..3 {
        fields.drain_prefixed()?;
    }
    fields.drain(1)?;
    String::decode(&mut fields)
}

/// The reply is one string, which holds the algorithm and the signature.
fn signature_in(reply: &[u8]) -> encoding::Result<Vec<u8>> {
    Decoder::from_bytes(reply)?.read_prefixed(|fields| {
        fields.drain_prefixed()?;
        Vec::decode(fields)
    })
}

/// The bare signature, as libssh2 wants it.
async fn sign(socket: &Path, key: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    let flags: u32 = match agreed_algorithm(data).ok()? {
        name if name.starts_with("rsa-sha2-512") => 4,
        name if name.starts_with("rsa-sha2-256") => 2,
        _ => 0,
    };
    let reply = call(
        socket,
        &[&[13][..], &wire_string(key), &wire_string(data), &flags.to_be_bytes()].concat(),
        14,
    )
    .await?;
    signature_in(&reply).ok()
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
    // SAFETY: `context` is the `Exchange` that `log_in` lends for this call, the other pointers are
    // libssh2's own for the lengths given, and libssh2 frees the signature with the C allocator.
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
        *signature = copy;
        *signature_length = bytes.len();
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
            // SAFETY: the guard from `raw` locks the session for the call, and every pointer
            // outlives it.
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
