//! Text from people and hosts: decoding it, and keeping it inert in a shell, on a terminal and in a
//! message.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use super::re;

/// The largest inventory, settings, keymap or theme file that is read.
const FILE_LIMIT: u64 = 32 << 20;

/// One shell word that stands for exactly `text`. NUL cannot be passed to a program and is dropped.
pub fn quote(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).expect("only NUL is refused").into_owned()
}

/// Removes colour codes and other escape sequences.
pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    re!(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~]|[0-~])")
        .replace_all(text, "")
}

/// A control character other than a newline, or a direction override.
pub fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that a terminal can only print: no escapes, control characters or direction overrides.
/// Newlines stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_harmful) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    for c in strip_escapes(text).replace("\r\n", "\n").chars() {
        match c {
            '\t' => clean.push_str("    "),
            c if is_harmful(c) => clean.push('\u{fffd}'),
            c => clean.push(c),
        }
    }
    Cow::Owned(clean)
}

/// UTF-8, or what a byte-order mark says. Line ends become newlines, and a spreadsheet's hard
/// spaces plain ones.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.contains(['\r', '\u{a0}']) {
        return text;
    }
    let plain = |found: &regex::Captures| if &found[0] == "\u{a0}" { " " } else { "\n" };
    Cow::Owned(re!(r"\r\n?|\x{a0}").replace_all(&text, plain).into_owned())
}

/// Reads and decodes a file, or standard input for `-`.
pub fn read_file(path: &Path) -> Result<String, String> {
    Ok(decode(&read_bytes(path)?).into_owned())
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let fail =
        |error: std::io::Error| format!("cannot read {}: {}", path.display(), io_reason(&error));
    let mut bytes = Vec::new();
    open(path).map_err(fail)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes).map_err(fail)?;
    if bytes.len() as u64 > FILE_LIMIT {
        return Err(format!(
            "{} is larger than the limit of {} MiB",
            path.display(),
            FILE_LIMIT >> 20
        ));
    }
    Ok(bytes)
}

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    })
}

/// An I/O error without its "(os error N)" tail.
pub fn io_reason(error: &std::io::Error) -> String {
    re!(r" \(os error \d+\)$").replace(&error.to_string(), "").into_owned()
}

/// "did you mean" where one choice is close, and otherwise the choices.
pub fn not_one_of<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    let nearest =
        choices.iter().map(|choice| (strsim::damerau_levenshtein(given, choice), choice)).min();
    match nearest {
        Some((distance, choice)) if distance <= 2 && distance < given.len() => {
            format!("`{given}` is unknown; did you mean `{choice}`?")
        }
        Some(_) if choices.len() <= 20 => {
            format!("`{given}` is unknown; use one of {}", choices.join(", "))
        }
        _ => format!("`{given}` is unknown"),
    }
}

/// `1 host`, `2 hosts`, `2 switches`.
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    let ending = if noun.ends_with("ch") || noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// At most `limit` characters, with an ellipsis where some were dropped.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// The last line that is not blank, short enough for a summary.
pub fn last_line(text: &str) -> String {
    shorten(text.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default(), 200)
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T], shown: usize) -> String {
    let head = items.iter().take(shown).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > shown { format!("{head} and {} more", items.len() - shown) } else { head }
}

/// A unified diff with two lines of context.
pub fn diff(old: &str, new: &str, old_name: &str, new_name: &str) -> String {
    let lines = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(old, new);
    lines
        .unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .header(old_name, new_name)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_reaches_the_program_unchanged() {
        for text in ["", "plain", "a b", "it's", "$(id) `id` \\ \" ;\n*", "é~"] {
            let output = std::process::Command::new("sh")
                .args(["-c", &format!("printf %s {}", quote(text))])
                .output();
            assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), text);
        }
    }

    #[test]
    fn escapes_and_controls_are_made_harmless() {
        assert_eq!(
            printable("\x1b[31mred\x1b[0m\x1b]52;c;aGk=\x07\r\nx\x07\u{9b}\u{202e}"),
            "red\nx\u{fffd}\u{fffd}\u{fffd}"
        );
    }
}
