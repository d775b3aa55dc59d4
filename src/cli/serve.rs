//! `tiebreak serve` and `tiebreak token`: running the review service, and letting people into it.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Subcommand};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use serde_json::json;
use tokio::signal::unix::SignalKind;

use super::answer::{Answer, Failure, warn};
use super::signals::Signals;
use crate::server::{self, Options, Server, Store, Token};
use crate::wire::Role;

#[derive(Debug, Args)]
pub struct ServeArgs {
    /// Port 0 takes any free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7420")]
    listen: String,
    #[command(flatten)]
    database: Database,
    /// Ignore transaction ids, so that clients must recover by reading history
    #[arg(long)]
    no_receipts: bool,
}

#[derive(Debug, Subcommand)]
pub enum TokenCommand {
    /// Print a new token, which cannot be shown again
    Create {
        user: String,
        #[arg(long, value_enum, default_value_t = Role::Writer)]
        role: Role,
        #[command(flatten)]
        database: Database,
    },
    /// List tokens, without their secrets
    List {
        #[command(flatten)]
        database: Database,
    },
    /// Revoke one token, or all of a user's, with immediate effect
    Revoke {
        #[arg(value_name = "ID_OR_USER")]
        which: String,
        #[command(flatten)]
        database: Database,
    },
}

#[derive(Debug, Args)]
pub struct Database {
    /// A SQLite file or a postgres:// URL [default: tiebreak/service.db in the XDG data folder]
    #[arg(long, value_name = "FILE_OR_URL", env = "TIEBREAK_DATABASE", hide_env_values = true)]
    database: Option<String>,
}

impl Database {
    async fn open(&self) -> Result<Store, Failure> {
        let default = || Xdg::new().ok()?.data_dir().join("tiebreak/service.db").to_str().map(String::from);
        let location = self.database.clone().or_else(default);
        let location = location
            .ok_or_else(|| Failure::refused("no_home", "there is no data folder; pass --database FILE"))?;
        Store::open(&location)
            .await
            .map_err(|error| Failure::refused("database", format!("{error} (see --database)")))
    }
}

impl From<server::Error> for Failure {
    fn from(error: server::Error) -> Self {
        Self::refused(error.code, error.message)
    }
}

/// Runs until it is interrupted or terminated.
pub async fn serve(args: ServeArgs, json: bool) -> Result<Answer, Failure> {
    let cannot_listen = |error: io::Error| {
        Failure::refused(
            "listen",
            format!("cannot listen on {}: {error}; choose another with --listen", args.listen),
        )
    };
    let listen = address(&args.listen).await.map_err(cannot_listen)?;
    let store = args.database.open().await?;
    // Before the address is printed, since whoever waits for it may signal at once.
    let mut signals =
        Signals::listen(&[SignalKind::interrupt(), SignalKind::terminate()]).map_err(cannot_listen)?;
    let first_time = store.tokens().await?.iter().all(|token| token.revoked_at.is_some());
    let options = Options { listen, receipts: !args.no_receipts };
    let server = Server::start(store.clone(), options).await.map_err(cannot_listen)?;

    let url = server.url();
    let listening = format!("Listening on {url}");
    // With --json, standard output is kept for the one object at the end.
    if json {
        warn(&listening)
    } else {
        _ = Answer::new(&(), vec![listening]).print(false)
    }
    if first_time {
        let database = if args.database.database.is_some() { ", with the same --database" } else { "" };
        warn(&format!(
            "nobody has a token yet; make one with `tiebreak token create USER --role admin`{database}"
        ));
    }
    if !listen.ip().is_loopback() {
        warn("this is plain HTTP beyond loopback; put a proxy that speaks TLS in front of it");
    }
    signals.arrival().await;
    server.stop().await;
    // A transaction that outlasted the grace is rolled back when the process ends.
    let _ = tokio::time::timeout(Duration::from_secs(1), store.close()).await;
    Ok(Answer::new(&json!({"url": url, "stopped": true}), Vec::new()))
}

async fn address(listen: &str) -> io::Result<SocketAddr> {
    tokio::net::lookup_host(listen).await?.next().ok_or_else(|| io::ErrorKind::AddrNotAvailable.into())
}

pub async fn token(command: TokenCommand) -> Result<Answer, Failure> {
    let (TokenCommand::Create { database, .. }
    | TokenCommand::List { database }
    | TokenCommand::Revoke { database, .. }) = &command;
    let store = database.open().await?;
    let answer = match command {
        TokenCommand::Create { user, role, .. } => {
            let token = store.create_token(&user, role).await?;
            Answer::new(&json!({"token": token, "user": user, "role": role}), vec![token])
        }
        TokenCommand::List { .. } => listing(store.tokens().await?),
        TokenCommand::Revoke { which, .. } => {
            let revoked = store.revoke_tokens(&which).await?;
            if revoked.is_empty() {
                // `which` may be a secret, so it is not repeated.
                return Err(Failure::refused(
                    "token_not_found",
                    "no token has that id or user; see tiebreak token list",
                ));
            }
            listing(revoked)
        }
    };
    store.close().await;
    Ok(answer)
}

fn listing(tokens: Vec<Token>) -> Answer {
    let day = |time| jiff::Timestamp::from_second(time).unwrap_or_default().strftime("%F").to_string();
    let lines = tokens.iter().map(|token| {
        let revoked = token.revoked_at.map(|time| format!("  (revoked {})", day(time))).unwrap_or_default();
        format!("{}  {:6}  {}  {}{revoked}", token.id, token.role.name(), day(token.created_at), token.user)
    });
    Answer::new(&json!({"tokens": tokens}), lines.collect())
}
