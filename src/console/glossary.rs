//! The words that the console uses, for its help and for the manual.

use std::sync::LazyLock;

use serde::Deserialize;

use super::actions::Action;

#[derive(Deserialize)]
pub struct Term {
    pub word: String,
    /// Those whose help leads with it.
    pub panes: Vec<Action>,
    pub meaning: String,
}

#[derive(Deserialize)]
struct File {
    terms: Vec<Term>,
}

pub fn terms() -> &'static [Term] {
    static FILE: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(include_str!("glossary.toml")).expect("the shipped glossary is valid")
    });
    &FILE.terms
}

pub fn glossary_page() -> String {
    let mut sorted: Vec<_> = terms().iter().collect();
    sorted.sort_by_key(|term| term.word.to_lowercase());
    let entries = sorted.iter().map(|term| format!("\n**{}**: {}\n", term.word, term.meaning));
    let head = "# Glossary\n\n<!-- Made by `sharpdeck generate glossary`. -->\n\nIn the console, `?` shows the words of the pane that is open.\n";
    [head.to_owned()].into_iter().chain(entries).collect()
}
