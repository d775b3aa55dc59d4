//! `tiebreak draft`: the user's unpublished work on a branch.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use clap::Subcommand;
use serde_json::json;

use super::answer::{Answer, Failure, progress, warn};
use super::headless::read_input;
use super::history::{OnBranch, content};
use super::write;
use crate::backend::{Error, Landed, Outcome};
use crate::merge;
use crate::model::{Command, DraftContent, short};
use crate::review::Session;
use crate::ui::editor_command;

#[derive(Debug, Subcommand)]
pub enum DraftCommand {
    /// Make a JSON file your draft; - is standard input
    Save {
        file: PathBuf,
        /// The version that the file was made from [default: the one last shown here, else the tip]
        #[arg(long, value_name = "VERSION")]
        base: Option<String>,
        #[command(flatten)]
        branch: OnBranch,
    },
    /// Print your draft
    Show(OnBranch),
    /// Open your draft, or else the tip, in $VISUAL or $EDITOR, and save the result as your draft
    Edit(OnBranch),
    /// Delete your draft, keeping a copy on this machine
    Discard(OnBranch),
}

pub async fn run(session: &Session, command: DraftCommand) -> Result<Answer, Failure> {
    match command {
        DraftCommand::Save { file, base, branch: OnBranch { branch } } => {
            write(session, Command::SaveDraft { branch, config: read_config(&file)?, base, from_file: true })
                .await
        }
        DraftCommand::Show(OnBranch { branch }) => {
            let DraftContent { draft, config, changes } =
                session.backend.draft(branch.as_deref(), &progress()).await?;
            let about = json!({
                "draft_hash": draft.hash, "base_version_id": draft.base, "branch": draft.branch, "stale": draft.stale,
            });
            let heading =
                format!("draft {} of {}, based on {}", draft.hash, draft.branch, short(&draft.base));
            content(&*session.backend, about, heading, config, &changes).await
        }
        DraftCommand::Edit(OnBranch { branch }) => edit(session, branch).await,
        DraftCommand::Discard(OnBranch { branch }) => write(session, Command::DiscardDraft { branch }).await,
    }
}

/// Checked here, where the message can name the file.
pub fn read_config(path: &Path) -> Result<Bytes, Failure> {
    let text = read_input(path)?;
    merge::check_config(text.as_bytes()).map_err(|error| {
        Failure::refused("invalid_config", format!("{}: {error}; fix it and try again", path.display()))
    })?;
    Ok(text.into())
}

async fn edit(session: &Session, branch: Option<String>) -> Result<Answer, Failure> {
    let backend = &session.backend;
    if !backend.capabilities().edit_drafts {
        // With no agent chosen, this is the better message.
        backend.draft(branch.as_deref(), &progress()).await?;
        return Err(Error::unsupported("editing the draft").into());
    }
    let (config, base) = match backend.draft(branch.as_deref(), &progress()).await {
        Ok(content) => (content.config, content.draft.base),
        Err(error) if error.code() == "draft_not_found" => {
            let tip = backend.show(branch.as_deref(), &progress()).await?;
            (tip.config, tip.version.id)
        }
        Err(error) => return Err(error.into()),
    };
    let config = config.unwrap_or_default();
    let failed =
        |error| Failure::refused("editor", format!("cannot edit a temporary file: {error}; check TMPDIR"));
    let mut file =
        tempfile::Builder::new().prefix("tiebreak-draft-").suffix(".json").tempfile().map_err(failed)?;
    std::fs::write(file.path(), &config).map_err(failed)?;
    // From here the file outlives a failure, and a signal too.
    file.disable_cleanup(true);
    let saved = edit_and_save(session, file.path(), &config, branch, &base).await;
    if saved.is_err() {
        warn(&format!(
            "your text is in {}; save it with tiebreak draft save --base {}",
            file.path().display(),
            short(&base)
        ));
    }
    file.disable_cleanup(saved.is_err());
    saved
}

async fn edit_and_save(
    session: &Session,
    file: &Path,
    original: &[u8],
    branch: Option<String>,
    base: &str,
) -> Result<Answer, Failure> {
    let failed = |cause: String| {
        Failure::refused("editor", format!("the editor failed ({cause}); check VISUAL and EDITOR"))
    };
    let status =
        editor_command(file).stdout(std::io::stderr()).status().map_err(|error| failed(error.to_string()))?;
    if !status.success() {
        return Err(failed(status.to_string()));
    }
    let config = read_config(file)?;
    if config.trim_ascii() == original.trim_ascii() {
        let summary = "Nothing was changed, so nothing was saved".into();
        return Ok(Landed { outcome: Outcome::NoChange, summary, ..Landed::default() }.into());
    }
    write(session, Command::SaveDraft { branch, config, base: Some(base.into()), from_file: false }).await
}
