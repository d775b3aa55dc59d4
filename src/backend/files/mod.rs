//! Three files and an output, as `git mergetool`, merge drivers and `jj resolve` pass them.

mod disk;
mod plan;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Attempt, Backend, Error, Landed, Location, Observer, Plan, Result, Verdict, blocking};
use crate::model::{Bound, FilePath, Operation, Sides, Text};
use disk::Paths;

#[derive(Clone, Debug)]
pub struct Files {
    out: PathBuf,
    inputs: Option<Inputs>,
}

#[derive(Clone, Debug)]
pub struct Inputs {
    pub base: PathBuf,
    pub ours: PathBuf,
    pub theirs: PathBuf,
    /// The file's real name, which gives its format.
    pub name: FilePath,
    pub sides: Sides,
    /// Of the markers that are written.
    pub marker_size: usize,
    /// Act as a merge driver: ignore what the output holds, and write markers for what is undecided.
    pub driver: bool,
}

#[derive(Serialize, Deserialize)]
struct Write {
    paths: Paths,
    bound: Bound,
    result: Text,
}

impl Files {
    /// Without inputs it can only look up earlier writes.
    pub fn new(out: PathBuf, inputs: Option<Inputs>) -> Result<Self> {
        Ok(Self { out: disk::absolute(&out)?, inputs })
    }
}

impl Write {
    fn landed(&self) -> Landed {
        let version = Some(disk::digest(Some(self.result.as_bytes())));
        Landed { version, summary: format!("Wrote {}", self.paths.out), ..Landed::default() }
    }
}

#[async_trait]
impl Backend for Files {
    fn location(&self) -> Location {
        Location::Files { out: self.out.as_path().into() }
    }

    async fn plan(&self, operation: &Operation, _: &Observer) -> Result<Arc<dyn Plan>> {
        let (Operation::File, Some(inputs)) = (operation, self.inputs.clone()) else {
            return Err(Error::unsupported(operation.name()));
        };
        let out = self.out.clone();
        Ok(Arc::new(blocking(move || plan::FilePlan::new(inputs, &out)).await?))
    }

    async fn send(&self, attempt: &Attempt, _: &Observer) -> Result<Landed> {
        let (write, keep_dir): (Write, _) = (attempt.intent.body()?, attempt.keep_dir.clone());
        blocking(move || {
            let contents = write.paths.read()?;
            if contents.bound() != write.bound {
                return Err(Error::stale(
                    &Operation::File,
                    "a file changed since the preview; review it again",
                ));
            }
            disk::replace(
                write.paths.out.as_path(),
                contents.out.as_deref(),
                write.result.as_bytes(),
                &keep_dir,
            )?;
            Ok(write.landed())
        })
        .await
    }

    async fn look_up(&self, attempt: &Attempt, _: &Observer) -> Result<Verdict> {
        let write: Write = attempt.intent.body()?;
        blocking(move || {
            let out = &write.paths.out;
            let now = disk::read_output(out.as_path())?;
            Ok(if now.as_ref() == Some(&write.result.0) {
                Verdict::Landed(write.landed())
            } else if write.bound.get("out") == Some(&disk::digest(now.as_deref())) {
                Verdict::Abandoned(format!("{out} is as it was before"))
            } else {
                Verdict::Overtaken(format!("{out} holds neither its old content nor the result"))
            })
        })
        .await
    }
}
