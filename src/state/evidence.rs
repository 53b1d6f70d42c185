//! A command and its raw output, packed. Hosts print nearly the same, so each output is compressed
//! against the first that was seen of its fact.

use std::sync::Arc;

use crate::events::Output;

/// LZ4 looks no further back than this.
const LARGEST_SAMPLE: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub script: Arc<str>,
    pub root: bool,
    pub at: u64,
    /// With its standard output taken out.
    rest: Output,
    sample: Arc<str>,
    packed: Box<[u8]>,
}

pub fn sample_of(stdout: &str) -> Arc<str> {
    stdout[..stdout.floor_char_boundary(LARGEST_SAMPLE)].into()
}

impl Evidence {
    pub fn new(script: Arc<str>, root: bool, at: u64, output: Output, sample: Arc<str>) -> Self {
        let packed = lz4_flex::block::compress_prepend_size_with_dict(
            output.stdout.as_bytes(),
            sample.as_bytes(),
        );
        let rest = Output { stdout: String::new(), ..output };
        Self { script, root, at, rest, sample, packed: packed[..].into() }
    }

    pub fn stdout(&self) -> String {
        let sample = self.sample.as_bytes();
        let bytes = lz4_flex::block::decompress_size_prepended_with_dict(&self.packed, sample);
        String::from_utf8(bytes.expect("it was packed here")).expect("it was text")
    }

    pub fn output(&self) -> Output {
        Output { stdout: self.stdout(), ..self.rest.clone() }
    }

    /// How the command ended.
    pub fn verdict(&self) -> String {
        self.rest.verdict()
    }
}
