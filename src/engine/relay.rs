//! Carrying what was built on one host to the others, through our own connections.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use base64::Engine as _;
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use super::Engine;
use crate::base::{hash, text};
use crate::plans::Work;
use crate::plans::ops::Op;
use crate::remote::Request;

const FETCH: &str = "change.fetch";
const MOST_BYTES: usize = 256 << 20;

/// By the host that it came from. Each is fetched once for a rollout.
#[derive(Default)]
pub struct Copies(Mutex<HashMap<Arc<str>, (NamedTempFile, Op)>>);

async fn fetch(
    engine: &Engine,
    from: &str,
    folder: &str,
    name: &str,
) -> Result<(NamedTempFile, Op), String> {
    let script = format!(
        "cd {} && [ -e .sharpdeck ] && tar --exclude=.sharpdeck -cz . | base64 -w 0",
        text::quote(folder)
    );
    let reply = engine
        .gate
        .ask(from, &Request { cap: MOST_BYTES, ..Request::read(FETCH, script).within(300) })
        .await;
    let decoded = base64::engine::general_purpose::STANDARD.decode(reply.success()?.trim());
    let bytes = decoded.map_err(|error| error.to_string())?;
    let mut file = NamedTempFile::new().map_err(|error| text::io_reason(&error))?;
    file.write_all(&bytes).map_err(|error| text::io_reason(&error))?;
    let upload = Op::Upload {
        local: file.path().into(),
        name: name.into(),
        size: bytes.len() as u64,
        sha256: hash::sha256(&bytes),
    };
    Ok((file, upload))
}

impl Copies {
    /// The same work, with an upload in the place of each copy.
    pub async fn resolve(&self, engine: &Engine, work: &Work) -> Result<Work, String> {
        let mut work = work.clone();
        for op in &mut work.ops {
            let Op::Copy { from, folder, name } = op else { continue };
            let mut fetched = self.0.lock().await;
            if !fetched.contains_key(from) {
                let copy = fetch(engine, from, folder, name).await;
                fetched.insert(
                    from.clone(),
                    copy.map_err(|why| {
                        format!("{folder} could not be fetched from {from}: {why}")
                    })?,
                );
            }
            *op = fetched[from].1.clone();
        }
        Ok(work)
    }
}
