//! The commands that read history: `log`, `show`, `diff`, `blame` and `timeline`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::answer::{Answer, Failure, progress, warn};
use super::diff::patches;
use crate::backend::{Backend, gather};
use crate::model::{Blame, Change, Event, Spot, Version, VersionContent, shares, short};
use crate::review::Session;

#[derive(Debug, Subcommand)]
pub enum HistoryCommand {
    /// List a branch's versions, newest first
    Log {
        #[command(flatten)]
        branch: OnBranch,
        #[command(flatten)]
        limit: Limit,
    },
    /// Print a version: its configuration, or what the commit changed
    Show {
        /// An id or a branch [default: the tip of --branch]
        version: Option<String>,
        #[command(flatten)]
        branch: OnBranch,
    },
    /// Print what changed between two versions
    Diff {
        /// An id or a branch
        from: String,
        /// [default: the tip of the current branch; of main on a service]
        to: Option<String>,
    },
    /// Find the version that last changed a field or a line
    Blame {
        /// The file, in git
        path: Option<PathBuf>,
        /// A JSON Pointer, such as /prompt
        #[arg(long, value_name = "POINTER")]
        field: Option<String>,
        /// A line of the field, or else of the file, counted from 1
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        line: Option<u32>,
        /// Start from this version or branch [default: the current one; main on a service]
        #[arg(long, value_name = "VERSION", visible_alias = "branch")]
        at: Option<String>,
    },
    /// List versions, merges, approvals and deployments together, newest first
    Timeline {
        /// Only this branch, and deployments
        #[arg(long)]
        branch: Option<String>,
        #[command(flatten)]
        limit: Limit,
    },
}

#[derive(Debug, Args)]
pub struct OnBranch {
    /// [default: the current one; main on a service]
    #[arg(long)]
    pub branch: Option<String>,
}

#[derive(Debug, Args)]
pub struct Limit {
    /// At most this many [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

impl Limit {
    pub fn get(&self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }
}

pub async fn run(session: &Session, command: HistoryCommand, json: bool) -> Result<Answer, Failure> {
    let (backend, observer) = (&*session.backend, &progress());
    match command {
        HistoryCommand::Log { branch: OnBranch { branch }, limit } => {
            let branch = branch.as_deref();
            let versions =
                gather(limit.get(), |paging| async move { backend.log(branch, &paging, observer).await })
                    .await?;
            Ok(listed("versions", versions, version_line, json))
        }
        HistoryCommand::Show { version, branch } => {
            show(backend, version.as_deref(), branch.branch.as_deref()).await
        }
        HistoryCommand::Diff { from, to } => {
            let (changes, lines) =
                patches(backend, &backend.diff(&from, to.as_deref(), observer).await?).await?;
            Ok(Answer::new(&json!({"changes": changes}), lines))
        }
        HistoryCommand::Blame { path, field, line, at } => {
            let spot =
                Spot { path: path.map(|path| Path::new(".").join(path).as_path().into()), field, line };
            let Blame { version, exact } = backend.blame(at.as_deref(), &spot, observer).await?;
            let mut lines = vec![version_line(&version)];
            lines.extend((!exact).then(|| "The search stopped here; the change may be older.".into()));
            Ok(Answer::new(&json!({"version": version, "exact": exact}), lines))
        }
        HistoryCommand::Timeline { branch, limit } => {
            let branch = branch.as_deref();
            let events =
                gather(
                    limit.get(),
                    |paging| async move { backend.timeline(branch, &paging, observer).await },
                )
                .await?;
            Ok(listed("events", events, event_line, json))
        }
    }
}

/// A history may be long, so only the form that will be printed is built.
fn listed<T: Serialize>(name: &str, items: Vec<T>, line: fn(&T) -> String, json: bool) -> Answer {
    match json {
        true => Answer::new(&BTreeMap::from([(name, items)]), Vec::new()),
        false => Answer::new(&(), items.iter().map(line).collect()),
    }
}

async fn show(
    backend: &(dyn Backend + 'static),
    asked: Option<&str>,
    branch: Option<&str>,
) -> Result<Answer, Failure> {
    let observer = progress();
    let VersionContent { version, config, changes } = backend.show(asked.or(branch), &observer).await?;

    if let Err(error) = backend.note_shown(branch.or(asked), &version.id, &observer).await {
        warn(&format!("{error}; pass --base {} when you save a draft made from this", short(&version.id)));
    }
    let Version { id, parents, message, author, time } = &version;
    let about =
        json!({"version": id, "parents": parents, "message": message, "author": author, "time": time});
    content(backend, about, version_line(&version), config, &changes).await
}

/// A configuration is printed alone, so that the output can be saved, edited and sent back.
pub async fn content(
    backend: &(dyn Backend + 'static),
    mut about: serde_json::Value,
    heading: String,
    config: Option<Bytes>,
    changes: &[Change],
) -> Result<Answer, Failure> {
    let Some(config) = config else {
        let (changes, lines) = patches(backend, changes).await?;
        (about["config"], about["changes"]) = (json!(null), changes);
        return Ok(Answer::new(&about, [vec![heading, String::new()], lines].concat()));
    };
    let answer = WithConfig::new(about, &config)?;
    Ok(Answer::document(&answer, answer.config.get().into()))
}

/// An answer with a configuration in it as it stands, since a `Value` would respell its numbers.
#[derive(Serialize)]
pub struct WithConfig<'a> {
    #[serde(flatten)]
    about: serde_json::Value,
    config: &'a RawValue,
}

impl<'a> WithConfig<'a> {
    pub fn new(about: serde_json::Value, config: &'a [u8]) -> Result<Self, Failure> {
        let config = serde_json::from_slice(config).map_err(|error| {
            Failure::refused("bad_answer", format!("the configuration is not JSON: {error}"))
        })?;
        Ok(Self { about, config })
    }
}

/// In the user's time zone.
pub fn when(time: i64) -> String {
    let time = jiff::Timestamp::from_second(time).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
}

fn version_line(version: &Version) -> String {
    format!("{}  {}  {}  {}", short(&version.id), when(version.time), version.author, version.subject())
}

fn event_line(event: &Event) -> String {
    let mut words = vec![when(event.time), event.actor.clone(), event.kind.clone()];
    words.extend(event.branch.clone());
    words.extend(event.version.as_deref().map(|version| short(version).into()));
    words.extend(event.proposal.as_ref().map(|id| format!("proposal {id}")));
    match &event.traffic {
        Some(traffic) => words.push(shares(traffic).join(" ")),
        None => words.extend(event.message.lines().next().map(String::from)),
    }
    words.extend(
        event
            .reason
            .as_ref()
            .map(|reason| format!("({}: {reason})", event.bypass.as_deref().unwrap_or("reason"))),
    );
    words.join("  ")
}
