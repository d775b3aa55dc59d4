//! Branches on a remote: fetching their tips, pushing with a lease, and asking what became of a push.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::command::{Call, cause, line, refused_saying};
use super::landing::Landing;
use super::objects::locked;
use super::oid::Oid;
use super::refs::{Rev, short_name};
use super::repo::{Repo, scratch_dir};
use crate::backend::{Error, Landed, Observer, Result, Verdict};

const WATCH_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteBranch {
    pub remote: String,
    /// Its full name over there.
    pub reference: String,
    #[serde(skip)]
    watch: Arc<Mutex<Watch>>,
}

#[derive(Debug, Default)]
enum Watch {
    #[default]
    NotYet,
    Saw(Instant, Option<Oid>),
    /// It cannot be asked without a prompt, and repeated failures could lock the user out.
    GaveUp,
}

impl Repo {
    /// Fetches `name`, such as `origin/main`. `None` if it names no remote.
    pub fn fetched(&self, name: &str, observer: &Observer) -> Result<Option<Rev>> {
        let name =
            ["refs/remotes/", "remotes/"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let settings = self.settings()?;
        let remotes = settings.keys().filter_map(|key| key.strip_circumfix("remote.", ".url"));
        let split =
            remotes.filter_map(|remote| Some((remote, name.strip_prefix(remote)?.strip_prefix('/')?)));
        let Some((remote, branch)) = split.max_by_key(|(remote, _)| remote.len()) else { return Ok(None) };
        if branch == "HEAD" {
            let named = self.git(&["symbolic-ref", "-q", &format!("refs/remotes/{name}")]).answer()?;
            return named
                .filter(|named| !named.ends_with("/HEAD"))
                .map_or(Ok(None), |named| self.fetched(&named, observer));
        }
        let reference = format!("refs/heads/{branch}");
        if self.git(&["check-ref-format", &reference]).answer()?.is_none() {
            return Ok(None);
        }
        let branch = RemoteBranch { remote: remote.into(), reference, watch: Arc::default() };
        let commit = branch.fetch(self, observer)?;
        *locked(&branch.watch) = Watch::Saw(Instant::now(), Some(commit));
        let reference = Some(format!("refs/remotes/{name}"));
        Ok(Some(Rev { name: name.into(), reference, object: commit, commit, remote: Some(branch) }))
    }

    /// Keeps ssh and credential helpers from prompting too, as far as they can be told.
    fn silenced(&self, call: Call) -> Result<Call> {
        let call = call.env("GIT_ASKPASS", "").env("GCM_INTERACTIVE", "never");
        let configured = std::env::var("GIT_SSH_COMMAND").ok().or(self.setting("core.sshcommand")?);
        let ssh = configured.or(std::env::var_os("GIT_SSH").is_none().then(|| "ssh".into()));
        let is_openssh = |ssh: &String| {
            ssh.split(' ').next().is_some_and(|program| program.rsplit('/').next() == Some("ssh"))
        };
        Ok(match ssh.filter(is_openssh) {
            Some(ssh) => call.env("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes")),
            None => call,
        })
    }

    /// Reads from a remote without a prompt if it can, and otherwise on the user's terminal.
    fn ask_remote(&self, remote: &str, observer: &Observer, call: impl Fn() -> Call) -> Result<String> {
        let mut output = self.silenced(call())?.output()?;
        if !output.status.success() {
            let _terminal = observer.borrow_terminal();
            output = call().prompting().output()?;
        }
        if output.status.success() {
            return Ok(line(&output.stdout));
        }
        let said = without_passwords(&line(&output.stderr));
        let message = format!(
            "cannot read from {remote}: {}; check the name, the network and your access",
            cause(&said)
        );
        Err(refused_saying("remote_failed", message, said))
    }
}

impl RemoteBranch {
    fn name(&self) -> String {
        format!("{}/{}", self.remote, short_name(&self.reference))
    }

    fn fetch(&self, repo: &Repo, observer: &Observer) -> Result<Oid> {
        observer.note(format!("fetching {}", self.name()));
        // Moving the remote-tracking branch would disarm the user's own `push --force-with-lease`.
        // The name is flat, so that `a` and `a/b` never clash.
        let tracking =
            format!("refs/tiebreak/fetched/{}", self.name().replace('%', "%25").replace('/', "%2F"));
        let options = ["-q", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
        let refspec = format!("+{}:{tracking}", self.reference);
        // An empty refmap keeps the remote's configured refspecs from moving any other ref.
        let fetch = || {
            repo.git(&["fetch", "--no-auto-gc", "--refmap="]).args(options).args([
                "--",
                &self.remote,
                &refspec,
            ])
        };
        repo.ask_remote(&self.remote, observer, fetch)?;
        Ok(repo.rev(&tracking)?.commit)
    }

    fn list(&self, repo: &Repo) -> Call {
        repo.git(&["ls-remote", "--", &self.remote, &self.reference])
    }

    /// The pattern also matches longer names that end in it.
    fn listed_tip(&self, listed: &str) -> Option<Oid> {
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        refs.find(|(_, name)| *name == self.reference).and_then(|(id, _)| Oid::parse(id).ok())
    }

    fn tip(&self, repo: &Repo, observer: &Observer) -> Result<Option<Oid>> {
        Ok(self.listed_tip(&repo.ask_remote(&self.remote, observer, || self.list(repo))?))
    }

    /// Asks the remote now and then. `bound` stands in when it cannot: the lease still protects the push.
    pub fn watched_tip(&self, repo: &Repo, bound: Oid) -> Result<Option<Oid>> {
        let mut watch = locked(&self.watch);
        match *watch {
            Watch::GaveUp => return Ok(Some(bound)),
            Watch::Saw(when, tip) if when.elapsed() < WATCH_EVERY => return Ok(tip),
            _ => {}
        }
        let tip = repo.silenced(self.list(repo))?.answer()?.map(|listed| self.listed_tip(&listed));
        *watch = tip.map_or(Watch::GaveUp, |tip| Watch::Saw(Instant::now(), tip));
        Ok(tip.unwrap_or(Some(bound)))
    }
}

/// Git hides most passwords in the URLs that it prints, but remotes and helpers may not.
fn without_passwords(said: &str) -> String {
    let hide = |word: &str| match word
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.split_once('@')?)))
    {
        Some((scheme, (user, host))) if !user.contains('/') => format!("{scheme}://{host}"),
        _ => word.into(),
    };
    said.split_inclusive(char::is_whitespace).map(hide).collect()
}

pub fn push(repo: &Repo, landing: &Landing, branch: &RemoteBranch, observer: &Observer) -> Result<Landed> {
    let (RemoteBranch { remote, reference, .. }, old, new) = (branch, landing.target.commit, landing.new);
    for source in &landing.sources {
        let now = source.remote.as_ref().map(|remote| remote.tip(repo, observer)).transpose()?;
        if let Some(now) = now.filter(|now| *now != Some(source.commit)) {
            return Err(landing.moved(source, now));
        }
    }
    landing.refuse_if_moved(repo, &landing.sources)?;

    observer.note(format!("pushing to {}", landing.target.name));
    let scratch = scratch_dir()?;
    let trace = scratch.path().join("packets");
    let lease = format!("--force-with-lease={reference}:{old}");
    let push = repo.git(&[
        "push",
        "--porcelain",
        "--no-follow-tags",
        &lease,
        "--",
        remote,
        &format!("{new}:{reference}"),
    ]);
    let (_, said) = {
        let _terminal = observer.borrow_terminal();
        push.prompting().env("GIT_TRACE_PACKET", &trace).transcript()?
    };
    let said = without_passwords(&said);
    // One for each of the remote's push URLs.
    let mut statuses = said.lines().filter_map(|line| line.split_once(&format!("\t{new}:{reference}\t")));
    let (status, taken_elsewhere) = (statuses.next(), statuses.any(|(flag, _)| flag != "!"));
    // Only the packets tell a push that was never sent from one whose answer was lost.
    let sent = || fs::read(&trace).is_ok_and(|packets| packets.contains_str(format!("> {old} {new} ")));
    let words = |line: &&str| !line.contains('\t') && !line.starts_with("To ") && *line != "Done";
    let output = said.lines().filter(words).map(str::trim_end).collect::<Vec<_>>().join("\n");
    let reason = match status {
        Some((" " | "+" | "=", _)) => {
            let mut landed = landing.landed(repo, true, observer);
            landed.notes.extend(output.lines().map(String::from));
            return Ok(landed);
        }
        Some((_, reason)) if taken_elsewhere => {
            let message = format!("one push URL of {remote} took the push, and another answered {reason}");
            return Err(Error::Unknown { message });
        }
        Some((_, reason)) if reason.contains("rejected]") => reason,
        None if !sent() => cause(&output),
        _ => {
            return Err(Error::Unknown {
                message: format!("{remote} did not answer the push: {}", cause(&output)),
            });
        }
    };
    match branch.tip(repo, observer) {
        Ok(now) if now != Some(old) => Err(landing.moved(&landing.target, now)),
        _ => {
            let message =
                format!("the push to {} was refused: {reason}; nothing was changed", landing.target.name);
            Err(refused_saying("push_refused", message, output))
        }
    }
}

pub fn look_up(
    repo: &Repo,
    landing: &Landing,
    branch: &RemoteBranch,
    observer: &Observer,
) -> Result<Verdict> {
    let name = &landing.target.name;
    if branch.tip(repo, observer)?.is_none() {
        return Ok(Verdict::Overtaken(format!("{name} is gone")));
    }
    let tip = branch.fetch(repo, observer)?;
    Ok(if landing.is_in(repo, Some(tip))? {
        Verdict::Landed(landing.landed(repo, true, observer))
    } else if tip == landing.target.commit {
        Verdict::NotYet(format!("{name} is still at {}", tip.short()))
    } else {
        Verdict::Overtaken(format!("{name} moved to {} instead", tip.short()))
    })
}
