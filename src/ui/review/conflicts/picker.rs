//! Builds a conflict's text from single lines of its sides.

use bytes::Bytes;

use super::rows::Excerpt;
use super::stage::Stage;
use crate::model::{Conflict, Decision};
use crate::ui::commands::Command;
use crate::ui::screen::{Action, Offers};
use crate::ui::text::lines::Lines;

pub struct Picker {
    /// Ours and theirs as they are shown, after what precedes them on their first line.
    pub sides: [Excerpt; 2],
    texts: [Lines; 2],
    pub side: usize,
    pub line: usize,
    /// From the first key or click on, the pane follows the line in place of the conflict.
    pub in_use: bool,
    /// A side and a line each, in the order of the result.
    picked: Vec<(usize, usize)>,
}

impl Picker {
    pub fn new(stage: &Stage) -> Self {
        let Conflict { base, ours, theirs, .. } = &stage.conflict;
        let lead = stage.around[0].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let shown = |side: &Option<Bytes>| match side {
            Some(text) if !text.is_empty() => [lead, text].concat().into(),
            _ => Bytes::new(),
        };
        let sides = [ours, theirs].map(|side| Excerpt::of_text(shown(base), shown(side)));
        let texts = [ours, theirs].map(|side| Lines::new(side.clone().unwrap_or_default()));
        let mut picker = Self { sides, texts, side: 0, line: 0, in_use: false, picked: Vec::new() };
        picker.side = usize::from(picker.count(0) == 0);
        picker
    }

    fn count(&self, side: usize) -> usize {
        self.texts[side].count()
    }

    pub fn picked(&self, side: usize) -> Vec<usize> {
        self.picked.iter().filter(|pick| pick.0 == side).map(|pick| pick.1).collect()
    }

    pub fn offer(offers: &mut Offers) {
        offers.hint(&[Command::Pick], "pick line");
        offers.hint(&[Command::Down, Command::Up], "move");
        offers.hint(&[Command::NextPane], "other side");
        offers.hint(&[Command::Accept], "accept");
        offers.hint(&[Command::Edit], "edit");
        offers.hint(&[Command::Back], "cancel");
        offers.add(&[Command::Left, Command::Right, Command::PreviousPane]);
        offers.scrolling();
    }

    /// Lines join the result in the order in which they are picked, but each side keeps its own order.
    pub fn toggle(&mut self, side: usize, line: usize) {
        if line >= self.count(side) {
            return;
        }
        (self.side, self.line) = (side, line);
        match self.picked.iter().position(|pick| pick.0 == side && pick.1 >= line) {
            Some(at) if self.picked[at].1 == line => _ = self.picked.remove(at),
            at => self.picked.insert(at.unwrap_or(self.picked.len()), (side, line)),
        }
    }

    pub fn act(&mut self, action: Action) {
        let other = 1 - self.side;
        match (action, action.rows(10)) {
            (Action::Run(Command::Pick), _) => self.toggle(self.side, self.line),
            // One row past the end of a side is the near end of the other.
            (_, Some(1)) if self.line + 1 >= self.count(0) && other == 1 && self.count(1) > 0 => {
                (self.side, self.line) = (1, 0)
            }
            (_, Some(-1)) if self.line == 0 && other == 0 && self.count(0) > 0 => {
                (self.side, self.line) = (0, usize::MAX)
            }
            (_, Some(rows)) => self.line = self.line.saturating_add_signed(rows),
            (Action::Run(_), None) if self.count(other) > 0 => self.side = other,
            _ => {}
        }
        self.line = self.line.min(self.count(self.side).saturating_sub(1));
    }

    pub fn decision(&self) -> Decision {
        let lines: Vec<_> = self.picked.iter().map(|(side, line)| self.texts[*side].line(*line)).collect();
        let crlf = self.texts.iter().any(|text| text.line(0).ends_with(b"\r\n"));
        let mut text = Vec::new();
        for line in lines {
            // The last line of a file may have no ending of its own.
            if text.last().is_some_and(|last| *last != b'\n') {
                text.extend(if crlf { &b"\r\n"[..] } else { b"\n" });
            }
            text.extend(line);
        }
        Decision::Text { text: text.as_slice().into() }
    }
}
