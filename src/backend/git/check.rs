//! Runs the user's build or tests on a result, in a temporary work tree.

use std::collections::VecDeque;
use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;

use super::command::{Doing, INHERITED, line};
use super::oid::Oid;
use super::private_head::PrivateHead;
use super::repo::{Repo, scratch_dir};
use crate::backend::spawning::start_child;
use crate::backend::{Checked, Observer, Result};
use crate::model::Text;

/// The end of the output is kept, since that is where a build says what failed.
const MAX_LINES: usize = 5_000;
const MAX_LINE_BYTES: u64 = 4_000;

/// Git commands work in it, with the result as HEAD.
pub struct Copy {
    dir: TempDir,
    _head: PrivateHead,
}

/// Ends a command and all that it started.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl Copy {
    pub fn new(repo: &Repo, tree: Oid, parent: Option<Oid>) -> Result<Self> {
        let commit = repo.stand_in_commit(tree, parent.as_slice(), "The result under review")?;
        let (dir, head) = (scratch_dir()?, PrivateHead::new(repo, &commit.to_string())?);
        let link = [b"gitdir: ", Text::from(head.path()).as_bytes(), b"\n"].concat();
        fs::write(dir.path().join(".git"), link).doing(|| "create a temporary work tree")?;
        let check_out =
            ["read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", "HEAD"];
        head.aim(repo.git(&check_out).dir(dir.path())).run()?;
        Ok(Self { dir, _head: head })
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
        let read = async {
            let (mut lines, mut bytes) = (VecDeque::new(), Vec::new());
            let Some(mut output) = output.map(BufReader::new) else { return lines };
            while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await {
                let text = line(&std::mem::take(&mut bytes));
                observer.note(text.clone());
                if lines.len() == MAX_LINES {
                    lines.pop_front();
                }
                lines.push_back(text);
            }
            lines
        };
        let wait = async {
            let status = child.wait().await;
            // What it left running would keep the output open.
            drop(group);
            status
        };
        let (lines, status) = tokio::join!(read, wait);
        Ok(Checked {
            passed: status.doing(|| "wait for the check")?.success(),
            output: Vec::from(lines).join("\n"),
        })
    }
}
