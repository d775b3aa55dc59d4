//! What every operation's plan has in common, and the bridge from async callers to blocking git.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use uuid::Uuid;

use super::check;
use super::history::{Commit, Origin, commits};
use super::oid::Oid;
use super::refs::Rev;
use super::repo::Repo;
use super::write::Write;
use crate::backend::{Checked, Error, Intent, Observer, Origins, Plan, Result, StepChanges, blocking};
use crate::model::{Bound, Choices, ConflictedFile, Document, Preview, Segment, Version};

const MAX_ARRIVALS: &str = "--max-count=50";

/// The tips that an operation is bound to, by their keys in [`Preview::bound`].
pub type Tips = Vec<(&'static str, Rev)>;

pub trait Planned: Send + Sync {
    fn preview(&self) -> &Arc<Preview>;

    fn tips(&self) -> Tips;

    fn bound_now(&self, repo: &Repo) -> Result<Bound> {
        repo.tips_now(&self.tips())
    }

    /// Where our side and theirs came from.
    fn origins(&self, file: &ConflictedFile) -> [Origin; 2];

    /// The tree that complete choices give.
    fn result(&self, repo: &Repo, choices: &Choices, observer: &Observer) -> Result<Oid>;

    fn prepare(
        &self,
        repo: &Arc<Repo>,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Write>;

    fn replay(&self, _repo: &Repo, _choices: &Choices, _observer: &Observer) -> Result<Arc<dyn Planned>> {
        Err(Error::unsupported("replaying commits"))
    }

    fn compare_step(&self, _repo: &Repo, _step: usize) -> Result<StepChanges> {
        Err(Error::unsupported("comparing a replayed commit"))
    }
}

pub fn bound_to(tips: &Tips) -> Bound {
    tips.iter().map(|(key, rev)| ((*key).into(), rev.commit.to_string())).collect()
}

impl Repo {
    /// A tip that is gone has the empty value.
    pub fn tips_now(&self, tips: &Tips) -> Result<Bound> {
        tips.iter()
            .map(|(key, rev)| Ok(((*key).into(), self.now(rev)?.map(String::from).unwrap_or_default())))
            .collect()
    }
}

/// Runs blocking git work off the async threads.
pub async fn work<T: Send + 'static>(
    repo: &Arc<Repo>,
    work: impl FnOnce(&Arc<Repo>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let repo = repo.clone();
    blocking(move || {
        let result = work(&repo);
        repo.rest();
        repo.explain(result)
    })
    .await
}

pub async fn stored(repo: &Arc<Repo>, id: &str) -> Result<Bytes> {
    let (repo, id) = (repo.clone(), Oid::parse(id)?);
    blocking(move || repo.read(&id.to_string())).await
}

pub struct GitPlan {
    pub repo: Arc<Repo>,
    pub planned: Arc<dyn Planned>,
}

impl GitPlan {
    async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&dyn Planned, &Arc<Repo>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let planned = self.planned.clone();
        work(&self.repo, move |repo| job(&*planned, repo)).await
    }
}

#[async_trait]
impl Plan for GitPlan {
    fn preview(&self) -> &Arc<Preview> {
        self.planned.preview()
    }

    async fn bound_now(&self) -> Result<Bound> {
        self.work(|planned, repo| planned.bound_now(repo)).await
    }

    async fn prepare(
        &self,
        id: Uuid,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent> {
        let (choices, message, observer) = (choices.clone(), message.map(String::from), observer.clone());
        self.work(move |planned, repo| {
            repo.git_version()?;
            repo.forget_settings();
            planned.prepare(repo, &choices, message.as_deref(), &observer)?.intent(id, repo)
        })
        .await
    }

    async fn stored(&self, id: &str) -> Result<Bytes> {
        stored(&self.repo, id).await
    }

    async fn replay(&self, choices: &Choices, observer: &Observer) -> Result<Arc<dyn Plan>> {
        let (choices, observer) = (choices.clone(), observer.clone());
        let planned = self.work(move |planned, repo| planned.replay(repo, &choices, &observer)).await?;
        Ok(Arc::new(Self { repo: self.repo.clone(), planned }))
    }

    async fn compare_step(&self, step: usize) -> Result<StepChanges> {
        self.work(move |planned, repo| planned.compare_step(repo, step)).await
    }

    async fn origins(&self, file: usize, conflict: usize) -> Result<Origins> {
        self.work(move |planned, repo| {
            let found = planned
                .preview()
                .files
                .get(file)
                .and_then(|file| Some((file, file.document.conflicts.get(conflict)?)));
            let Some((file, sides)) = found else { return Ok(Origins::default()) };
            let [ours, theirs] = planned.origins(file);
            let context = context_before(&file.document, conflict);
            let find = |origin, lines: &Option<Bytes>| {
                // A whole-entry conflict has no lines to blame.
                let lines = lines.as_deref().filter(|_| sides.explanation.is_none());
                repo.origin(origin, &file.path, context, lines.unwrap_or_default())
            };
            Ok(Origins { ours: find(ours, &sides.ours)?, theirs: find(theirs, &sides.theirs)? })
        })
        .await
    }

    async fn arrivals(&self, earlier: &Bound) -> Result<Vec<(String, Version)>> {
        let earlier = earlier.clone();
        self.work(move |planned, repo| {
            let mut arrived = Vec::new();
            for (key, rev) in planned.tips() {
                let Some(before) = earlier.get(key).and_then(|id| Oid::parse(id).ok()) else { continue };
                // The earlier tip may have been pruned since a saved review.
                let log =
                    repo.log(&[MAX_ARRIVALS, "--ignore-missing", &format!("^{before}")]).ids([rev.commit]);
                arrived.extend(
                    commits(log)?.iter().map(Commit::version).map(|version| (rev.name.clone(), version)),
                );
            }
            arrived.sort_by_key(|(_, version)| std::cmp::Reverse(version.time));
            Ok(arrived)
        })
        .await
    }

    async fn check(&self, choices: &Choices, command: &str, observer: &Observer) -> Result<Checked> {
        let (choices, watcher) = (choices.clone(), observer.clone());
        let copy = self.work(move |planned, repo| {
            let tree = planned.result(repo, &choices, &watcher)?;
            watcher.note("checking out the result".into());
            let parent = planned.tips().first().map(|(_, rev)| rev.commit);
            let commit = repo.stand_in_commit(tree, parent.as_slice(), "The result under review")?;
            check::Copy::new(repo, &commit.to_string(), tree)
        });
        copy.await?.run(command, observer).await
    }
}

/// The end of the settled text before a conflict, which tells its lines from look-alikes.
fn context_before(document: &Document, conflict: usize) -> &[u8] {
    const LENGTH: usize = 120;
    let before = document.segments.iter().take_while(|segment| segment.conflict() != Some(conflict)).last();
    match before {
        Some(Segment::Settled { text, .. }) => &text[text.len().saturating_sub(LENGTH)..],
        _ => &[],
    }
}
