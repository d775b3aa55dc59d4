//! The database: one body of SQL for SQLite and PostgreSQL.

mod receipts;
mod tokens;
mod tx;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor};

pub use tokens::Token;
pub(super) use tx::{Arg, Tx, args, json};

use super::error::Result;

/// A database's format is the number of these that it has run. Never edit one that was released.
const MIGRATIONS: &[&str] = &[include_str!("../../../assets/migrations/1.sql")];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// All that differs between the two databases.
struct Dialect {
    /// Run on each new connection.
    set_up: &'static str,
    /// Run before migrating, and outside any transaction.
    prepare: Option<&'static str>,
    /// Keeps two servers that start together from both migrating.
    lock_schema: Option<&'static str>,
    /// All reads of one request see one moment.
    begin_read: &'static str,
    /// A write sees all that was committed before it got its lock.
    begin_write: &'static str,
    writers: u32,
}

const SQLITE: Dialect = Dialect {
    set_up: "PRAGMA busy_timeout = 20000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON",
    prepare: Some("PRAGMA journal_mode = WAL"),
    lock_schema: None,
    begin_read: "BEGIN",
    begin_write: "BEGIN IMMEDIATE",
    // SQLite takes one writer at a time, and a queue is quicker and fairer than its polling.
    writers: 1,
};

const POSTGRES: Dialect = Dialect {
    // A commit is durable whatever the database's default, and a frozen replica loses its locks.
    set_up: "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'; \
             SET idle_in_transaction_session_timeout = '60s'; SET client_min_messages = warning",
    prepare: None,
    lock_schema: Some("SELECT pg_advisory_xact_lock(7420)"),
    begin_read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    begin_write: "BEGIN ISOLATION LEVEL READ COMMITTED",
    writers: 8,
};

/// No message holds the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the database must be a file's path, or a postgres:// URL")]
    Scheme,
    #[error("cannot open the database's file: {0}")]
    File(#[from] io::Error),
    #[error("cannot open the database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database did not answer; check its host and port")]
    Timeout,
    #[error("the database has format {0}, which a newer tiebreak wrote; upgrade this one")]
    Newer(i64),
}

#[derive(Clone)]
pub struct Store {
    dialect: &'static Dialect,
    /// Apart from the writers, so that writes waiting for a lock never hold up reads.
    readers: AnyPool,
    writers: AnyPool,
}

impl Store {
    /// Opens a SQLite file, creating it if need be, or a `postgres://` URL, and brings it to the
    /// present format.
    pub async fn open(database: &str) -> Result<Self, OpenError> {
        sqlx::any::install_default_drivers();
        let (dialect, url) = match database.split_once("://") {
            Some(("postgres" | "postgresql", _)) => (&POSTGRES, database.into()),
            Some(_) => return Err(OpenError::Scheme),
            None => (&SQLITE, sqlite_url(Path::new(database))?),
        };
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        // Not through a pool, which would retry until its timeout and then hide the cause.
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, options.connect());
        let mut connection = connecting.await.map_err(|_| OpenError::Timeout)??;
        connection.execute(dialect.set_up).await?;
        if let Some(statement) = dialect.prepare {
            // SQLite does not wait for the lock that this takes, when another process has it.
            let prepare = || async { options.connect().await?.execute(statement).await };
            let pauses = ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(40);
            prepare.retry(pauses).await?;
        }
        migrate(&mut connection, dialect).await?;
        connection.close().await?;
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .after_connect(move |connection, _| {
                    Box::pin(async move { connection.execute(dialect.set_up).await.map(drop) })
                })
                .connect_lazy_with(options.clone())
        };
        Ok(Self { dialect, readers: pool(8), writers: pool(dialect.writers) })
    }

    /// Waits for the transactions in progress.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }

    pub(super) async fn read(&self) -> Result<Tx> {
        Ok(Tx(self.readers.begin_with(self.dialect.begin_read).await?))
    }

    pub(super) async fn write(&self) -> Result<Tx> {
        Ok(Tx(self.writers.begin_with(self.dialect.begin_write).await?))
    }
}

/// Creates the file first so that only its owner can read it. SQLite gives its side files the same mode.
fn sqlite_url(path: &Path) -> Result<String, OpenError> {
    let path = std::path::absolute(path)?;
    path.parent().map(fs::create_dir_all).transpose()?;
    // An existing file is never opened here: closing it would release this process's SQLite locks.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let url = url::Url::from_file_path(path.canonicalize()?).map_err(|()| OpenError::Scheme)?;
    Ok(format!("sqlite://{}", url.path()))
}

async fn migrate(connection: &mut AnyConnection, dialect: &Dialect) -> Result<(), OpenError> {
    let mut tx = connection.begin_with(dialect.begin_write).await?;
    if let Some(statement) = dialect.lock_schema {
        tx.execute(statement).await?;
    }
    tx.execute("CREATE TABLE IF NOT EXISTS tiebreak_format (number BIGINT PRIMARY KEY)").await?;
    let format: i64 = sqlx::query_scalar("SELECT COALESCE(MAX(number), 0) FROM tiebreak_format")
        .fetch_one(&mut *tx)
        .await?;
    if format > MIGRATIONS.len() as i64 {
        return Err(OpenError::Newer(format));
    }
    for (number, migration) in (1..).zip(MIGRATIONS).filter(|(number, _)| *number > format) {
        tx.execute(*migration).await?;
        sqlx::query("INSERT INTO tiebreak_format VALUES ($1)").bind::<i64>(number).execute(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}
