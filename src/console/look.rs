//! Themes and keymaps: a shipped file, patched by the site's and the user's of the same name.

use std::collections::{BTreeMap, HashMap};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::{Color, Modifier, Style};
use toml::Spanned;

use super::actions::Action;
use super::depth::Depth;
use crate::base::{text, toml_file};
use crate::model::Status;
use crate::settings;
use crate::settings::Settings;

macro_rules! shipped {
    ($folder:literal: $($name:literal),+) => { &[$(($name, include_str!(concat!("../../", $folder, "/", $name, ".toml")))),+] };
}
pub const THEMES: &[(&str, &str)] = shipped!("themes": "default", "dark", "light", "high-contrast", "colour-blind", "ember", "mono");
pub const KEYMAPS: &[(&str, &str)] = shipped!("keymaps": "default", "vim", "emacs");

/// The name and text of each file that makes up a theme or keymap, the default first.
fn layers(
    folder: &str,
    shipped: &[(&str, &str)],
    name: &str,
) -> Result<Vec<(String, String)>, String> {
    let own = shipped
        .iter()
        .filter(|(each, _)| ["default", name].contains(each))
        .map(|(each, source)| (format!("{folder}/{each}.toml"), (*source).to_owned()));
    let mut layers: Vec<_> = own.collect();
    for path in settings::config_folders()
        .map(|config| config.join(folder).join(format!("{name}.toml")))
        .filter(|path| path.exists())
    {
        layers.push((path.display().to_string(), text::read_file(&path)?));
    }
    match layers.len() {
        1 if name != "default" => Err(format!(
            "the {} {}",
            folder.trim_end_matches('s'),
            text::not_one_of(name, shipped.iter().map(|(each, _)| *each))
        )),
        _ => Ok(layers),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Theme {
    pub base: Style,
    pub dim: Style,
    pub border: Style,
    pub accent: Style,
    pub selection: Style,
    pub pass: Style,
    pub warn: Style,
    pub fail: Style,
    pub unknown: Style,
}

pub fn colour(name: &str) -> Result<Color, String> {
    let names = [
        "default",
        "black",
        "red",
        "green",
        "yellow",
        "blue",
        "magenta",
        "cyan",
        "gray",
        "dark-gray",
        "white",
    ];
    if name.eq_ignore_ascii_case("default") {
        Ok(Color::Reset)
    } else {
        name.parse().map_err(|_| {
            format!("the colour {} (a number or #rrggbb works too)", text::not_one_of(name, names))
        })
    }
}

impl Theme {
    pub fn load(name: &str) -> Result<Self, String> {
        let mut colours = BTreeMap::new();
        for (position, (file, source)) in layers("themes", THEMES, name)?.iter().enumerate() {
            for (key, value) in toml_file::parse::<BTreeMap<String, Spanned<String>>>(file, source)?
            {
                let key = key.to_lowercase();
                let at =
                    |message: String| toml_file::at(file, source, value.span().start, &message);
                if position > 0 && !colours.contains_key(&key) {
                    return Err(at(text::not_one_of(&key, colours.keys().map(String::as_str))));
                }
                colours.insert(key, colour(value.get_ref()).map_err(at)?);
            }
        }
        let fg = |key: &str| Style::new().fg(colours[key]);
        let selection = Some(colours["selection"])
            .filter(|colour| *colour != Color::Reset)
            .map_or(Style::new().add_modifier(Modifier::REVERSED), |colour| {
                Style::new().bg(colour)
            });
        let base = fg("text").bg(colours["background"]);
        let accent = fg("accent");
        Ok(Self {
            base,
            accent,
            selection,
            dim: fg("dim"),
            border: fg("border"),
            pass: fg("pass"),
            warn: fg("warn"),
            fail: fg("fail"),
            unknown: fg("unknown"),
        })
    }

    pub fn status(&self, status: Option<Status>) -> Style {
        match status {
            Some(Status::Pass) => self.pass,
            Some(Status::Warn) => self.warn,
            Some(Status::Fail) => self.fail,
            Some(Status::Unknown) => self.unknown,
            Some(Status::Skip) | None => self.dim,
        }
    }
}

type Key = (KeyCode, KeyModifiers);

/// A character says for itself whether shift was held.
fn normal(code: KeyCode, modifiers: KeyModifiers) -> Key {
    (
        code,
        if matches!(code, KeyCode::Char(_) | KeyCode::BackTab) {
            modifiers - KeyModifiers::SHIFT
        } else {
            modifiers
        },
    )
}

fn key(name: &str) -> Result<Key, String> {
    if let [only] = name.chars().collect::<Vec<_>>()[..] {
        return Ok((KeyCode::Char(only), KeyModifiers::NONE));
    }
    let names = [
        "enter",
        "esc",
        "space",
        "tab",
        "backtab",
        "up",
        "down",
        "left",
        "right",
        "home",
        "end",
        "pageup",
        "pagedown",
        "backspace",
        "delete",
    ];
    let combination = crokey::parse(name).ok().filter(|combination| combination.codes.len() == 1);
    let event: KeyEvent =
        combination.ok_or_else(|| format!("the key {}", text::not_one_of(name, names)))?.into();
    Ok(normal(event.code, event.modifiers))
}

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Keys {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Keymap {
    actions: HashMap<Key, Action>,
    names: BTreeMap<Action, Vec<String>>,
}

impl Keymap {
    pub fn load(name: &str) -> Result<Self, String> {
        let mut keymap = Self::default();
        for (file, source) in layers("keymaps", KEYMAPS, name)? {
            keymap.patch(&file, &source)?;
        }
        Ok(keymap)
    }

    /// A later file takes a key from whatever action had it, so that no new default can break a
    /// stored keymap.
    fn patch(&mut self, file: &str, source: &str) -> Result<(), String> {
        let mut entries: Vec<_> =
            toml_file::parse::<BTreeMap<String, Spanned<Keys>>>(file, source)?
                .into_iter()
                .collect();
        entries.sort_by_key(|(_, keys)| keys.span().start);
        let mut own = HashMap::new();
        for (action, keys) in entries {
            let offset = keys.span().start;
            let action: Action = action
                .parse()
                .map_err(|why| toml_file::at(file, source, offset, &format!("the action {why}")))?;
            let names = match keys.into_inner() {
                Keys::One(key) => vec![key],
                Keys::Many(keys) => keys,
            };
            self.actions.retain(|_, old| *old != action);
            for name in &names {
                let taken = key(name).map_err(|why| toml_file::at(file, source, offset, &why))?;
                if let Some(other) = own.insert(taken, action).filter(|other| *other != action) {
                    return Err(toml_file::at(
                        file,
                        source,
                        offset,
                        &format!("`{name}` is already the key of `{other}` in this file"),
                    ));
                }
                if let Some(other) = self.actions.insert(taken, action) {
                    self.names.entry(other).or_default().retain(|name| key(name) != Ok(taken));
                }
            }
            self.names.insert(action, names);
        }
        Ok(())
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        self.actions.get(&normal(event.code, event.modifiers)).copied()
    }

    pub fn keys(&self, action: Action) -> &[String] {
        self.names.get(&action).map_or(&[], Vec::as_slice)
    }

    /// What to press: its first key, or its name in the palette.
    pub fn hint(&self, action: Action) -> String {
        self.keys(action).first().cloned().unwrap_or_else(|| format!(":{action}"))
    }
}

#[derive(Clone)]
pub struct Look {
    pub theme: Theme,
    pub keymap: Keymap,
    pub depth: Depth,
    pub is_ascii: bool,
    pub has_mouse: bool,
    pub has_bell: bool,
}

impl Look {
    #[cfg(test)]
    pub fn plain() -> Self {
        Self { depth: Depth::Full, is_ascii: false, ..Self::load(&Settings::shipped()).unwrap() }
    }

    pub fn load(settings: &Settings) -> Result<Self, String> {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let is_ascii = settings.ascii
            || locale
                .is_some_and(|locale| !locale.to_lowercase().replace('-', "").contains("utf8"));
        Ok(Self {
            theme: Theme::load(&settings.theme)?,
            keymap: Keymap::load(&settings.keymap)?,
            depth: Depth::of_terminal(),
            is_ascii,
            has_mouse: settings.mouse,
            has_bell: settings.bell,
        })
    }
}

/// The manual's table of keys.
pub fn key_reference() -> Result<String, String> {
    let keymaps =
        KEYMAPS.iter().map(|(name, _)| Keymap::load(name)).collect::<Result<Vec<_>, _>>()?;
    let mut text = String::from(
        "# Keys\n\n<!-- Made by `sharpdeck generate keys`. -->\n\nEvery action is also in the \
         `:` palette. \"The chosen hosts\" are the marked ones that the filter shows; with no \
         marks, all that it shows.\nThe vim and emacs columns give what differs. [Themes and \
         keymaps](console.md#themes-and-keymaps) says how to change them.\n",
    );
    for (group, actions) in
        crate::base::group_by(Action::ALL.iter().map(|action| (action.about().0, *action)))
    {
        text += &format!(
            "\n## {group}\n\n| Action | Keys | vim | emacs | What it does |\n\
             |---|---|---|---|---|\n"
        );
        for action in actions {
            let keys = |keymap: &Keymap| {
                keymap
                    .keys(action)
                    .iter()
                    .map(|key| format!("`{key}`"))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let others: Vec<_> = keymaps[1..]
                .iter()
                .map(|keymap| {
                    Some(keys(keymap)).filter(|own| *own != keys(&keymaps[0])).unwrap_or_default()
                })
                .collect();
            text += &format!(
                "| `{}` | {} | {} | {} |\n",
                action.usage(),
                keys(&keymaps[0]),
                others.join(" | "),
                action.about().2
            );
        }
    }
    Ok(text)
}
