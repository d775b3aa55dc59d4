//! Versions and their configurations: finding, listing and adding them.

use std::collections::{BTreeSet, HashMap};

use super::graph::Ancestry;
use super::{Scope, new_id};
use crate::server::error::{Error, Result, ensure};
use crate::server::page::{Window, bad_cursor};
use crate::server::store::{Arg, args, json};
use crate::wire::{Config, LogQuery, Page, Snapshot, Version, VersionKind, code};

const ID_LENGTH: usize = 32;
const SHORTEST_PREFIX: usize = 4;

/// A version, with its place in the graph.
#[derive(Clone)]
pub struct Numbered {
    pub number: i64,
    pub version: Version,
}

/// The records just below the version that a walk is at.
#[derive(Default)]
struct ReadAhead {
    records: HashMap<i64, String>,
    used: i64,
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn is_version_id(text: &str) -> bool {
    text.len() == ID_LENGTH && is_hex(text)
}

impl Scope<'_> {
    async fn select_versions(&mut self, sql: &'static str, key: Arg<'_>) -> Result<Vec<Numbered>> {
        let rows: Vec<(i64, String)> = self.tx.rows(sql, args![&self.agent.id, key]).await?;
        rows.into_iter()
            .map(|(number, record)| Ok(Numbered { number, version: serde_json::from_str(&record)? }))
            .collect()
    }

    pub(super) async fn version(&mut self, number: i64) -> Result<Numbered> {
        let select = "SELECT number, record FROM versions WHERE agent = $1 AND number = $2";
        let version = self.select_versions(select, number.into()).await?.pop();
        version
            .ok_or_else(|| Error::internal(format_args!("version {number} of {} is missing", self.agent.id)))
    }

    /// Reads twice as many records as the walk used of the last read. So a run of neighbours takes few
    /// queries, and versions that lie far apart waste little.
    async fn version_ahead(&mut self, ahead: &mut ReadAhead, number: i64) -> Result<Version> {
        if !ahead.records.contains_key(&number) {
            let select =
                "SELECT number, record FROM versions WHERE agent = $1 AND number <= $2 AND number >= $3";
            let rows: Vec<(i64, String)> =
                self.tx.rows(select, args![&self.agent.id, number, number - 2 * ahead.used]).await?;
            *ahead = ReadAhead { records: rows.into_iter().collect(), used: 0 };
        }
        ahead.used += 1;
        Ok(serde_json::from_str(ahead.records.get(&number).map_or("", String::as_str))?)
    }

    /// Takes a branch, an id or the start of an id, and also returns a spelling of it that will
    /// always mean the same: the branch's name, or the whole id.
    pub(super) async fn locate(&mut self, name: &str) -> Result<(Numbered, String)> {
        if !is_version_id(name) {
            let select = "SELECT number, record FROM versions WHERE agent = $1 \
                          AND number = (SELECT tip FROM branches WHERE agent = $1 AND name = $2)";
            if let Some(tip) = self.select_versions(select, name.into()).await?.pop() {
                return Ok((tip, name.into()));
            }
        }
        let could_be_id = name.len() >= SHORTEST_PREFIX && is_hex(name);
        ensure!(
            could_be_id,
            code::BRANCH_NOT_FOUND,
            "the agent {} has no branch or version {name}; see tiebreak branch list, or use -C DIR for git",
            self.agent.name
        );
        let select =
            "SELECT number, record FROM versions WHERE agent = $1 AND id >= $2 AND id < $2 || 'g' LIMIT 2";
        let mut found = self.select_versions(select, name.into()).await?;
        ensure!(
            found.len() < 2,
            code::INVALID_REQUEST,
            "several versions start with {name}; give more of the id"
        );
        let found = found.pop().ok_or_else(|| {
            Error::new(code::VERSION_NOT_FOUND, format_args!("there is no version {name}; see tiebreak log"))
        })?;
        let id = found.version.id.clone();
        Ok((found, id))
    }

    pub(super) async fn find(&mut self, name: &str) -> Result<Numbered> {
        Ok(self.locate(name).await?.0)
    }

    /// Finds a version that must be in the history of `branch`.
    pub(super) async fn find_behind(&mut self, name: &str, branch: &str) -> Result<Numbered> {
        let (found, tip) = (self.find(name).await?, self.find(branch).await?);
        ensure!(
            self.contains(&mut Ancestry::of(tip.number), found.number).await?,
            code::VERSION_NOT_FOUND,
            "version {name} is not in the history of {branch}; see tiebreak log"
        );
        Ok(found)
    }

    pub(super) async fn config(&mut self, version: &Version) -> Result<Config> {
        let select = "SELECT body FROM configs WHERE agent = $1 AND hash = $2";
        let config = self.tx.record(select, args![&self.agent.id, &version.config_hash]).await?;
        config.ok_or_else(|| Error::internal(format_args!("version {} has no configuration", version.id)))
    }

    pub(super) async fn snapshot_at(&mut self, number: i64) -> Result<Snapshot> {
        let version = self.version(number).await?.version;
        Ok(Snapshot { config: self.config(&version).await?, version })
    }

    pub async fn snapshot(&mut self, name: &str) -> Result<Snapshot> {
        let version = self.find(name).await?.version;
        Ok(Snapshot { config: self.config(&version).await?, version })
    }

    /// The cursor lists the versions at which the walk goes on.
    pub async fn history(&mut self, branch: &str, query: LogQuery, window: Window) -> Result<Page<Version>> {
        let tip = self.find(branch).await?.number;
        let mut waiting = match &window.cursor {
            None => BTreeSet::from([tip]),
            Some(cursor) => cursor
                .split('.')
                .map(|number| number.parse().ok().filter(|number| (1..=tip).contains(number)))
                .collect::<Option<_>>()
                .ok_or_else(bad_cursor)?,
        };
        let (mut items, mut ahead) = (Vec::new(), ReadAhead::default());
        while items.len() < window.limit
            && let Some(number) = waiting.pop_last()
        {
            let version = self.version_ahead(&mut ahead, number).await?;
            let followed = if query.first_parent == Some(true) { 1 } else { version.parents.len() };
            waiting.extend(
                self.node(number).await?.parents.into_iter().take(followed).filter(|&parent| parent != 0),
            );
            items.push(version);
        }
        let rest: Vec<_> = waiting.iter().map(i64::to_string).collect();
        Ok(Page { items, next_cursor: (!rest.is_empty()).then(|| rest.join(".")) })
    }

    /// A version by the caller, with no parents yet.
    pub(super) fn new_version(
        &self,
        kind: VersionKind,
        branch: &str,
        message: String,
        config: &Config,
    ) -> Version {
        Version {
            id: new_id(),
            parents: Vec::new(),
            squashed: None,
            kind,
            branch: branch.into(),
            author: self.caller.user.clone(),
            message,
            created_at: self.now,
            config_hash: config.hash(),
            transaction_id: self.transaction_id,
            proposal_id: None,
            reason: None,
            bypass: None,
        }
    }

    pub(super) async fn insert_version(
        &mut self,
        version: Version,
        config: &Config,
        [first, second]: [i64; 2],
    ) -> Result<Numbered> {
        let mut ancestors = 1;
        if first != 0 {
            ancestors += self.node(first).await?.ancestors;
        }
        if second != 0 {
            ancestors += self.compare(first, second).await?.ahead;
        }
        let agent = &self.agent.id;
        let number =
            self.tx.number("SELECT MAX(number) FROM versions WHERE agent = $1", args![agent]).await? + 1;
        let insert = "INSERT INTO configs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.tx.run(insert, args![agent, &version.config_hash, config.text()]).await?;
        let insert = "INSERT INTO versions VALUES ($1, $2, $3, $4, $5, $6, $7)";
        self.tx
            .run(insert, args![agent, number, &version.id, first, second, ancestors, &json(&version)?])
            .await?;
        Ok(Numbered { number, version })
    }
}
