//! `tiebreak demo`: a sandbox with conflicts waiting, which touches nothing outside itself.

mod repository;

use std::io;
use std::sync::Arc;

use super::answer::{Answer, Failure};
use super::args::Mode;
use super::connect::Context;
use super::screen;
use crate::backend::Location;
use crate::model::{MergeStyle, Operation};
use crate::review::{Journal, Session};
use crate::ui::Extra;
use repository::Repository;

fn failed(error: io::Error) -> Failure {
    Failure::refused(
        "demo",
        format!("cannot set up the demo: {error}; it needs git and a writable temporary folder"),
    )
}

pub async fn run(context: &Context) -> Result<Answer, Failure> {
    screen::require_terminal()?;
    let sandbox = tempfile::Builder::new().prefix("tiebreak-demo-").tempdir().map_err(failed)?;
    let repository = Arc::new(Repository::create(sandbox.path().join("billing-gateway")).map_err(failed)?);
    let backend = context.session_at(&Location::Git { dir: repository.dir.as_path().into() })?.backend;
    let session = Session { backend, journal: Journal::at(sandbox.path().join("state")) };
    let colleague = Extra {
        label: "let a colleague push".into(),
        action: Arc::new(move || {
            let repository = repository.clone();
            Box::pin(async move {
                let push = tokio::task::spawn_blocking(move || repository.push_as_colleague());
                push.await.map_err(io::Error::other).flatten().map_err(|error| error.to_string())
            })
        }),
    };
    let operation =
        Operation::Merge { source: "feature/limits".into(), into: None, style: MergeStyle::Default };
    screen::run(context, session, operation, Mode::default(), Some(colleague)).await
}
