//! Picks one name from a list, by a few of its letters.

use std::cmp::Reverse;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::backend::{self, Observer};
use crate::ui::canvas::{Canvas, take_bottom, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Reply, reply};
use crate::ui::input::Input;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::text::editor::Editor;
use crate::ui::widgets::{Fetched, List, draw_field};

const MATCHES: &str = "matches";

/// The indexes of the texts that match `query`, best first. An empty query keeps them all, in order.
pub fn fuzzy(query: &str, texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let rank = |(index, text): (usize, &str)| {
        Some((text != query, Reverse(matcher.fuzzy_match(text, query)?), index))
    };
    let mut ranked: Vec<_> =
        texts.enumerate().filter_map(|(index, text)| rank((index, text.as_ref()))).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., index)| index).collect()
}

/// A name, a remark beside it, and what picking it gives.
pub type Candidate<T> = (String, String, T);

type Source<T> = Box<dyn FnOnce(Observer) -> BoxFuture<'static, backend::Result<Vec<Candidate<T>>>> + Send>;

pub struct Picker<T> {
    title: String,
    candidates: Vec<Candidate<T>>,
    source: Option<Source<T>>,
    more: Fetched<Vec<Candidate<T>>>,
    matches: Vec<usize>,
    query: Editor,
    list: List,
    answer: Option<Box<dyn FnOnce(T) -> Reply + Send>>,
}

impl<T: Send + 'static> Picker<T> {
    /// `then` runs on the screen that opened the picker, unless the user backs out.
    pub fn new<S: Screen>(
        title: impl Into<String>,
        candidates: Vec<Candidate<T>>,
        then: impl FnOnce(&mut S, T, &mut Effects) + Send + 'static,
    ) -> Self {
        let answer = |picked| reply(move |screen, effects| then(screen, picked, effects));
        Self {
            title: title.into(),
            matches: (0..candidates.len()).collect(),
            candidates,
            source: None,
            more: Fetched::default(),
            query: Editor::one_line(""),
            list: List::default(),
            answer: Some(Box::new(answer)),
        }
    }

    /// Adds candidates that load while the user types.
    pub fn loading<F>(self, work: impl FnOnce(Observer) -> F + Send + 'static) -> Self
    where
        F: Future<Output = backend::Result<Vec<Candidate<T>>>> + Send + 'static,
    {
        Self { source: Some(Box::new(|observer| work(observer).boxed())), ..self }
    }

    fn narrow(&mut self) {
        self.matches = fuzzy(&self.query.string(), self.candidates.iter().map(|(name, ..)| name));
    }
}

impl<T: Send + 'static> Screen for Picker<T> {
    fn offer(&self, offers: &mut Offers) {
        offers.typing = true;
        if !self.matches.is_empty() {
            offers.hint(&[Command::Accept], "choose");
        }
        offers.hint(&[Command::Back], "cancel");
        offers.scrolling();
    }

    fn type_in(&mut self, input: &Input, _effects: &mut Effects) -> bool {
        let typed = self.query.input(input);
        if typed {
            self.narrow();
            self.list.selected = 0;
        }
        typed
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        if self.list.act(action, MATCHES, self.matches.len()) && !matches!(action, Action::Click(_)) {
            return;
        }
        effects.close();
        let picked = self.matches.get(self.list.selected).filter(|_| action != Action::Run(Command::Back));
        if let Some((index, answer)) = picked.zip(self.answer.take()) {
            effects.tell_below(answer(self.candidates.swap_remove(*index).2));
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        if let Some(work) = self.source.take() {
            self.more.fetch(effects, |this: &mut Self| &mut this.more, &(), |(), observer| work(observer));
        }
        if let Some(more) = self.more.value.take() {
            self.candidates.extend(more);
            self.narrow();
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let waiting = self.more.is_loading() || self.more.trouble().is_some();
        let rows = (self.candidates.len() + 3 * usize::from(waiting)).clamp(1, 12);
        let mut inside = canvas.dialog(area, &self.title, 72, rows + 2);
        draw_field(canvas, take_top(&mut inside, 2), "› ", &self.query);
        if waiting {
            self.more.draw_absence(canvas, take_bottom(&mut inside, 3));
        } else if self.matches.is_empty() {
            let text = if self.candidates.is_empty() { "There is none" } else { "Nothing matches" };
            canvas.line(inside, Span::styled(text, canvas.theme.dim));
        }
        self.list.draw(canvas, inside, MATCHES, self.matches.len(), |canvas, mut row, index| {
            let (name, remark, _) = &self.candidates[self.matches[index]];
            canvas.put(&mut row, format!(" {name}  "));
            canvas.put_right(&mut row, Span::styled(format!("{remark} "), canvas.theme.dim));
        });
    }

    fn is_overlay(&self) -> bool {
        true
    }
}
