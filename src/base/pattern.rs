//! Regular expressions that are compiled once.

/// A regular expression that is compiled once.
macro_rules! re {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("a literal pattern is valid")
        });
        &*COMPILED
    }};
}
pub(crate) use re;
