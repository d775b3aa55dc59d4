//! A git repository, with `main` checked out.

use super::{Fixture, Side};
use crate::support::{Run, Sandbox, TIEBREAK};

struct Git(Sandbox);

impl Fixture for Git {
    fn diverged() -> Self {
        Self(Sandbox::diverged(
            "limits.txt",
            "retry three times\n",
            "retry five times\n",
            "retry eight times\n",
        ))
    }

    fn sandbox(&self) -> &Sandbox {
        &self.0
    }

    fn history(&self) -> Vec<String> {
        self.0.git(&["rev-list", "--first-parent", "main"]).lines().map(String::from).collect()
    }

    fn holds(&self) -> Side {
        assert_eq!(self.0.git(&["status", "--porcelain"]), "", "the work tree follows the branch");
        match self.0.text("limits.txt").as_str() {
            "retry five times\n" => Side::Ours,
            "retry eight times\n" => Side::Theirs,
            other => panic!("main has {other:?}"),
        }
    }

    fn advance(&self, branch: &str) {
        self.0.git(&["switch", "-q", branch]);
        self.0.commit(&format!("{branch}.txt"), "advanced\n", "Advance");
        self.0.git(&["switch", "-q", "main"]);
    }

    /// A hook kills the program as soon as git has moved the branch.
    fn run_losing_the_answer(&self, args: &[&str]) -> Run {
        let body = r#"if [ "$1" = committed ] && grep -q ' refs/heads/main$'; then kill -9 "$VICTIM"; fi"#;
        let hook = self.0.script(".git/hooks/reference-transaction", body);
        let run = self.0.run("sh", &[&["-c", r#"VICTIM=$$ exec "$@""#, "sh", TIEBREAK], args].concat(), b"");
        std::fs::remove_file(hook).unwrap();
        run.exits(-1)
    }
}

super::keeps_the_promises!(Git);
