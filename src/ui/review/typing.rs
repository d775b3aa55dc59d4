//! Typing a conflict's text, a whole file or the message, in place or in the user's own editor.

use bytes::Bytes;
use ratatui::layout::Rect;

use super::ReviewScreen;
use super::desk::Desk;
use super::landing::{Busy, Stop};
use crate::merge;
use crate::model::{ConflictId, Decision, FilePath, Text};
use crate::ui::canvas::{Canvas, Heading};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::external;
use crate::ui::input::Input;
use crate::ui::overlays::Notice;
use crate::ui::screen::{Action, Offers};
use crate::ui::text::editor::Editor;
use crate::ui::widgets::{EditorRows, Goal, Pane, Showing};

pub const TEXT: &str = "text";

#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    Conflict(ConflictId),
    File,
    Message,
}

pub struct Typing {
    target: Target,
    /// For the message, a name that tells editors what it is.
    path: FilePath,
    pub editor: Editor,
    pane: Pane,
}

impl Typing {
    /// `line` is where the caret starts, counted from 0.
    pub fn new(target: Target, path: FilePath, text: &[u8], line: usize) -> Self {
        let mut editor = Editor::new(text);
        editor.place(line, 0);
        let mut pane = Pane::default();
        let line = editor.caret().0;
        pane.goal = Some(Goal::Centre(line..line + 1, (line, 0)));
        Self { target, path, editor, pane }
    }

    pub fn is_in_conflict(&self) -> bool {
        matches!(self.target, Target::Conflict(_))
    }

    pub fn offer(offers: &mut Offers) {
        offers.typing = true;
        offers.hint(&[Command::Finish], "done");
        offers.hint(&[Command::Back], "leave; changes are kept");
    }

    pub fn input(&mut self, input: &Input) -> bool {
        let used = self.editor.input(input);
        if used {
            let (line, byte) = self.editor.caret();
            self.pane.goal = Some(Goal::Show(line, byte));
        }
        used
    }

    /// A conflict's text is drawn by its tab, in context.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let path = self.path.to_string();
        let title = if self.target == Target::Message { "Message".into() } else { format!("Editing {path}") };
        let inside = canvas.panel(area, Heading { focused: true, ..Heading::new(title) });
        let rows = EditorRows(&self.editor);
        self.pane.draw(
            canvas,
            inside,
            Showing { caret: Some(self.editor.caret()), ..Showing::new(&rows, TEXT, &path) },
        );
    }
}

impl Desk {
    /// `command` says where: in place, or outside.
    pub fn edit(&mut self, typing: Typing, command: Command, effects: &mut Effects) {
        if command == Command::Edit {
            return self.typing = Some(typing);
        }
        let (path, original) = (typing.path.clone(), Bytes::copy_from_slice(typing.editor.text()));
        let work = move |observer| (external::edit(&path, &original, &observer), original);
        let job = effects.compute(work, move |screen: &mut ReviewScreen, (edited, original), effects| {
            let desk = &mut screen.desk;
            desk.busy = None;
            let changed = edited.text != original;
            let text = Text(merge::restore_endings(&original, &edited.text));
            match edited.failure {
                None if changed => desk.use_text(typing.target, typing.path, text, effects),
                None => effects.warn("The text came back unchanged, so nothing changed here"),
                Some(failure) => {
                    let mut kept = "";
                    if changed {
                        desk.keep(typing.path, text);
                        kept = " What it had saved is kept among the earlier choices.";
                    }
                    let text = format!(
                        "{failure}. Nothing changed here.{kept} Set $VISUAL or $EDITOR to use another."
                    );
                    effects.open(Notice::new("The editor failed", text));
                }
            }
        });
        self.start_waiting(Busy { label: "Waiting for the editor", job, stop: Stop::InEditor });
    }

    pub fn act_on_typing(&mut self, action: Action, effects: &mut Effects) {
        let Some(typing) = &mut self.typing else { return };
        match action {
            Action::Click(spot) if spot.name == TEXT => typing.editor.place(spot.index, spot.offset),
            Action::Wheel(..) => _ = typing.pane.act(action),
            Action::Run(command) => {
                let Some(Typing { target, path, editor, .. }) = self.typing.take() else { return };
                // Finishing unchanged text accepts it, which only means something for a conflict.
                let accepted = command == Command::Finish && matches!(target, Target::Conflict(_));
                let stay = self.cursor.filter(|_| !accepted);
                if editor.is_changed() || accepted {
                    self.use_text(target, path, editor.text().into(), effects);
                    stay.into_iter().for_each(|position| self.go_to(position));
                }
            }
            _ => {}
        }
    }

    fn use_text(&mut self, target: Target, path: FilePath, text: Text, effects: &mut Effects) {
        match target {
            Target::Conflict(id) => match self.review.position(&id) {
                Some(position) => _ = self.decide([(position, Decision::Text { text })]),
                None => {
                    self.keep(path, text);
                    effects.warn("That conflict is gone; your text is kept among the earlier choices");
                }
            },
            Target::File => {
                self.review.edit(path, Some(text));
                self.chose();
            }
            Target::Message => {
                self.review.set_message(String::from_utf8_lossy(text.as_bytes()).into());
                self.saver.touch();
            }
        }
    }

    /// Closes the editor without making a choice of its text, and without losing it.
    pub fn keep_typing(&mut self) {
        if let Some(typing) = self.typing.take().filter(|typing| typing.editor.is_changed()) {
            self.keep(typing.path, typing.editor.text().into());
        }
    }

    fn keep(&mut self, path: FilePath, text: Text) {
        self.review.keep_unfinished(path, text);
        self.saver.touch();
    }
}
