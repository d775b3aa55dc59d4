//! `tiebreak file`, and its `--auto` mode, which makes it a merge driver.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::answer::{Answer, Exit, Failure};
use super::args::Mode;
use super::connect::Context;
use crate::backend::files::{Files, Inputs};
use crate::backend::unobserved;
use crate::merge;
use crate::model::{Choices, Count, Operation, Sides};
use crate::review::{self, Confirmed, Session};

#[derive(Debug, Args)]
pub struct FileArgs {
    /// The common ancestor; an empty file if there is none
    base: PathBuf,
    /// What is already there
    ours: PathBuf,
    /// What comes in
    theirs: PathBuf,
    /// Where the result goes; it may be one of the three
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    /// The file's real name, which gives its format [default: OUT]
    #[arg(long, value_name = "NAME")]
    path: Option<PathBuf>,
    /// The length of the conflict markers that --auto leaves
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..=1000))]
    marker_size: u16,
    /// What to call OURS [default: its file name]
    #[arg(long, value_name = "NAME")]
    ours_name: Option<String>,
    /// What to call THEIRS [default: its file name]
    #[arg(long, value_name = "NAME")]
    theirs_name: Option<String>,
    /// Take suggestions without a screen; leave markers for the rest and exit 1
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "sure")]
    #[arg(conflicts_with_all = ["way", "from", "check"])]
    auto: Option<Auto>,
    #[command(flatten)]
    mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Auto {
    /// Only those that keep what both sides meant
    Sure,
    /// The first suggestion for every conflict
    First,
}

pub async fn run(context: &Context, args: FileArgs) -> Result<Answer, Failure> {
    let name = |given: Option<String>, path: &PathBuf| {
        given.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into())
    };
    let sides = Sides {
        base: "base".into(),
        ours: name(args.ours_name, &args.ours),
        theirs: name(args.theirs_name, &args.theirs),
    };
    let inputs = Inputs {
        name: args.path.as_deref().unwrap_or(&args.out).into(),
        base: args.base,
        ours: args.ours,
        theirs: args.theirs,
        sides,
        marker_size: args.marker_size.into(),
        driver: args.auto.is_some(),
    };
    let session = context.session_on(Arc::new(Files::new(args.out, Some(inputs))?));
    match args.auto {
        Some(auto) => drive(&session, auto).await,
        None => super::review(context, session, Operation::File, args.mode).await,
    }
}

async fn drive(session: &Session, auto: Auto) -> Result<Answer, Failure> {
    let plan = session.backend.plan(&Operation::File, &unobserved()).await?;
    let preview = plan.preview();
    let mut choices = Choices::default();
    for file in &preview.files {
        choices.decisions.extend(merge::auto_decide(&file.path, &file.document, auto == Auto::Sure));
    }
    let left = preview.conflicts().count() - choices.decisions.len();
    let unresolved = |what: String| {
        let path = preview.files.first().map(|file| file.path.to_string()).unwrap_or_default();
        Failure::new(Exit::Unfinished, "unresolved_conflicts", format!("{path}: {what}"))
    };
    if left > 0 && !preview.abilities.save_early {
        return Err(unresolved("it cannot be merged by line, so nothing was written; take one side".into()));
    }
    let problems = review::problems(&plan, &choices).await?;
    // A driver always writes its best result: git shows that file when the driver reports a conflict.
    let confirmed = Confirmed { choices, message: None, accept_problems: true, early: true };
    let landed = session.submit(&plan, &confirmed, &unobserved()).await?;
    if left > 0 {
        return Err(unresolved(format!("{} left between markers", Count(left, "conflict"))));
    }
    if !problems.is_empty() {
        return Err(review::Error::Problems(problems).into());
    }
    Ok(Answer::from(landed).silent())
}
