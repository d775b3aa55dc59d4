//! The review service, with receipts and without.

use serde_json::json;

use super::{Fixture, Side};
use crate::service::proxy::Proxy;
use crate::service::team::{ADMIN, AUTHOR, Server, Team};
use crate::support::{Run, Sandbox};

struct Service<const RECEIPTS: bool> {
    team: Team,
    proxy: Proxy,
    sandbox: Sandbox,
}

impl<const RECEIPTS: bool> Fixture for Service<RECEIPTS> {
    fn diverged() -> Self {
        let team = Team::on(&Server::start(RECEIPTS), "support").diverged();
        let proxy = team.proxy();
        Self { sandbox: team.user_behind(AUTHOR, &proxy), team, proxy }
    }

    fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    fn history(&self) -> Vec<String> {
        let page = self.team.get(ADMIN, "/branches/main/versions?first_parent=true");
        page["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|version| version["id"].as_str().unwrap().into())
            .collect()
    }

    fn holds(&self) -> Side {
        match self.team.config("main")["retries"].as_u64() {
            Some(5) => Side::Ours,
            Some(8) => Side::Theirs,
            other => panic!("main has {other:?} retries"),
        }
    }

    fn advance(&self, branch: &str) {
        self.team.publish(ADMIN, branch, json!({branch: "advanced"}));
    }

    fn run_losing_the_answer(&self, args: &[&str]) -> Run {
        self.proxy.lose_answer();
        self.sandbox.tiebreak(args)
    }
}

mod with_receipts {
    crate::contract::keeps_the_promises!(super::Service<true>);
}

mod without_receipts {
    crate::contract::keeps_the_promises!(super::Service<false>);
}
