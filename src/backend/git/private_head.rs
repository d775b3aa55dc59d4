//! A temporary git directory with a HEAD of its own, like a linked work tree that git never lists.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use super::command::{Call, Doing};
use super::repo::Repo;
use crate::backend::Result;
use crate::model::Text;

/// Lets git and hooks see a branch as checked out when it is not.
pub struct PrivateHead(TempDir);

impl PrivateHead {
    /// `head` is a branch's full name, or a commit id.
    pub fn new(repo: &Repo, head: &str) -> Result<Self> {
        let is_branch = head.starts_with("refs/");
        let reftable = repo.uses_reftable();
        let create = || {
            // Inside the repository, so that settings included by `gitdir:` still apply.
            let dir = TempDir::with_prefix_in("tiebreak-", &repo.common_dir)?;
            fs::write(dir.path().join("commondir"), Text::from(repo.common_dir.as_path()).as_bytes())?;
            fs::write(dir.path().join("HEAD"), format!("{}{head}\n", if is_branch { "ref: " } else { "" }))?;
            // Hooks often look for each other beside the git directory's own.
            symlink(repo.common_dir.join("hooks"), dir.path().join("hooks"))?;
            if reftable {
                fs::create_dir(dir.path().join("reftable"))?;
            }
            Ok(Self(dir))
        };
        let private = create().doing(|| format!("write in {}", repo.common_dir.display()))?;
        if reftable {
            let set: &[_] = if is_branch { &["symbolic-ref"] } else { &["update-ref", "--no-deref"] };
            let call = repo.git(&["-c", "core.hooksPath=/dev/null"]).args(set).args(["HEAD", head]);
            private.aim(call).run()?;
        }
        Ok(private)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The call's directory is its work tree.
    pub fn aim(&self, call: Call) -> Call {
        call.env("GIT_DIR", self.path()).env("GIT_WORK_TREE", ".")
    }
}
