//! Writing commits with the user's identity and signature.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::command::{cause, line, refused_saying};
use super::objects::Kind;
use super::oid::Oid;
use super::repo::Repo;
use crate::backend::{Error, Observer, Result};
use crate::model::Text;

/// Writes commits as the user. If they are signed, it holds the terminal for a passphrase.
pub struct Committer<'a> {
    repo: &'a Repo,
    identity: Vec<u8>,
    terminal: Option<Box<dyn Send>>,
}

fn header(tree: Oid, parents: &[Oid]) -> String {
    parents.iter().fold(format!("tree {tree}\n"), |header, parent| format!("{header}parent {parent}\n"))
}

impl Repo {
    /// A commit that never lands on a branch. Its id depends on its arguments alone.
    pub fn stand_in_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        let nobody = "tiebreak <tiebreak@localhost> 1 +0000";
        let body = format!("{}author {nobody}\ncommitter {nobody}\n\n{message}\n", header(tree, parents));
        self.write(Kind::Commit, body.as_bytes())
    }

    pub fn signs(&self) -> Result<bool> {
        Ok(self.flag("commit.gpgsign")? == Some(true))
    }

    pub fn commit_encoding(&self) -> Result<Option<String>> {
        let is_other = |name: &String| !name.replace('-', "").eq_ignore_ascii_case("utf8");
        Ok(self.setting("i18n.commitencoding")?.filter(is_other))
    }
}

impl<'a> Committer<'a> {
    pub fn new(repo: &'a Repo, observer: &Observer) -> Result<Self> {
        let output = repo.git(&["var", "GIT_COMMITTER_IDENT"]).output()?;
        if !output.status.success() {
            let message = "git does not know who you are; set user.name and user.email with git config";
            return Err(Error::refused("no_identity", message));
        }
        let terminal = repo.signs()?.then(|| observer.borrow_terminal());
        Ok(Self { repo, identity: output.stdout, terminal })
    }

    /// `author` is the name, email and date of a commit that is being written again.
    pub fn commit(
        &self,
        tree: Oid,
        parents: &[Oid],
        author: Option<&[Text; 3]>,
        message: &[u8],
    ) -> Result<Oid> {
        let signed = self.terminal.is_some();
        // A long series is written without a process for each commit.
        if let (Some([name, email, date]), false) = (author, signed) {
            let encoding = self.repo.commit_encoding()?.map(|name| format!("encoding {name}\n"));
            let (header, encoding) = (header(tree, parents), encoding.unwrap_or_default());
            let author =
                [b"author ", name.as_bytes(), b" <", email.as_bytes(), b"> ", date.as_bytes()].concat();
            let body = [
                header.as_bytes(),
                &author,
                b"\ncommitter ",
                &self.identity,
                encoding.as_bytes(),
                b"\n",
                message,
            ];
            return self.repo.write(Kind::Commit, &body.concat());
        }
        let mut call = self.repo.git(&["commit-tree"]).args(signed.then_some("-S")).ids([tree]);
        for parent in parents {
            call = call.arg("-p").ids([*parent]);
        }
        if let Some([name, email, date]) = author {
            call = call.env("GIT_AUTHOR_NAME", OsStr::from_bytes(name.as_bytes()));
            call = call.env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(email.as_bytes()));
            call = call.env("GIT_AUTHOR_DATE", format!("@{date}"));
        }
        let output = call.input(message).output()?;
        if !output.status.success() {
            let said = line(&output.stderr);
            let advice = if signed {
                "check your signing key, or unset commit.gpgSign"
            } else {
                "nothing was changed"
            };
            let message =
                format!("cannot write the commit: {}; {advice}", cause(&said).trim_end_matches(':'));
            return Err(refused_saying("commit_failed", message, said));
        }
        Oid::parse(line(&output.stdout))
    }
}
