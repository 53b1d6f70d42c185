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
    rest: Arc<Output>,
    sample: Arc<str>,
    packed: Box<[u8]>,
}

/// The first output of a fact, as far as later ones can share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    stdout: Arc<str>,
    rest: Arc<Output>,
}

impl Sample {
    pub fn of(output: &Output) -> Self {
        let stdout = output.stdout[..output.stdout.floor_char_boundary(LARGEST_SAMPLE)].into();
        Self { stdout, rest: Arc::new(Output { stdout: String::new(), ..output.clone() }) }
    }
}

impl Evidence {
    pub fn new(script: Arc<str>, root: bool, at: u64, output: Output, sample: Sample) -> Self {
        let packed = lz4_flex::block::compress_prepend_size_with_dict(
            output.stdout.as_bytes(),
            sample.stdout.as_bytes(),
        );
        let rest = Output { stdout: String::new(), ..output };
        let rest = if rest == *sample.rest { sample.rest } else { Arc::new(rest) };
        Self { script, root, at, rest, sample: sample.stdout, packed: packed[..].into() }
    }

    pub fn stdout(&self) -> String {
        let sample = self.sample.as_bytes();
        let bytes = lz4_flex::block::decompress_size_prepended_with_dict(&self.packed, sample);
        String::from_utf8(bytes.expect("it was packed here")).expect("it was text")
    }

    pub fn output(&self) -> Output {
        Output { stdout: self.stdout(), ..Output::clone(&self.rest) }
    }

    /// How the command ended.
    pub fn verdict(&self) -> String {
        self.rest.verdict()
    }
}
