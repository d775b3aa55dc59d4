//! Bare `tiebreak` and `tiebreak inbox`: opens the inbox, with the profiles that it can switch to.

use std::sync::Arc;

use serde_json::json;

use super::answer::{Answer, Failure};
use super::args::Mode;
use super::connect::Context;
use super::{recover, screen};
use crate::backend::git::Stop;
use crate::backend::{self, Landed, Next, Outcome};
use crate::model::Operation;
use crate::review::Session;
use crate::ui::inbox::{Inbox, Profile};
use crate::ui::review::{Done, Start};
use crate::ui::{self, Exit};

/// What git has stopped on comes first.
pub async fn bare(context: Context) -> Result<Answer, Failure> {
    let resolve = Operation::Resolve { paths: Vec::new() };
    match context.session_and_stop()? {
        (session, None) => run(session, context).await,
        (session, Some(Stop::Conflicts)) => super::review(&context, session, resolve, Mode::default()).await,
        (session, Some(Stop::Waiting(command))) => {
            let waiting = Landed {
                outcome: Outcome::NoChange,
                summary: format!("git {command} is in progress, with no conflicts left"),
                next: Some(Next::Resume(format!("git {command} --continue"))),
                ..Landed::default()
            };
            if screen::require_terminal().is_err() {
                return Ok(waiting.into());
            }
            let offer = Done::new(session, Start::new(resolve), waiting);
            screen::ended(ui::show(offer, context.settings.screen.clone(), None).await?)
        }
    }
}

pub async fn run(session: Session, context: Context) -> Result<Answer, Failure> {
    screen::require_terminal().map_err(|_| {
        Failure::refused(
            "no_terminal",
            "the inbox needs a terminal; tiebreak --help lists the commands that do not",
        )
    })?;
    let (settings, context) = (context.settings.screen.clone(), Arc::new(context));
    let mut profiles = configured(&context);
    let mut current = context.profile_name();
    if current.is_none() && !profiles.is_empty() {
        let (name, first) = (session.backend.location().to_string(), session.clone());
        current = Some(name.clone());
        profiles.push(Profile {
            name,
            remark: "where you began".into(),
            open: Arc::new(move || Ok(first.clone())),
        });
    }
    let exit = ui::show(Inbox::new(session.clone(), current, profiles), settings, None).await?;
    // Leaving the inbox is how it ends. What a review came to was said then, unless the exit cut it short.
    match exit {
        Exit::Failed(error @ backend::Error::Unknown { .. }) if !session.journal.unsettled().is_empty() => {
            Err(error.into())
        }
        Exit::Failed(error) if error.code() == "journal" => Err(error.into()),
        _ => {
            recover::mention_unsettled(&session);
            Ok(Answer::new(&json!({}), Vec::new()))
        }
    }
}

fn configured(context: &Arc<Context>) -> Vec<Profile> {
    let profiles = context.settings.profiles.iter().map(|(name, profile)| {
        let (context, profile) = (context.clone(), profile.clone());
        let open = move || {
            context
                .session_with(&profile)
                .map_err(|failure| backend::Error::refused("profile", failure.message()))
        };
        Profile { name: name.clone(), remark: "profile".into(), open: Arc::new(open) }
    });
    profiles.collect()
}
