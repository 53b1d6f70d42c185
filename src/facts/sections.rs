//! Reading a script's output.

/// A script's output: `key=value` lines, then sections that each begin with a line `@@ name`.
pub struct Sections<'a> {
    head: &'a str,
    sections: Vec<(&'a str, &'a str)>,
}

/// The first group of the first match.
pub fn capture<'a>(pattern: &regex::Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

/// A number in decimal, or in hexadecimal after `0x`.
pub fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

impl<'a> Sections<'a> {
    pub fn new(output: &'a str) -> Self {
        let (head, rest) = match output.strip_prefix("@@ ") {
            Some(rest) => ("", Some(rest)),
            None => {
                output.split_once("\n@@ ").map_or((output, None), |(head, rest)| (head, Some(rest)))
            }
        };
        let sections = rest
            .into_iter()
            .flat_map(|rest| rest.split("\n@@ "))
            .map(|section| section.split_once('\n').unwrap_or((section, "")));
        Self { head, sections: sections.collect() }
    }

    pub fn values(&self, key: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.head
            .lines()
            .filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
            .map(str::trim)
    }

    /// The first value that is not empty.
    pub fn value(&self, key: &'a str) -> Option<&'a str> {
        self.values(key).find(|value| !value.is_empty())
    }

    pub fn text(&self, key: &'a str) -> Option<String> {
        self.value(key).map(str::to_owned)
    }

    pub fn section(&self, name: &str) -> Option<&'a str> {
        self.sections.iter().find(|section| section.0 == name).map(|section| section.1)
    }

    /// Each with its name.
    pub fn all(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.sections.iter().copied()
    }

    /// Scripts end with `@@ end`, so that empty output is never taken for "nothing found".
    pub fn complete(output: &'a str) -> Result<Self, String> {
        let sections = Self::new(output);
        if let Some(why) = sections.section("broken") {
            return Err(why.trim().into());
        }
        sections
            .section("end")
            .map(|_| sections)
            .ok_or_else(|| "the probe's output was not understood".into())
    }
}
