//! The traffic screen: the split that is live, a new one to propose, and the earlier ones.

mod live;
mod split;

use ratatui::layout::Rect;
use ratatui::text::Span;

pub use self::live::{Live, draw_live, read_live};
pub use self::split::{add_bars, spell};

use self::split::{Bars, WHOLE};
use super::canvas::{Canvas, Heading, take_left, take_top};
use super::commands::Command;
use super::effects::Effects;
use super::inbox::branch_candidates;
use super::overlays::{Picker, Prompt};
use super::review::{Opening, Start};
use super::screen::{Action, Offers, Screen};
use super::widgets::{Fetched, List, Pulse, age, cell, title_bar, widest};
use crate::model::{Branch, Deployment, Operation, TrafficChange};
use crate::review::Session;

const BRANCHES: &str = "branches";
const EARLIER: &str = "earlier";
const MOST_DEPLOYMENTS: usize = 200;
const STEP: u32 = 5;

pub struct Deployments {
    session: Session,
    deployments: Fetched<Vec<Deployment>>,
    live: Live,
    /// Those with traffic, then those that had some or were added. Their order stays once it is shown.
    names: Vec<String>,
    change: TrafficChange,
    /// The branch to put the cursor on, once it is listed.
    wanted: Option<String>,
    list: List,
    earlier: List,
    pulse: Pulse,
}

impl Deployments {
    pub fn new(session: Session, branch: Option<String>) -> Self {
        Self {
            session,
            deployments: Fetched::default(),
            live: Live::default(),
            names: Vec::new(),
            change: TrafficChange::default(),
            wanted: branch,
            list: List::default(),
            earlier: List::default(),
            pulse: Pulse::default(),
        }
    }

    fn earlier(&self) -> &[Deployment] {
        self.deployments.items().get(1..).unwrap_or_default()
    }

    fn is_changed(&self) -> bool {
        self.change.before != self.change.after
    }

    /// A proposal was made for the split that it started from, so it goes when that does.
    fn take_deployments(&mut self, effects: &mut Effects) {
        let deployments = self.deployments.items();
        let now = deployments.first().map(|live| live.traffic.clone()).unwrap_or_default();
        if now != self.change.before {
            if self.is_changed() && now != self.change.after {
                effects.discard_input();
                effects.warn("Someone else has changed the split");
            }
            self.change = TrafficChange { before: now.clone(), after: now };
            self.earlier.selected = 0;
        }
        for name in deployments.iter().flat_map(|deployment| split::by_share(&deployment.traffic)) {
            if !self.names.contains(name) {
                self.names.push(name.clone());
            }
        }
        if let Some(wanted) = self.wanted.take() {
            self.list.selected = self.names.iter().position(|name| *name == wanted).unwrap_or_default();
        }
    }

    fn set_share(&mut self, share: impl FnOnce(u32) -> u32) {
        let Some(branch) = self.names.get(self.list.selected) else { return };
        let share = share(self.change.after.get(branch).copied().unwrap_or_default());
        let Some(heir) = self.names.iter().find(|name| *name != branch) else { return };
        self.change.after = split::with_share(&self.change.after, branch, share, heir);
    }

    fn ask_share(&self, effects: &mut Effects) {
        let Some(branch) = self.names.get(self.list.selected) else { return };
        let set = |this: &mut Self, text: String, effects: &mut Effects| match text
            .trim()
            .trim_end_matches('%')
            .parse()
        {
            Ok(share @ 0..=WHOLE) => this.set_share(|_| share),
            _ => effects.warn("Give a whole number from 0 to 100"),
        };
        effects.open(Prompt::new(format!("The share of {branch}, in percent"), "", set));
    }

    fn ask_branch(&self, effects: &mut Effects) {
        let (backend, listed) = (self.session.backend.clone(), self.names.clone());
        let is_fit = move |branch: &Branch| branch.published && !listed.contains(&branch.name);
        let add = |this: &mut Self, name, _: &mut Effects| {
            this.list.selected = this.names.len();
            this.names.push(name);
        };
        let picker = Picker::new("Add a published branch to the split", Vec::new(), add);
        effects.open(picker.loading(|observer| branch_candidates(backend, is_fit, observer)));
    }

    fn review(&mut self, operation: Operation, effects: &mut Effects) {
        self.pulse.cover(Opening::new(self.session.clone(), Start::new(operation)), effects);
    }

    fn draw_split(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let remark = match self.deployments.items().first() {
            _ if self.is_changed() => Span::styled("not deployed yet", theme.warning),
            Some(live) => Span::styled(format!("by {} · {}", live.author, age(live.time)), theme.dim),
            None => Span::default(),
        };
        let heading = Heading {
            title: Span::styled("Split", theme.strong).into(),
            remark: remark.into(),
            focused: true,
        };
        let mut inside = canvas.panel(area, heading);
        let bars = Bars::new(self.names.iter(), inside.width.saturating_sub(2));
        let mut top = take_top(&mut inside, 1);
        take_left(&mut top, 2);
        canvas.line(top, bars.heading(theme));
        self.list.draw(canvas, inside, BRANCHES, self.names.len(), |canvas, mut row, index| {
            take_left(&mut row, 1);
            canvas.line(row, bars.row(&self.names[index], &self.change, theme));
        });
    }

    fn draw_earlier(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let earlier = self.deployments.items().get(1..).unwrap_or_default();
        let mut heading = Heading::new("Earlier splits");
        if !earlier.is_empty() {
            let [next, previous, bring] =
                [Command::Next, Command::Previous, Command::BringBack].map(|it| canvas.key(it));
            let words = |text| Span::styled(text, theme.dim);
            heading.remark =
                vec![next, words("/"), previous, words(" choose  "), bring, words(" bring it back")].into();
        }
        let inside = canvas.panel(area, heading);
        let authors = widest(earlier.iter().map(|it| &it.author)).min(inside.width / 5);
        if earlier.is_empty() {
            canvas.line(inside, Span::styled("  The split has never changed.", theme.dim));
        }
        self.earlier.draw(canvas, inside, EARLIER, earlier.len(), |canvas, mut row, index| {
            let Deployment { traffic, author, time, reason, .. } = &earlier[index];
            cell(canvas, &mut row, 12, Span::styled(format!(" {}", age(*time)), theme.dim));
            cell(canvas, &mut row, authors, Span::styled(author, theme.dim));
            canvas.put(&mut row, spell(traffic));
            canvas.line(row, Span::styled(format!("  {}", reason.as_deref().unwrap_or_default()), theme.dim));
        });
    }
}

impl Screen for Deployments {
    fn offer(&self, offers: &mut Offers) {
        use Command::*;
        if self.is_changed() {
            offers.hint(&[Accept], "review and deploy");
            offers.hint(&[Back], "start again");
        }
        let is_shared = self.names.len() > 1;
        if is_shared {
            offers.hint(&[Down, Up], "branch");
            offers.hint(&[Drain], "no traffic");
            offers.hint(&[More, Less], "shift");
        }
        if !self.earlier().is_empty() {
            offers.hint(&[BringBack], "bring back");
        }
        offers.hint(&[Back], "back");
        if self.deployments.value.is_some() {
            offers.hint(&[AddBranch], "add a branch");
        }
        if is_shared {
            offers.hint(&[AllTraffic], "all traffic");
            offers.hint(&[SetShare], "type a share");
        }
        offers.hint(&[Refresh], "refresh");
        offers.add(&[Next, Previous]);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let earlier = self.earlier().len();
        match action {
            Action::Run(Command::Back) if self.is_changed() => self.change.after = self.change.before.clone(),
            Action::Run(Command::Back) => effects.close(),
            Action::Run(Command::Accept) => {
                self.review(Operation::Deploy { traffic: self.change.after.clone() }, effects)
            }
            Action::Run(Command::BringBack) => {
                if let Some(traffic) = self.earlier().get(self.earlier.selected).map(|it| it.traffic.clone())
                {
                    self.review(Operation::Deploy { traffic }, effects);
                }
            }
            Action::Run(Command::Drain) => self.set_share(|_| 0),
            Action::Run(Command::AllTraffic) => self.set_share(|_| WHOLE),
            Action::Run(Command::More) => self.set_share(|share| share.saturating_add(STEP)),
            Action::Run(Command::Less) => self.set_share(|share| share.saturating_sub(STEP)),
            Action::Run(Command::SetShare) => self.ask_share(effects),
            Action::Run(Command::AddBranch) => self.ask_branch(effects),
            Action::Run(Command::Refresh) => self.uncovered(effects),
            Action::Run(command @ (Command::Next | Command::Previous)) => {
                self.earlier.step(command == Command::Next, earlier);
            }
            Action::Click(spot) | Action::Wheel(spot, _) if spot.name == EARLIER => {
                self.earlier.act(action, EARLIER, earlier);
            }
            _ => _ = self.list.act(action, BRANCHES, self.names.len()),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        let backend = &self.session.backend;
        let read =
            async |backend, observer| live::read_deployments(&backend, MOST_DEPLOYMENTS, &observer).await;
        self.deployments.fetch(effects, |this: &mut Self| &mut this.deployments, backend, read);
        self.live.fetch(effects, |this: &mut Self| &mut this.live, backend, read_live);
        if self.deployments.take_news() {
            self.take_deployments(effects);
        }
    }

    fn tick(&mut self, effects: &mut Effects) {
        if self.pulse.every(5) {
            self.deployments.poll();
            self.live.poll();
            self.prepare(effects);
        }
    }

    fn uncovered(&mut self, _effects: &mut Effects) {
        self.pulse.covered = false;
        self.deployments.expire();
        self.live.expire();
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        title_bar(canvas, &mut area, "traffic", &self.session.backend.location().to_string(), "");
        if self.deployments.value.is_none() {
            return self.deployments.draw_absence(canvas, area);
        }
        self.deployments.draw_trouble(canvas, &mut area);
        draw_live(&self.live, canvas, &mut area);
        let height = split::room_for(self.names.len(), area);
        self.draw_split(canvas, take_top(&mut area, height));
        self.draw_earlier(canvas, area);
    }
}
