//! The styles that screens draw with, read from `assets/themes`.

use std::env;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

/// A 24-bit colour, and its stand-in among the 256 standard ones.
#[derive(Clone, Copy, Deserialize)]
struct Colour(u32, u8);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Look {
    fg: Option<Colour>,
    bg: Option<Colour>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
    reverse: bool,
}

impl Look {
    fn style(&self, truecolor: bool) -> Style {
        let colour =
            |Colour(rgb, index)| if truecolor { Color::from_u32(rgb) } else { Color::Indexed(index) };
        let mut modifiers = Modifier::empty();
        modifiers.set(Modifier::BOLD, self.bold);
        modifiers.set(Modifier::DIM, self.dim);
        modifiers.set(Modifier::ITALIC, self.italic);
        modifiers.set(Modifier::UNDERLINED, self.underline);
        modifiers.set(Modifier::REVERSED, self.reverse);
        Style { fg: self.fg.map(colour), bg: self.bg.map(colour), ..Style::new() }.add_modifier(modifiers)
    }
}

macro_rules! styles {
    ($($name:ident)*) => {
        pub struct Theme {
            $(pub $name: Style,)*
        }

        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct ThemeFile {
            $($name: Look,)*
        }

        impl ThemeFile {
            fn theme(&self, truecolor: bool) -> Theme {
                Theme { $($name: self.$name.style(truecolor),)* }
            }
        }
    };
}

styles! {
    dim faint strong border accent key badge selected good warning bad banner ours theirs
    added added_word removed removed_word open open_word decided decided_word found symbol
    comment keyword string constant function kind heading
}

pub fn colour_is_off() -> bool {
    env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
}

impl Theme {
    pub fn load(light: bool) -> Result<Self, toml::de::Error> {
        let source = match (colour_is_off(), light) {
            (true, _) => include_str!("../../assets/themes/plain.toml"),
            (false, true) => include_str!("../../assets/themes/light.toml"),
            (false, false) => include_str!("../../assets/themes/dark.toml"),
        };
        let truecolor = env::var("COLORTERM").is_ok_and(|value| matches!(&*value, "truecolor" | "24bit"));
        Ok(toml::from_str::<ThemeFile>(source)?.theme(truecolor))
    }
}
