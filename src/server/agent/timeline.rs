//! The timeline: who did what to an agent, and when.

use super::Scope;
use crate::server::error::Result;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{Event, EventKind, Page, TimelineQuery, Version};

impl Scope<'_> {
    /// Something that the caller does now.
    pub(super) fn event(&self, kind: EventKind, branch: Option<&str>, message: String) -> Event {
        Event {
            number: 0,
            kind,
            actor: self.caller.user.clone(),
            created_at: self.now,
            message,
            branch: branch.map(String::from),
            version_id: None,
            proposal_id: None,
            traffic: None,
            reason: None,
            bypass: None,
            transaction_id: self.transaction_id,
        }
    }

    pub(super) fn version_event(&self, kind: EventKind, version: &Version) -> Event {
        let Version { id, branch, message, proposal_id, reason, bypass, .. } = version.clone();
        Event {
            version_id: Some(id),
            proposal_id,
            reason,
            bypass,
            ..self.event(kind, Some(&branch), message)
        }
    }

    /// Gives the event its number, and returns that.
    pub(super) async fn log(&mut self, mut event: Event) -> Result<i64> {
        let agent = &self.agent.id;
        event.number =
            self.tx.number("SELECT MAX(number) FROM events WHERE agent = $1", args![agent]).await? + 1;
        let branch = event.branch.as_deref().unwrap_or_default();
        let insert = "INSERT INTO events VALUES ($1, $2, $3, $4)";
        self.tx.run(insert, args![agent, event.number, branch, &json(&event)?]).await?;
        Ok(event.number)
    }

    pub async fn timeline(&mut self, query: TimelineQuery, window: Window) -> Result<Page<Event>> {
        let branch = match query.branch {
            Some(name) => self.branch(&name).await?.name,
            None => String::new(),
        };
        let select = "SELECT record FROM events WHERE agent = $1 AND number < $2 \
                      AND ($3 = '' OR branch IN ($3, '')) ORDER BY number DESC LIMIT $4";
        let before = window.number_or(i64::MAX)?;
        let events = self.tx.records(select, args![&self.agent.id, before, &branch, window.rows()]).await?;
        Ok(window.page(events, |event: &Event| event.number))
    }
}
