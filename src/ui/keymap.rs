//! Keys by name, and the commands that they run.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::commands::{Command, TABLE};
use super::{Error, Settings};

/// The name in the config file, and the one on screen.
const NAMED: &[(&str, &str, KeyCode)] = &[
    ("enter", "⏎", KeyCode::Enter),
    ("esc", "esc", KeyCode::Esc),
    ("space", "space", KeyCode::Char(' ')),
    ("tab", "tab", KeyCode::Tab),
    ("backtab", "shift-tab", KeyCode::BackTab),
    ("backspace", "bksp", KeyCode::Backspace),
    ("delete", "del", KeyCode::Delete),
    ("up", "↑", KeyCode::Up),
    ("down", "↓", KeyCode::Down),
    ("left", "←", KeyCode::Left),
    ("right", "→", KeyCode::Right),
    ("home", "home", KeyCode::Home),
    ("end", "end", KeyCode::End),
    ("pageup", "pgup", KeyCode::PageUp),
    ("pagedown", "pgdn", KeyCode::PageDown),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub ctrl: bool,
    pub alt: bool,
}

impl From<KeyEvent> for Key {
    /// Shift is left out, since it is already part of the character.
    fn from(event: KeyEvent) -> Self {
        let has = |modifier| event.modifiers.contains(modifier);
        Self { code: event.code, ctrl: has(KeyModifiers::CONTROL), alt: has(KeyModifiers::ALT) }
    }
}

impl Key {
    fn parse(name: &str) -> Option<Self> {
        let (ctrl, name) = name.strip_prefix("ctrl-").map_or((false, name), |rest| (true, rest));
        let (alt, name) = name.strip_prefix("alt-").map_or((false, name), |rest| (true, rest));
        let code = if let Ok(character) = name.parse::<char>() {
            // Terminals send the same byte for ctrl-a and ctrl-A.
            KeyCode::Char(if ctrl { character.to_ascii_lowercase() } else { character })
        } else if let Some(number @ 1..=12) = name.strip_prefix('f').and_then(|rest| rest.parse().ok()) {
            KeyCode::F(number)
        } else {
            NAMED.iter().find(|named| named.0 == name)?.2
        };
        Some(Self { code, ctrl, alt })
    }

    /// The character that this key types.
    pub fn character(self) -> Option<char> {
        self.code.as_char().filter(|_| !self.ctrl && !self.alt)
    }

    pub fn label(self) -> String {
        let named = NAMED.iter().find(|named| named.2 == self.code);
        let name = named.map_or_else(|| self.code.to_string(), |named| named.1.into());
        format!("{}{}{name}", if self.ctrl { "ctrl-" } else { "" }, if self.alt { "alt-" } else { "" })
    }
}

pub struct Keymap {
    /// In the order of [`TABLE`].
    keys: Vec<Vec<Key>>,
}

impl Keymap {
    /// The defaults with the user's overrides on top. An override takes its key from other commands.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let mut keys: Vec<Vec<Key>> =
            TABLE.iter().map(|entry| entry.keys.split(' ').filter_map(Key::parse).collect()).collect();
        let mut taken: Vec<(Key, &String)> = Vec::new();
        for (command, names) in &settings.keys {
            let entry = TABLE.iter().find(|entry| entry.name == command);
            let index = entry.ok_or_else(|| Error::UnknownCommand(command.clone()))?.command as usize;
            keys[index].clear();
            for name in names.names() {
                let key = Key::parse(name)
                    .ok_or_else(|| Error::UnknownKey { key: name.clone(), command: command.clone() })?;
                if let Some((_, other)) = taken.iter().find(|(used, other)| *used == key && *other != command)
                {
                    let commands = [other.to_string(), command.clone()];
                    return Err(Error::KeyUsedTwice { key: name.clone(), commands });
                }
                taken.push((key, command));
                keys.iter_mut().for_each(|bound| bound.retain(|other| *other != key));
                keys[index].push(key);
            }
        }
        Ok(Self { keys })
    }

    pub fn keys(&self, command: Command) -> &[Key] {
        &self.keys[command as usize]
    }

    /// The command's first key. One without keys is reached through the palette.
    pub fn label(&self, command: Command) -> String {
        self.keys(command).first().map_or_else(|| format!(":{}", command.entry().name), |key| key.label())
    }

    /// Every key of the command, with a long run such as the digits shortened to its ends.
    pub fn labels(&self, command: Command) -> String {
        match self.keys(command) {
            [] => self.label(Command::Palette),
            [first, _, _, .., last] => format!("{}-{}", first.label(), last.label()),
            keys => keys.iter().map(|key| key.label()).collect::<Vec<_>>().join(" "),
        }
    }
}
