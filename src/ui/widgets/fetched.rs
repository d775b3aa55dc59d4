//! A value that loads behind the screen that shows it, and the clock that keeps it current.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::banner;
use crate::backend::{self, Observer};
use crate::ui::canvas::Canvas;
use crate::ui::effects::{Effects, Job};
use crate::ui::screen::Screen;

pub struct Fetched<T> {
    /// The last answer, which stays while a newer one loads.
    pub value: Option<T>,
    failure: Option<String>,
    job: Option<Job>,
    asked: bool,
    news: bool,
}

impl<T> Default for Fetched<T> {
    fn default() -> Self {
        Self { value: None, failure: None, job: None, asked: false, news: false }
    }
}

impl<T: Send + 'static> Fetched<T> {
    /// Starts `work` unless it has been asked for already. `place` finds this value in its screen.
    pub fn fetch<S: Screen, A: Clone + Send + 'static, F>(
        &mut self,
        effects: &mut Effects,
        place: impl FnOnce(&mut S) -> &mut Self + Send + 'static,
        source: &A,
        work: impl FnOnce(A, Observer) -> F + Send + 'static,
    ) where
        F: Future<Output = backend::Result<T>> + Send + 'static,
    {
        if std::mem::replace(&mut self.asked, true) {
            return;
        }
        let source = source.clone();
        let keep = |screen: &mut S, answer: backend::Result<T>, _: &mut Effects| {
            let this = place(screen);
            this.job = None;
            match answer {
                Ok(value) => (this.value, this.failure, this.news) = (Some(value), None, true),
                Err(error) => this.failure = Some(error.to_string()),
            }
        };
        self.job = Some(effects.run(|observer| work(source, observer), keep));
    }

    /// The next [`Self::fetch`] asks again, since even an answer on its way may be out of date.
    pub fn expire(&mut self) {
        (self.asked, self.job) = (false, None);
    }

    /// As [`Self::expire`], but lets a slow answer arrive first.
    pub fn poll(&mut self) {
        self.asked &= self.job.is_some();
    }

    /// Whether an answer has come since the last call.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.news)
    }

    pub fn is_loading(&self) -> bool {
        self.value.is_none() && self.job.is_some()
    }

    /// Why the value is missing or may be old: a retry, or the last failure.
    pub fn trouble(&self) -> Option<String> {
        self.job.as_ref().and_then(Job::note).or_else(|| self.failure.clone())
    }

    /// Takes a banner off the top of `area` if there is trouble.
    pub fn draw_trouble(&self, canvas: &mut Canvas, area: &mut Rect) {
        if let Some(trouble) = self.trouble() {
            banner(canvas, area, "⚠", &trouble);
        }
    }

    /// Stands in for a value that is not there.
    pub fn draw_absence(&self, canvas: &mut Canvas, mut area: Rect) {
        self.draw_trouble(canvas, &mut area);
        if self.is_loading() {
            let spinner = canvas.spinner();
            canvas.line(area, vec![" ".into(), spinner, Span::styled(" Loading", canvas.theme.dim)]);
        }
    }
}

impl<T> Fetched<Vec<T>> {
    pub fn items(&self) -> &[T] {
        self.value.as_deref().unwrap_or_default()
    }
}

/// Tells a screen when to look again, which it need not while another covers it.
#[derive(Default)]
pub struct Pulse {
    ticks: u32,
    pub covered: bool,
}

impl Pulse {
    /// Call this on each tick.
    pub fn every(&mut self, seconds: u32) -> bool {
        self.ticks = (self.ticks + 1) % seconds;
        self.ticks == 0 && !self.covered
    }

    /// Opens `screen` over the one that has this pulse.
    pub fn cover(&mut self, screen: impl Screen, effects: &mut Effects) {
        self.covered = true;
        effects.open(screen);
    }
}
