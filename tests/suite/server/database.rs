//! A database for one test: SQLite, or PostgreSQL if `TIEBREAK_TEST_POSTGRES` holds an admin's URL.

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;
use url::Url;
use uuid::Uuid;

pub struct Database {
    /// What `--database` takes.
    pub location: String,
    home: Home,
}

enum Home {
    Folder(TempDir),
    Postgres { admin_url: String, name: String },
}

impl Database {
    pub fn new() -> Self {
        let Ok(admin_url) = std::env::var("TIEBREAK_TEST_POSTGRES") else {
            let folder = TempDir::new().unwrap();
            let location = folder.path().join("service.db").to_str().unwrap().into();
            return Self { location, home: Home::Folder(folder) };
        };
        let name = format!("tiebreak_{}", Uuid::new_v4().simple());
        execute(&admin_url, &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = Url::parse(&admin_url).unwrap();
        url.set_path(&name);
        Self { location: url.into(), home: Home::Postgres { admin_url, name } }
    }

    /// Runs SQL behind the server's back, and returns the number of rows that it changed.
    pub fn execute(&self, sql: &str) -> u64 {
        let url = match &self.home {
            Home::Folder(folder) => format!("sqlite://{}/service.db", folder.path().display()),
            Home::Postgres { .. } => self.location.clone(),
        };
        execute(&url, sql).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Home::Postgres { admin_url, name } = &self.home {
            let _ = execute(admin_url, &format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

/// On a thread of its own, so that it works inside a runtime and outside one.
fn execute(url: &str, sql: &str) -> sqlx::Result<u64> {
    sqlx::any::install_default_drivers();
    let work = async {
        let mut connection = AnyConnection::connect(url).await?;
        let done = connection.execute(AssertSqlSafe(sql)).await?;
        connection.close().await.map(|()| done.rows_affected())
    };
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(work)).join().unwrap())
}
