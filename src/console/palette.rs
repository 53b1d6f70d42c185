//! The `:` palette: fuzzy search over the actions, and completion of their arguments.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

use super::actions::Action;
use super::look::{KEYMAPS, THEMES};
use crate::base::{group_by, text};
use crate::console::context::Context;
use crate::facts::bench;
use crate::plans::install::order;
use crate::plans::install::order::Options;

pub const SHOWN: usize = 8;

pub struct Choice {
    /// The whole line that choosing it gives.
    pub line: String,
    pub label: String,
    pub help: String,
    pub key: String,
}

fn fuzzy<T: AsRef<str>>(typed: &str, words: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut found = Pattern::parse(typed, CaseMatching::Ignore, Normalization::Smart)
        .match_list(words, &mut Matcher::new(Config::DEFAULT));
    found.sort_by_key(|(word, _)| (word.as_ref() != typed, !word.as_ref().starts_with(typed)));
    found.into_iter().map(|(word, _)| word).take(SHOWN).collect()
}

fn flags<T: clap::Args>(typed: &str) -> Vec<(String, String)> {
    let command = T::augment_args(clap::Command::new(""));
    let flags = command
        .get_arguments()
        .filter_map(|flag| Some((format!("--{}", flag.get_long()?), flag.get_help()?.to_string())));
    flags.filter(|(flag, _)| flag.starts_with(typed)).take(SHOWN).collect()
}

/// For `RECIPE=`: the versions that are wanted, installed or on offer.
fn versions(context: &Context, typed: &str) -> Vec<(String, String)> {
    let state = &context.state;
    let (recipe, begun) = typed.split_once('=').unwrap_or_default();
    let wanted = state.header.expected.get(recipe).into_iter().map(|version| (version, "wanted"));
    let installed = state
        .hosts
        .iter()
        .filter_map(|host| Some((host.profile.recipes.get(recipe)?, "installed")));
    let offered = state
        .offered
        .get(recipe)
        .into_iter()
        .flatten()
        .flatten()
        .rev()
        .map(|version| (version, "offered"));
    let known = group_by(
        wanted.chain(installed).chain(offered).filter(|(version, _)| version.starts_with(begun)),
    );
    let choices = known.into_iter().map(|(version, mut origins)| {
        origins.dedup();
        (format!("{recipe}={version}"), origins.join(", "))
    });
    choices.take(SHOWN).collect()
}

/// By their names, and then by the words that describe them.
fn actions(context: &Context, typed: &str) -> Vec<Action> {
    let first = if context.is_replay { "Replay" } else { "Changing" };
    let useful = Action::ALL.iter().filter(|action| !typed.is_empty() || action.about().0 == first);
    let named = fuzzy(typed, useful.clone().map(|action| action.word())).into_iter();
    let mut found: Vec<Action> = named.filter_map(|name| name.parse().ok()).collect();
    let described =
        useful.filter(|action| typed.len() > 3 && action.about().2.to_lowercase().contains(typed));
    let more: Vec<_> = described.filter(|action| !found.contains(action)).collect();
    found.extend(more);
    found.truncate(SHOWN);
    found
}

fn arguments(context: &Context, action: Action, typed: &str) -> Vec<(String, String)> {
    let bare =
        |words: Vec<&str>| words.into_iter().map(|word| (word.to_owned(), String::new())).collect();
    match action {
        Action::Accept => flags::<crate::loads::acceptance::Options>(typed),
        Action::Bench => flags::<bench::Options>(typed),
        Action::Since => bare(fuzzy(typed, ["10m", "1h", "8h"])),
        Action::Install | Action::Uninstall if typed.starts_with('-') => flags::<Options>(typed),
        Action::Install if typed.contains('=') => versions(context, typed),
        Action::Install | Action::Uninstall => bare(fuzzy(typed, order::recipes())),
        Action::Theme => bare(fuzzy(typed, THEMES.iter().map(|(name, _)| *name))),
        Action::Keymap => bare(fuzzy(typed, KEYMAPS.iter().map(|(name, _)| *name))),
        Action::Image => {
            bare(fuzzy(typed, crate::assets::get().image.iter().map(|image| image.name.as_str())))
        }
        Action::Host => bare(
            context.state.names().iter().filter(|name| name.contains(typed)).take(SHOWN).collect(),
        ),
        _ => Vec::new(),
    }
}

pub fn choices(context: &Context, line: &str) -> Vec<Choice> {
    let describe = |action: Action, line: String| Choice {
        line,
        label: action.usage(),
        help: action.about().2.into(),
        key: context.look.keymap.keys(action).first().cloned().unwrap_or_default(),
    };
    let Some((name, _)) = line.split_once(' ') else {
        return actions(context, line)
            .into_iter()
            .map(|action| {
                describe(
                    action,
                    format!("{action}{}", if action.about().1.is_empty() { "" } else { " " }),
                )
            })
            .collect();
    };
    let (Ok(action), Some((before, typed))) = (name.parse(), line.rsplit_once(' ')) else {
        return Vec::new();
    };
    let completions = arguments(context, action, typed).into_iter().map(|(word, help)| Choice {
        line: format!("{before} {word}"),
        label: word,
        help,
        key: String::new(),
    });
    Some(completions.collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
        .unwrap_or_else(|| vec![describe(action, line.into())])
}

/// What Enter does with a line. An argument is taken as typed unless the operator moved to a
/// completion.
pub fn resolve(context: &Context, line: &str, choice: usize) -> Result<(Action, String), String> {
    let chosen = choices(context, line)
        .into_iter()
        .nth(choice)
        .filter(|_| choice > 0 || !line.contains(' '))
        .map_or(line.into(), |chosen| chosen.line);
    let (name, argument) = chosen.split_once(' ').unwrap_or((&chosen, ""));
    let action = name.parse().map_err(|_| {
        format!(
            "the action {}",
            text::not_one_of(name, Action::ALL.iter().map(|action| action.word()))
        )
    })?;
    if line.trim().is_empty() && choice == 0 {
        Ok((Action::Palette, String::new()))
    } else {
        Ok((action, argument.trim().into()))
    }
}
