//! Small pieces that every layer uses. Nothing here knows about hosts or fabrics.

pub mod clock;
pub mod hash;
pub mod text;
pub mod toml_file;
pub mod version;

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

/// Gives a fieldless enum one spelling per variant, shared by JSON, TOML and the screen.
macro_rules! worded {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        $vis enum $name { $($(#[$each])* #[serde(rename = $word)] $variant),+ }

        #[allow(dead_code)]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|each| each.word().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| $crate::base::text::not_one_of(text, Self::ALL.iter().map(|each| each.word())))
            }
        }
    };
}
pub(crate) use worded;

/// Groups values by key, keeping the order in which keys first appear.
pub fn group_by<K: Eq + std::hash::Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut groups = std::collections::HashMap::<K, (usize, Vec<V>)>::new();
    for (key, value) in pairs {
        let next = groups.len();
        groups.entry(key).or_insert_with(|| (next, Vec::new())).1.push(value);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (order, _))| *order);
    groups.into_iter().map(|(key, (_, values))| (key, values)).collect()
}

/// The commonest value. Among equally common ones the greatest wins, so the answer does not depend on order.
pub fn majority<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut counts = std::collections::BTreeMap::<T, usize>::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}
