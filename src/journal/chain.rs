//! The hash chain that joins a record's lines.

/// What the first line names as the line before it.
pub const NO_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// The start of every line, which is all that the chain needs.
pub fn link(seq: u64, previous: &str) -> String {
    format!("{{\"seq\":{seq},\"prev\":\"{previous}\",")
}

/// The last line. It holds nothing that is not determined by the rest, so no edit of it goes
/// unseen.
pub fn seal(seq: u64, previous: &str, signature: Option<&str>) -> String {
    let signature = signature.map_or(String::new(), |signature| {
        format!(",\"signature\":{}", serde_json::Value::from(signature))
    });
    format!("{}\"type\":\"seal\"{signature}}}", link(seq, previous))
}
