//! Clients that race each other across two servers on one database.

use std::sync::Barrier;

use serde_json::json;
use tiebreak::server::Store;
use tiebreak::wire::Role;
use uuid::Uuid;

use super::Database;
use super::api::{RUNTIME, Reply, Service, User, column, execution, with};

/// Starts `clients` requests at once, half of them at each of two servers.
fn race(service: &Service, clients: usize, send: impl Fn(usize, &User) -> Reply + Sync) -> Vec<Reply> {
    let replica = service.replica();
    let (urls, start) = ([service.writer.url.clone(), replica.url()], Barrier::new(clients));
    let users: Vec<_> = (0..clients).map(|index| service.writer.at(urls[index % 2].clone())).collect();
    let run = |index: usize| {
        users[index].get("/v1/health").ok();
        start.wait();
        send(index, &users[index])
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..clients).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn only_winner(replies: Vec<Reply>, losers_code: &str) -> Reply {
    let (mut won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(won.len(), 1, "{won:?}");
    lost.into_iter().for_each(|reply| _ = reply.fails(409, losers_code));
    won.remove(0)
}

#[test]
fn exactly_one_of_32_clients_lands_a_preview() {
    let service = Service::diverged();
    let body = execution(&service.writer.preview("topic", "main"), "ours");
    let replies = race(&service, 32, |_, user| {
        user.post("merge", with(&body, json!({"transaction_id": Uuid::now_v7()})))
    });
    let winner = only_winner(replies, "branch_preview_stale");
    let log = service.writer.all("branches/main/versions?first_parent=true");
    assert_eq!(column(&log, "kind"), json!(["merge", "publish", "create"]));
    assert_eq!(log[0], winner["version"]);
}

#[test]
fn racing_repeats_of_one_transaction_all_get_its_result() {
    let service = Service::diverged();
    let body = execution(&service.writer.preview("topic", "main"), "ours");
    let body = with(&body, json!({"transaction_id": Uuid::now_v7()}));
    for reply in race(&service, 16, |_, user| user.post("merge", body.clone())) {
        assert_eq!(reply.ok()["version"]["id"], service.writer.tip("main"));
    }
}

#[test]
fn one_of_several_creates_takes_a_name() {
    let service = Service::new();
    let replies = race(&service, 8, |_, user| user.post("/v1/agents", json!({"name": "new", "config": {}})));
    only_winner(replies, "already_exists");
}

#[test]
fn racing_deployments_form_one_chain() {
    let service = Service::diverged();
    let replies =
        race(&service, 12, |index, user| user.deploy(json!({"main": 99 - index, "topic": 1 + index})));
    let history = service.writer.all("deployments");
    let history = history.as_array().unwrap();
    assert_eq!(history.len(), 13);
    for reply in replies.into_iter().map(Reply::ok) {
        assert!(
            history.windows(2).any(|pair| pair[0] == reply["deployment"] && pair[1] == reply["previous"])
        );
    }
}

#[test]
fn an_approval_that_races_a_new_version_never_covers_it() {
    let service = Service::new();
    let (author, reviewer) = (&service.writer, service.user("reviewer", Role::Writer));
    service.protect("main", 1);
    for id in 1..=6 {
        let topic = format!("topic{id}");
        author.branch(&topic);
        author.change(&topic, json!({"a": id}));
        let proposal = author.propose(&format!("merge?source={topic}&target=main"), "ours").ok();
        let seen = json!({"result_hash": proposal["result_hash"]});
        author.save(&topic, json!({"b": "unreviewed"}));
        let publication = author.publication(&topic);
        let replies = race(&service, 2, |index, user| {
            if index == 0 {
                let approval = with(&seen, json!({"verdict": "approve"}));
                reviewer.post(&format!("proposals/{id}/reviews"), approval);
                return reviewer.post(&format!("proposals/{id}/merge"), seen.clone());
            }
            // Each round arrives later, so that the two meet at different steps.
            (1..id).for_each(|_| _ = user.get("timeline"));
            user.post(&format!("branches/{topic}/publish"), publication.clone())
        });
        assert_eq!(replies[1].status, 200);
        if replies[0].status != 200 {
            assert_eq!(replies[0]["error"]["code"], "branch_preview_stale");
            author.update(id, "ours").ok();
            author.land(id).fails(403, "approval_required");
        }
        assert_eq!(author.config("main")["b"], 0);
    }
}

#[test]
fn servers_that_start_together_migrate_once() {
    let database = Database::new();
    let opening = (0..6).map(|_| Store::open(&database.location));
    RUNTIME.block_on(futures_util::future::try_join_all(opening)).unwrap();
    assert_eq!(database.execute("UPDATE tiebreak_format SET number = 99"), 1);
    let newer = RUNTIME.block_on(Store::open(&database.location)).err().unwrap();
    assert!(newer.to_string().contains("format 99"), "{newer}");
}
