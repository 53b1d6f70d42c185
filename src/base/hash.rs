//! SHA-256 and random identifiers, in hexadecimal.

use std::io::Read;
use std::path::Path;

use base16ct::lower::encode_string as hex;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// Twelve digits of the hash: enough to name a thing inside one record.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes)[..6])
}

pub fn sha256_file(path: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    let mut hasher = Sha256::new();
    let mut block = vec![0; 1 << 16];
    loop {
        match file.read(&mut block)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&block[..count]),
        }
    }
}

/// Sixteen digits that no host's output will hold by chance.
pub fn nonce() -> String {
    hex(&fastrand::u64(..).to_le_bytes())
}
