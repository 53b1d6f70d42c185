//! Names in a fleet file that belong to other modules, which must check them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vocabulary {
    /// A key of `[expect.versions]`.
    Version,
    /// The same, where its value is a range.
    Number,
    Recipe,
    Check,
    Platform,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub vocabulary: Vocabulary,
    pub word: String,
    /// `file:line: `, to go before a message.
    pub place: String,
}
