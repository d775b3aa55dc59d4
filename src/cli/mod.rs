//! Arguments and settings in; text, JSON and exit codes out.

mod answer;
mod args;
mod connect;
mod demo;
mod deploy;
mod diff;
mod draft;
mod file;
mod headless;
mod history;
mod inbox;
mod logging;
mod manage;
mod preview;
mod profile;
mod proposal;
mod recover;
mod screen;
mod serve;
mod settings;
mod setup;
mod signals;

use std::ffi::OsString;

use clap::Parser;

pub use answer::Exit;
use answer::{Answer, Failure};
use args::{Cli, Command, Mode};
use connect::Context;

use crate::model::{self, Operation};
use crate::review::Session;

pub async fn run(arguments: Vec<OsString>) -> Exit {
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let json = error.use_stderr() && arguments.iter().any(|argument| argument == "--json");
            let usage = || json.then(|| error.render().to_string().trim().into());
            if let Some(message) = args::git_habit(&error).map(String::from).or_else(usage) {
                return Failure::refused("usage", message).print(json);
            }
            let _ = error.print();
            return if error.use_stderr() { Exit::Refused } else { Exit::Done };
        }
    };
    let json = cli.json;
    let is_server = matches!(cli.command, Some(Command::Serve(_) | Command::Token(_)));
    let _log = match logging::start(is_server) {
        Ok(log) => log,
        Err(failure) => return failure.print(json),
    };
    match dispatch(cli).await {
        Ok(answer) => answer.print(json),
        Err(failure) => failure.print(json),
    }
}

async fn dispatch(cli: Cli) -> Result<Answer, Failure> {
    let context = Context::new(cli.target)?;
    match cli.command {
        None => inbox::bare(context).await,
        Some(Command::Inbox) => inbox::run(context.session()?, context).await,
        Some(Command::Review(command)) => {
            let (operation, mode) = command.into_parts();
            let only_git = matches!(operation, Operation::Resolve { .. } | Operation::Undo);
            let session = if only_git { context.session_preferring_git() } else { context.session() }?;
            review(&context, session, operation, mode).await
        }
        Some(Command::Deploy(args)) => deploy::run(&context, args).await,
        Some(Command::Proposal(command)) => proposal::run(&context, command).await,
        Some(Command::History(command)) => history::run(&context.session()?, command, cli.json).await,
        Some(Command::Draft(command)) => draft::run(&context.session()?, command).await,
        Some(Command::Branch(command)) => manage::branch(&context.session()?, command).await,
        Some(Command::Agent(command)) => manage::agent(&context.session()?, command).await,
        Some(Command::File(args)) => file::run(&context, args).await,
        Some(Command::Recover(args)) => recover::run(&context, args).await,
        Some(Command::Demo { story }) => demo::run(&context, story).await,
        Some(Command::Serve(args)) => serve::serve(args, cli.json).await,
        Some(Command::Token(command)) => serve::token(command).await,
        Some(Command::Setup(command)) => setup::run(command),
    }
}

/// Takes an operation through whichever of the four modes was asked for.
async fn review(
    context: &Context,
    session: Session,
    operation: Operation,
    mode: Mode,
) -> Result<Answer, Failure> {
    if mode.is_headless() {
        recover::mention_unsettled(&session);
        headless::run(&session, &operation, &mode).await
    } else {
        screen::run(context, session, operation, mode).await
    }
}

/// Runs a write that has no preview, through the journal like any other.
async fn write(session: &Session, command: model::Command) -> Result<Answer, Failure> {
    recover::mention_unsettled(session);
    let observer = answer::progress();
    let intent = session.backend.prepare(uuid::Uuid::now_v7(), &command, &observer).await?;
    Ok(session.write(intent, &observer).await?.into())
}
