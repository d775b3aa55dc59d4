//! A temporary work tree with a result in it, for the user's build, tests or hooks.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::command::{Call, Doing, INHERITED, fields, line};
use super::oid::Oid;
use super::private_head::PrivateHead;
use super::repo::{Repo, scratch_dir};
use crate::backend::spawning::start_child;
use crate::backend::{Checked, Observer, Result};
use crate::model::Text;

/// The end of the output is kept, since that is where a build says what failed.
const MAX_LINES: usize = 5_000;
const MAX_LINE_BYTES: u64 = 4_000;

/// A daemon that left the command's process group may keep its output open for good.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Git commands work in it.
pub struct Copy {
    dir: TempDir,
    head: PrivateHead,
}

/// Ends a command and all that it started.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl Copy {
    /// Has `tree` in its index and its files. `head` is a branch's full name, or a commit id.
    pub fn new(repo: &Repo, head: &str, tree: Oid) -> Result<Self> {
        let copy = Self { dir: scratch_dir()?, head: PrivateHead::new(repo, head)? };
        let link = [b"gitdir: ", Text::from(copy.head.path()).as_bytes(), b"\n"].concat();
        fs::write(copy.dir.path().join(".git"), link).doing(|| "create a temporary work tree")?;
        let check_out = ["read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules"];
        copy.aim(repo.git(&check_out).ids([tree])).run()?;
        Ok(copy)
    }

    pub fn aim(&self, call: Call) -> Call {
        self.head.aim(call.dir(self.dir.path()))
    }

    /// Links to what `repo` ignores, such as `node_modules`, where hooks keep their tools.
    pub fn link_ignored(&self, repo: &Repo) -> Result<()> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        for path in fields(&repo.git(&list).run()?) {
            let path: PathBuf = path.as_path().components().collect();
            let link = self.dir.path().join(&path);
            // Where the result has something of its own, or no such directory, there is no link.
            if !link.ancestors().take(path.components().count()).any(Path::is_symlink) {
                let _ = symlink(repo.dir().join(path), link);
            }
        }
        Ok(())
    }

    pub async fn run(self, script: &str, observer: &Observer) -> Result<Checked> {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("exec 2>&1; {script}")).current_dir(self.dir.path()).process_group(0);
        for name in INHERITED {
            command.env_remove(name);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = start_child(|| command.spawn()).doing(|| "run the check")?;
        let group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        // Standard error has only the shell's complaint about a script that does not parse.
        let output =
            child.stdout.take().zip(child.stderr.take()).map(|(stdout, stderr)| stdout.chain(stderr));
        let (mut lines, mut bytes) = (VecDeque::new(), Vec::new());
        let read = async {
            let Some(mut output) = output.map(BufReader::new) else { return };
            while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await {
                let text = line(&std::mem::take(&mut bytes));
                observer.note(text.clone());
                if lines.len() == MAX_LINES {
                    lines.pop_front();
                }
                lines.push_back(text);
            }
        };
        let status = {
            let mut read = pin!(read);
            tokio::select! {
                () = &mut read => child.wait().await,
                status = child.wait() => {
                    drop(group);
                    let _ = timeout(LAST_WORDS, read).await;
                    status
                }
            }
        };
        Ok(Checked {
            passed: status.doing(|| "wait for the check")?.success(),
            output: Vec::from(lines).join("\n"),
        })
    }
}
