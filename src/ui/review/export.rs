//! Writes the review, or its decisions, to a file that the user names.

use std::fs::File;
use std::io::{ErrorKind, Write};

use super::ReviewScreen;
use crate::review::{Export, Review};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::overlays::Prompt;

pub const FORMATS: [(Command, Export); 3] = [
    (Command::ExportMarkdown, Export::Markdown),
    (Command::ExportJson, Export::Json),
    (Command::ExportDecisions, Export::Decisions),
];

pub fn ask(review: &Review, command: Command, effects: &mut Effects) {
    if let Some((_, format)) = FORMATS.into_iter().find(|format| format.0 == command) {
        ask_name(format, "Write to this new file".into(), &format.file_name(review), effects);
    }
}

fn ask_name(format: Export, title: String, name: &str, effects: &mut Effects) {
    effects.open(Prompt::new(title, name, move |screen: &mut ReviewScreen, name, effects| {
        let text = format.render(&screen.desk.review);
        match File::create_new(&name).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => effects.say(format!("Wrote {name}")),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                ask_name(format, "That file exists; choose another name".into(), &name, effects);
            }
            Err(error) => ask_name(format, format!("Cannot write that: {error}"), &name, effects),
        }
    }));
}
