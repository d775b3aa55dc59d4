//! `--preview`, `--decisions`, `--yes` and `--export`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use tokio::signal::unix::SignalKind;

use super::answer::{Answer, Exit, Failure, progress};
use super::args::Mode;
use super::preview::Shown;
use super::signals::Signals;
use crate::backend::{self, Observer, Plan};
use crate::model::{Choices, MAX_TEXT_BYTES, Operation};
use crate::review::{self, Confirmed, Export, Review, Session, Submission};

/// Room for several edits of the largest text file.
const MAX_INPUT_BYTES: usize = 4 * MAX_TEXT_BYTES;

pub async fn run(session: &Session, operation: &Operation, mode: &Mode) -> Result<Answer, Failure> {
    let submission =
        mode.decisions.as_ref().or(mode.from.as_ref()).map(|path| read_submission(path)).transpose()?;
    let observer = progress();
    let plan = match session.backend.plan(operation, &observer).await {
        Err(error @ backend::Error::Stale { .. }) => {
            return Err(with_next_preview(session, error, None).await);
        }
        other => other?,
    };
    if let Some(format) = mode.export {
        return export(session, &plan, submission, format).await;
    }
    let choices = match submission.as_ref().map(|submission| submission.choices(plan.preview())).transpose() {
        Ok(choices) => choices.unwrap_or_default(),
        Err(error) => return Err(with_preview(error, &plan, &Choices::default())),
    };
    let plan = Session::advance(&plan, &choices, &observer).await?;
    if mode.preview {
        let problems = review::problems(&plan, &choices).await?;
        let shown = Shown { preview: plan.preview(), choices: &choices, problems: &problems };
        let exit = if shown.is_ready() { Exit::Done } else { Exit::Unfinished };
        let (json, lines) = shown.forms();
        return Ok(Answer::new(&json, lines).exiting(exit));
    }
    let submission = submission.unwrap_or_default();
    let confirmed = Confirmed {
        choices,
        message: mode.message.clone().or(submission.message),
        accept_problems: mode.accept_problems || submission.accept_problems,
        early: false,
    };
    let landing = land(session, operation, plan.clone(), &confirmed, mode, &observer);
    let Some(command) = &mode.check else { return landing.await };
    let mut signals = Signals::listen(&[SignalKind::terminate(), SignalKind::interrupt()])
        .map_err(|error| Failure::refused("check_failed", format!("cannot run the check: {error}")))?;
    let checked = signals.cut_short(check(&plan, &confirmed, command, mode.accept_problems, &observer)).await;
    checked.ok_or_else(|| {
        Failure::new(Exit::Unfinished, "quit", "the check was interrupted, so nothing was written")
    })??;
    signals.cut_short(landing).await.ok_or_else(|| {
        Failure::new(Exit::Unknown, "outcome_unknown", "the landing was interrupted; run tiebreak recover")
    })?
}

async fn land(
    session: &Session,
    operation: &Operation,
    plan: Arc<dyn Plan>,
    confirmed: &Confirmed,
    mode: &Mode,
    observer: &Observer,
) -> Result<Answer, Failure> {
    let plan = match &mode.reason {
        Some(reason) => plan.with_reason(reason)?,
        None => plan,
    };
    match session.submit(&plan, confirmed, observer).await {
        Ok(landed) => Ok(landed.into()),
        Err(review::Error::Backend(error @ backend::Error::Stale { .. })) => {
            Err(with_next_preview(session, error, Some(operation)).await)
        }
        Err(error) => Err(with_preview(error, &plan, &confirmed.choices)),
    }
}

/// Adds the preview to decide next: of the operation that the error leads to, or else of `again`.
async fn with_next_preview(session: &Session, error: backend::Error, again: Option<&Operation>) -> Failure {
    let Some(operation) = error.instead().or(again) else { return error.into() };
    match session.backend.plan(operation, &progress()).await {
        Ok(fresh) => with_preview(error.into(), &fresh, &Choices::default()),
        Err(_) => error.into(),
    }
}

async fn export(
    session: &Session,
    plan: &Arc<dyn Plan>,
    from: Option<Submission>,
    format: Export,
) -> Result<Answer, Failure> {
    let preview = plan.preview().clone();
    let saved = session.journal.slot(session.backend.location(), preview.operation.clone())?.load()?;
    let mut review = Review::reopen(preview, saved.unwrap_or_default()).0;
    if let Some(submission) = from {
        review.adopt(submission.choices(plan.preview())?);
        submission.message.into_iter().for_each(|message| review.set_message(message));
    }
    review.replayed(Session::advance(plan, review.choices(), &progress()).await?.preview().clone());
    if let (decided, all) = review.progress()
        && decided < all
    {
        super::answer::warn(&format!("only {decided} of {all} conflicts are decided in this export"));
    }
    let text = format.render(&review);
    let json = serde_json::from_str(&text).unwrap_or_else(|_| serde_json::json!({"markdown": text}));
    Ok(Answer::document(&json, text))
}

async fn check(
    plan: &Arc<dyn Plan>,
    confirmed: &Confirmed,
    command: &str,
    overridden: bool,
    observer: &Observer,
) -> Result<(), Failure> {
    Session::verify(plan, confirmed).await.map_err(|error| with_preview(error, plan, &confirmed.choices))?;
    let checked = plan.check(&confirmed.choices, command, observer).await?;
    match (checked.passed, overridden) {
        (true, _) => {}
        (false, true) => super::answer::warn("the check failed; landing anyway, as --accept-problems says"),
        (false, false) => {
            let message =
                "the check failed, so nothing was written; fix the result, or pass --accept-problems";
            return Err(Failure::refused("check_failed", message).with_output(&checked.output));
        }
    }
    Ok(())
}

/// A stale or incomplete submission carries the preview to decide next.
fn with_preview(error: review::Error, plan: &Arc<dyn Plan>, choices: &Choices) -> Failure {
    let problems = match &error {
        review::Error::Problems(problems) => problems.clone(),
        _ => plan.preview().problems.clone(),
    };
    let listed = matches!(error, review::Error::Problems(_));
    let failure = Failure::from(error);
    if !matches!(failure.exit(), Exit::Stale | Exit::Unfinished) {
        return failure;
    }
    let (json, lines) = Shown { preview: plan.preview(), choices, problems: &problems }.forms();
    failure.with("preview", json, if listed { Vec::new() } else { lines })
}

/// A JSON file that a person or a script wrote, without its byte order mark. `-` is standard input.
pub fn read_input(path: &Path) -> Result<String, Failure> {
    let read = || {
        let source: Box<dyn Read> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if source.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_INPUT_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MB", MAX_INPUT_BYTES >> 20)));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8; save it in that encoding"))
    };
    let text = read()
        .map_err(|error| Failure::refused("bad_file", format!("cannot read {}: {error}", path.display())))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

pub fn read_submission(path: &Path) -> Result<Submission, Failure> {
    serde_json::from_str(&read_input(path)?).map_err(|error| {
        let shape = r#"{"preview_hash": "…", "decisions": [{"id": "…", "take": "theirs"}]}"#;
        Failure::refused(
            "invalid_decisions",
            format!(
                "{}: {error}; it must be plain JSON such as {shape}, which --export decisions writes",
                path.display()
            ),
        )
    })
}
