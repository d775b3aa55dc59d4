//! Spiral and ElevenLabs, each as its stand-in.

use super::{Fixture, Side};
use crate::hosted::elevenlabs::agent::{Agent, MAIN, version_id};
use crate::hosted::host::{Reply, User};
use crate::hosted::spiral::catalog::Catalog;
use crate::hosted::{elevenlabs, spiral};
use crate::support::{Run, Sandbox};

const MERGE: [&str; 4] = ["merge", "topic", "--into", "main"];

struct Spiral {
    user: User<Catalog>,
    /// Of the conflicting table, on `main` and on `topic`.
    versions: [Option<uuid::Uuid>; 2],
}

impl Fixture for Spiral {
    fn diverged() -> Self {
        let user = spiral::conflicted();
        let versions =
            ["main", "topic"].map(|branch| user.host.with(|it| it.tree(branch).version("sales/orders")));
        Self { user, versions }
    }

    fn sandbox(&self) -> &Sandbox {
        &self.user.sandbox
    }

    fn merge(&self) -> Vec<&str> {
        self.user.args(&MERGE)
    }

    fn history(&self) -> Vec<String> {
        self.user.host.with(|it| {
            let ids =
                std::iter::successors(Some(it.head("main")), |id| it.commits[id].parents.first().copied());
            ids.map(|id| id.to_string()).collect()
        })
    }

    fn holds(&self) -> Side {
        match self.user.host.with(|it| it.tree("main").version("sales/orders")) {
            version if version == self.versions[0] => Side::Ours,
            version if version == self.versions[1] => Side::Theirs,
            other => panic!("main has {other:?}"),
        }
    }

    fn advance(&self, branch: &str) {
        self.user.host.with(|it| it.commit(branch, "Advance", |tree| tree.put(branch)));
    }

    fn run_losing_the_answer(&self, args: &[&str]) -> Run {
        self.user.host.lose_answer(Reply::gateway_timeout());
        self.user.sandbox.tiebreak(args)
    }
}

impl Fixture for User<Agent> {
    fn diverged() -> Self {
        elevenlabs::conflicted(elevenlabs::VOICE, "voice_m", "voice_t")
    }

    fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    fn merge(&self) -> Vec<&str> {
        self.args(&MERGE)
    }

    fn history(&self) -> Vec<String> {
        self.host.with(|it| {
            std::iter::successors(Some(it.tip(MAIN)), |index| it.versions[*index].parent)
                .map(version_id)
                .collect()
        })
    }

    fn holds(&self) -> Side {
        match self.host.with(|it| it.get(MAIN, elevenlabs::VOICE)).as_str() {
            Some("voice_m") => Side::Ours,
            Some("voice_t") => Side::Theirs,
            other => panic!("main has {other:?}"),
        }
    }

    fn advance(&self, branch: &str) {
        let (name, field) = if branch == "main" { (MAIN, "max_tokens") } else { (branch, "temperature") };
        self.host.with(|it| it.set(name, &format!("/conversation_config/agent/prompt/{field}"), 1));
    }

    fn run_losing_the_answer(&self, args: &[&str]) -> Run {
        self.host.lose_answer(Reply::gateway_timeout());
        self.sandbox.tiebreak(args)
    }
}

mod on_spiral {
    crate::contract::keeps_the_promises!(super::Spiral);
}

mod on_elevenlabs {
    crate::contract::keeps_the_promises!(super::User<super::Agent>);
}
