//! Moves the inbox to another agent or profile.

use std::sync::Arc;

use super::Inbox;
use super::sources::read_agents;
use crate::backend;
use crate::review::Session;
use crate::ui::effects::Effects;
use crate::ui::overlays::{Notice, Picker};

/// Somewhere else that the inbox can go.
#[derive(Clone)]
pub struct Profile {
    pub name: String,
    pub remark: String,
    /// May block, and may prompt on the terminal for a token.
    pub open: Arc<dyn Fn() -> backend::Result<Session> + Send + Sync>,
}

enum Destination {
    Profile(Profile),
    Agent(String),
}

impl Inbox {
    pub(super) fn can_switch(&self) -> bool {
        self.profiles.iter().any(|profile| Some(&profile.name) != self.profile.as_ref())
            || self.sources.agents.items().len() > 1
    }

    pub(super) fn ask_destination(&self, effects: &mut Effects) {
        let others = self.profiles.iter().filter(|profile| Some(&profile.name) != self.profile.as_ref());
        let profiles =
            others.map(|it| (it.name.clone(), it.remark.clone(), Destination::Profile(it.clone())));
        let backend = self.session.backend.clone();
        let agents = async move |observer| {
            let agents = read_agents(backend, observer).await?.into_iter();
            Ok(agents.map(|it| (it.name, "agent".into(), Destination::Agent(it.key))).collect())
        };
        let go = |this: &mut Self, destination, effects: &mut Effects| match destination {
            Destination::Profile(profile) => this.open_profile(profile, effects),
            Destination::Agent(key) => this.open_agent(&key, effects),
        };
        effects.open(Picker::new("Switch to", profiles.collect(), go).loading(agents));
    }

    pub(super) fn open_agent(&mut self, key: &str, effects: &mut Effects) {
        let journal = self.session.journal.clone();
        let session = self.session.backend.with_agent(key).map(|backend| Session { backend, journal });
        self.arrive(session, self.profile.clone(), effects);
    }

    fn open_profile(&mut self, Profile { name, open, .. }: Profile, effects: &mut Effects) {
        let work = move |observer: backend::Observer| {
            let _terminal = observer.borrow_terminal();
            open()
        };
        self.working = Some(effects.compute(work, |this: &mut Self, session, effects| {
            this.working = None;
            this.arrive(session, Some(name), effects);
        }));
    }

    fn arrive(&mut self, session: backend::Result<Session>, profile: Option<String>, effects: &mut Effects) {
        match session {
            Ok(session) => {
                *self = Self {
                    tip: self.tip.take(),
                    ..Self::new(session, profile, std::mem::take(&mut self.profiles))
                };
                effects.discard_input();
            }
            Err(error) => effects.open(Notice::error(&error)),
        }
    }
}
