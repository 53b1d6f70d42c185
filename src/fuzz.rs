//! What `tests/fuzz` calls: each of our parsers on any bytes, with what must hold of its result.

use std::path::Path;

use crate::base::text;
use crate::facts::fabric::discovery;
use crate::inventory::{Format, Selection, formats};
use crate::state::{State, timeline};
use crate::{explain, inventory, journal, report};

/// A set reads back from its folded form.
pub fn node_set(bytes: &[u8]) {
    let Ok(hosts) = inventory::parse(&text::decode(bytes)) else { return };
    assert_eq!(inventory::parse(hosts.folded()).as_ref(), Ok(&hosts));
}

/// The first byte states a format, or leaves it to be detected.
pub fn inventory(bytes: &[u8]) {
    let Some((choice, file)) = bytes.split_first() else { return };
    let format = Format::ALL.get(usize::from(*choice)).copied();
    let Ok(listed) = formats::read(Path::new("hosts"), file, format) else { return };
    let Ok(fleet) = Selection::default().apply(listed) else { return };
    assert!(!fleet.hosts.is_empty());
}

pub fn topology(bytes: &[u8]) {
    let Ok(topology) = discovery::read(&text::decode(bytes)) else { return };
    topology.counts();
    topology.without_common_top();
    assert!(topology.roots().len() <= topology.nodes.len());
    assert!(topology.strays().count() <= topology.cables().count() * 2);
}

/// Text of any kind gets at least one finding, or is unknown.
pub fn log(bytes: &[u8]) {
    let explanation = explain::text(&text::decode(bytes));
    assert!(!explanation.findings.is_empty() || explanation.status != crate::model::Status::Pass);
}

/// Whatever can be read can also be shown and exported.
pub fn record(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    std::fs::write(&file, bytes).expect("a scratch file");
    let Ok(verification) = journal::verify(file.path(), None) else { return };
    let Ok(mut reader) = journal::Reader::open(file.path()) else { return };
    let mut state = State::default();
    while let Ok(Some((at, event))) = reader.next() {
        timeline::entries(&state, at, &event);
        timeline::routine(&state, at, &event);
        state.apply(at, event);
    }
    report::csv::checks(&state, None);
    report::html::handover(&state, Some(&verification), &[]);
    report::diff::between(&State::default(), &state);
}

#[test]
fn inputs_that_once_crashed_no_longer_do() {
    let targets = [
        ("node_set", node_set as fn(&[u8])),
        ("inventory", inventory),
        ("topology", topology),
        ("log", log),
        ("record", record),
    ];
    for (name, target) in targets {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs").join(name);
        for input in folder.read_dir().unwrap() {
            target(&std::fs::read(input.unwrap().path()).unwrap());
        }
    }
}
