//! Arguments and settings in; text, JSON and exit codes out.

mod answer;
mod args;
mod connect;
mod demo;
mod file;
mod headless;
mod preview;
mod recover;
mod screen;
mod serve;
mod settings;
mod setup;

use std::ffi::OsString;

use clap::Parser;

pub use answer::Exit;
use answer::{Answer, Failure};
use args::{Cli, Command, Mode};
use connect::Context;

use crate::model::Operation;
use crate::review::Session;

pub async fn run(arguments: Vec<OsString>) -> Exit {
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") => {
            return Failure::refused("usage", error.render().to_string().trim()).print(true);
        }
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Exit::Refused } else { Exit::Done };
        }
    };
    let json = cli.json;
    match dispatch(cli).await {
        Ok(answer) => answer.print(json),
        Err(failure) => failure.print(json),
    }
}

async fn dispatch(cli: Cli) -> Result<Answer, Failure> {
    let context = Context::new(cli.target)?;
    match cli.command {
        None => {
            review(&context, context.session()?, Operation::Resolve { paths: Vec::new() }, Mode::default())
                .await
        }
        Some(Command::Review(command)) => {
            let (operation, mode) = command.into_parts();
            review(&context, context.session()?, operation, mode).await
        }
        Some(Command::File(args)) => file::run(&context, args).await,
        Some(Command::Recover(args)) => recover::run(&context, args).await,
        Some(Command::Demo) => demo::run(&context).await,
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
        screen::run(context, session, operation, mode, None).await
    }
}
