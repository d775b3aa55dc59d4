//! `tiebreak demo`: stories to play in a sandbox, which touches nothing outside itself.

mod menu;
mod repository;
mod service;
mod story;

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use futures_util::FutureExt;
use serde_json::json;
use tokio::signal::unix::SignalKind;

pub use self::story::Story;

use self::menu::Menu;
use self::repository::Repository;
use self::service::{AUTHOR, Office, YOU};
use super::answer::{Answer, Failure};
use super::connect::Context;
use super::screen;
use super::signals::Signals;
use crate::backend::Location;
use crate::model::{MergeStyle, Operation};
use crate::review::{Journal, Session};
use crate::ui::commands::TABLE;
use crate::ui::inbox::{Inbox, Profile};
use crate::ui::keymap::Keymap;
use crate::ui::review::{Opening, Start};
use crate::ui::{self, Exit, Extra};

fn failed(error: impl Display) -> Failure {
    Failure::refused(
        "demo",
        format!("cannot set up the demo: {error}; it needs git and a writable temporary folder"),
    )
}

pub async fn run(context: &Context, story: Option<Story>) -> Result<Answer, Failure> {
    screen::require_terminal()?;
    let kinds = [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()];
    let mut signals = Signals::listen(&kinds).map_err(failed)?;
    let sandbox = tempfile::Builder::new().prefix("tiebreak-demo-").tempdir().map_err(failed)?;
    let stories = async {
        match story {
            Some(story) => play(context, story, sandbox.path()).await,
            None => tour(context, sandbox.path()).await,
        }
    };
    let exit = signals.cut_short(stories).await.transpose()?;
    delete(sandbox.path()).await;
    match exit {
        Some(Exit::Landed(landed)) => Ok(landed.into()),
        Some(Exit::Failed(error)) => Err(error.into()),
        _ => Ok(Answer::new(
            &json!({}),
            vec!["The sandbox is deleted. Run tiebreak in a repository of your own.".into()],
        )),
    }
}

/// Work that was cut short may still be writing there for a moment.
async fn delete(sandbox: &Path) {
    for _ in 0..100 {
        if std::fs::remove_dir_all(sandbox).is_ok() || !sandbox.exists() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}

/// The menu, a story, the menu again, until the user quits there.
async fn tour(context: &Context, sandbox: &Path) -> Result<Exit, Failure> {
    let (mut selected, mut finished, mut outcome) = (0, Vec::new(), None);
    loop {
        let menu = Menu::new(selected, finished.clone(), outcome.take());
        let chosen = menu.chosen.clone();
        let exit = ui::show(menu, context.settings.screen.clone(), None).await?;
        let Some(&story) = chosen.get() else { return Ok(exit) };
        selected = Story::value_variants().iter().position(|other| *other == story).unwrap_or_default();
        match play(context, story, sandbox).await? {
            Exit::Landed(landed) => {
                finished.push(story);
                (selected, outcome) = (selected + 1, Some(landed.summary));
            }
            Exit::Failed(error) => outcome = Some(error.to_string()),
            Exit::Quit { .. } => {}
        }
    }
}

/// In a folder of its own, so that no story spoils another, or its own next playing.
async fn play(context: &Context, story: Story, sandbox: &Path) -> Result<Exit, Failure> {
    let dir = tempfile::tempdir_in(sandbox).map_err(failed)?.keep();
    let settings = context.settings.screen.clone();
    let keymap = Keymap::new(&settings)?;
    let tip = TABLE.iter().fold(story.telling().tip.to_string(), |tip, entry| {
        tip.replace(&format!("{{{}}}", entry.name), &keymap.label(entry.command))
    });
    let merge = |source: &str, into: &str| Operation::Merge {
        source: source.into(),
        into: Some(into.into()),
        style: MergeStyle::Default,
    };
    let (operation, (session, colleague)) = match story {
        Story::Merge => (merge("feature/limits", "main"), in_git(context, &dir)?),
        Story::Config => (merge("warmer-tone", "staging"), on_service(&dir).await?),
        Story::Draft => (
            Operation::Reconcile { branch: Some("staging".into()), onto: None, stash: None },
            on_service(&dir).await?,
        ),
        Story::Proposal | Story::Rollback | Story::Traffic => {
            let office = Office::open(&dir).await?;
            let users =
                [YOU, AUTHOR].map(|user| profile(&office, user)).into_iter().collect::<Result<_, _>>()?;
            let mut inbox = Inbox::new(office.session(YOU)?, Some(YOU.into()), users);
            inbox.tip = Some(tip);
            return Ok(ui::show(inbox, settings, None).await?);
        }
    };
    let review = Opening::new(session, Start::new(operation)).with_preface(tip);
    Ok(ui::show(review, settings, Some(colleague)).await?)
}

fn profile(office: &Office, user: &str) -> Result<Profile, Failure> {
    let session = office.session(user)?;
    Ok(Profile {
        name: user.into(),
        remark: "a made-up user".into(),
        open: Arc::new(move || Ok(session.clone())),
    })
}

fn in_git(context: &Context, dir: &Path) -> Result<(Session, Extra), Failure> {
    let repository = Arc::new(Repository::create(dir.join("billing-gateway")).map_err(failed)?);
    let backend = context.session_at(&Location::Git { dir: repository.dir.as_path().into() })?.backend;
    let push = move || {
        let repository = repository.clone();
        let push = tokio::task::spawn_blocking(move || repository.push_as_colleague());
        async move { push.await.map_err(io::Error::other).flatten().map_err(|error| error.to_string()) }
            .boxed()
    };
    let colleague = Extra { label: "let a colleague push".into(), action: Arc::new(push) };
    Ok((Session { backend, journal: Journal::at(dir.join("state")) }, colleague))
}

/// The service runs for as long as the colleague is kept.
async fn on_service(dir: &Path) -> Result<(Session, Extra), Failure> {
    let office = Arc::new(Office::open(dir).await?);
    let session = office.session(YOU)?;
    let publish = move || {
        let office = office.clone();
        async move { office.publish_as_colleague().await }.boxed()
    };
    Ok((session, Extra { label: "let a colleague publish".into(), action: Arc::new(publish) }))
}
