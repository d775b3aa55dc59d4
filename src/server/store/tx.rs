//! One transaction, and the few shapes of query that the service needs.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, FromRow, Transaction};

use crate::server::error::{Result, ensure};
use crate::wire::code;

/// Rolls back unless it is committed.
pub struct Tx(pub(super) Transaction<'static, Any>);

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Text(&'a str),
    Number(i64),
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Arg<'a> {
    fn from(text: &'a T) -> Self {
        Self::Text(text.as_ref())
    }
}

impl From<i64> for Arg<'_> {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

/// The values of `$1`, `$2` and so on.
macro_rules! args {
    ($($value:expr),*) => { &[$($crate::server::store::Arg::from($value)),*] };
}
pub(in crate::server) use args;

/// A value as a `record` column holds it.
pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

impl Tx {
    /// Returns the number of rows that it changed.
    pub async fn run(&mut self, sql: &'static str, args: &[Arg<'_>]) -> Result<u64> {
        Ok(bind(sql, args)?.execute(&mut *self.0).await?.rows_affected())
    }

    pub async fn rows<T>(&mut self, sql: &'static str, args: &[Arg<'_>]) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow>,
    {
        let rows = bind(sql, args)?.fetch_all(&mut *self.0).await?;
        Ok(rows.iter().map(T::from_row).collect::<Result<_, _>>()?)
    }

    /// For a query whose only column is JSON.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        sql: &'static str,
        args: &[Arg<'_>],
    ) -> Result<Vec<T>> {
        let rows: Vec<(String,)> = self.rows(sql, args).await?;
        rows.iter().map(|(record,)| Ok(serde_json::from_str(record)?)).collect()
    }

    pub async fn record<T: DeserializeOwned>(
        &mut self,
        sql: &'static str,
        args: &[Arg<'_>],
    ) -> Result<Option<T>> {
        Ok(self.records(sql, args).await?.pop())
    }

    /// For a query that gives at most one number. No row, or NULL, is 0.
    pub async fn number(&mut self, sql: &'static str, args: &[Arg<'_>]) -> Result<i64> {
        let mut rows: Vec<(Option<i64>,)> = self.rows(sql, args).await?;
        Ok(rows.pop().and_then(|(number,)| number).unwrap_or(0))
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

fn bind(sql: &'static str, args: &[Arg<'_>]) -> Result<Query<'static, Any, AnyArguments>> {
    args.iter().try_fold(sqlx::query(sql), |query, arg| match *arg {
        Arg::Number(number) => Ok(query.bind(number)),
        Arg::Text(text) => {
            // PostgreSQL's text cannot hold one. Free text is safe, since it is stored as JSON.
            ensure!(!text.contains('\0'), code::INVALID_REQUEST, "a name or id cannot hold a NUL character");
            Ok(query.bind(text.to_owned()))
        }
    })
}
