//! One program for all the targets, as each would take minutes to link. `PARSER` chooses.
#![no_main]

use std::sync::LazyLock;

use sharpdeck::fuzz;

static PARSER: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("PARSER").unwrap_or_default().as_str() {
        "node_set" => fuzz::node_set,
        "inventory" => fuzz::inventory,
        "topology" => fuzz::topology,
        "log" => fuzz::log,
        "record" => fuzz::record,
        other => panic!("there is no parser `{other}`; use tests/fuzz/run"),
    });

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));
