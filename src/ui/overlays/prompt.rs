//! Asks for one line of text.

use ratatui::layout::Rect;

use crate::ui::canvas::Canvas;
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Reply, reply};
use crate::ui::input::Input;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::text::editor::Editor;
use crate::ui::widgets::draw_field;

pub struct Prompt {
    title: String,
    editor: Editor,
    answer: Option<Box<dyn FnOnce(String) -> Reply + Send>>,
}

impl Prompt {
    /// `then` runs on the screen that opened the prompt, unless the user backs out.
    pub fn new<S: Screen>(
        title: impl Into<String>,
        text: &str,
        then: impl FnOnce(&mut S, String, &mut Effects) + Send + 'static,
    ) -> Self {
        let answer = |text| reply(move |screen, effects| then(screen, text, effects));
        Self { title: title.into(), editor: Editor::one_line(text), answer: Some(Box::new(answer)) }
    }
}

impl Screen for Prompt {
    fn offer(&self, offers: &mut Offers) {
        offers.typing = true;
        offers.hint(&[Command::Accept], "done");
        offers.hint(&[Command::Back], "cancel");
    }

    fn type_in(&mut self, input: &Input, _effects: &mut Effects) -> bool {
        self.editor.input(input)
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let Action::Run(command) = action else { return };
        effects.close();
        if let Some(answer) = self.answer.take().filter(|_| command == Command::Accept) {
            effects.tell_below(answer(self.editor.string()));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.dialog(area, &self.title, 76, 1);
        draw_field(canvas, inside, "› ", &self.editor);
    }

    fn is_overlay(&self) -> bool {
        true
    }
}
