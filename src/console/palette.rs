//! The `:` palette: fuzzy search over the actions, and completion of their arguments.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

use super::actions::Action;
use super::look::{KEYMAPS, THEMES};
use crate::base::text;
use crate::console::context::Context;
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

fn arguments(context: &Context, action: Action, typed: &str) -> Vec<(String, String)> {
    let bare =
        |words: Vec<&str>| words.into_iter().map(|word| (word.to_owned(), String::new())).collect();
    match action {
        Action::Install | Action::Uninstall if typed.starts_with('-') => {
            let command = <Options as clap::Args>::augment_args(clap::Command::new(""));
            let flags = command.get_arguments().filter_map(|flag| {
                Some((format!("--{}", flag.get_long()?), flag.get_help()?.to_string()))
            });
            flags.filter(|(flag, _)| flag.starts_with(typed)).take(SHOWN).collect()
        }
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
        let useful = Action::ALL.iter().filter(|action| {
            !line.is_empty()
                || action.about().0 == if context.is_replay { "Replay" } else { "Changing" }
        });
        let actions = fuzzy(line, useful.map(|action| action.word()))
            .into_iter()
            .filter_map(|name| name.parse::<Action>().ok());
        return actions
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
