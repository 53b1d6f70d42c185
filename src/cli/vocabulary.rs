//! Checking the names of versions, recipes, checks and platforms that a fleet file uses.

use crate::assets;
use crate::base::text;
use crate::checks::{self, ATTRIBUTES};
use crate::inventory::{Mention, Vocabulary};
use crate::model::Platform;
use crate::plans::install::order;

/// The attributes that are words.
const UNORDERED: [&str; 3] = ["os", "gpu", "arch"];

pub fn check_ids() -> Vec<String> {
    let own = assets::get().check.iter().map(|check| format!("site.{}", check.id));
    checks::catalogue().map(|check| check.id.to_owned()).chain(own).collect()
}

fn one_of<'a>(
    noun: &str,
    word: &str,
    choices: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), String> {
    if choices.clone().any(|choice| choice == word) {
        return Ok(());
    }
    Err(format!("the {noun} {}", text::not_one_of(word, choices)))
}

pub fn check_platform(word: &str) -> Result<(), String> {
    if word.parse::<Platform>().is_ok() || assets::get().family(word).is_some() {
        return Ok(());
    }
    let families = assets::get().platform.iter().map(|family| family.name.as_str());
    one_of("platform", word, ["InfiniBand", "RoCE"].into_iter().chain(families))
}

fn check_word(vocabulary: Vocabulary, word: &str) -> Result<(), String> {
    match vocabulary {
        Vocabulary::Number if UNORDERED.contains(&word) => {
            Err(format!("`{word}` is not a number, so it cannot have a range"))
        }
        Vocabulary::Version | Vocabulary::Number => {
            one_of("name", word, ATTRIBUTES.iter().copied().chain(order::recipes()))
        }
        Vocabulary::Recipe => {
            one_of("recipe", word, assets::get().recipe.keys().map(String::as_str).chain(["gib"]))
        }
        Vocabulary::Check => one_of("check", word, check_ids().iter().map(String::as_str)),
        Vocabulary::Platform => check_platform(word),
    }
}

pub fn check(mentions: &[Mention]) -> Result<(), String> {
    mentions.iter().try_for_each(|Mention { vocabulary, word, place }| {
        check_word(*vocabulary, word).map_err(|why| format!("{place}{why}"))
    })
}
