//! An ssh-agent client. libssh2's own blocks on the agent, and its one-call form crashes in
//! non-blocking mode.

use std::path::Path;

use ssh_key::encoding::{self, Decode, Decoder, Encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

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
pub async fn sign(socket: &Path, key: &[u8], data: &[u8]) -> Option<Vec<u8>> {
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
