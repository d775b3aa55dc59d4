//! Reviews by the real binary against the real server, under rival writers and random faults.
//! An audit that shares no code with the product then compares history with what each user was told.
//!
//! The seed fixes each reviewer's choices and faults. How two reviewers interleave is up to the system.

mod arena;
mod audit;
mod network;
mod reviewer;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::arena::Arena;
use self::audit::{Finding, Flaw};
use self::network::Sabotage;
use self::reviewer::Reviewer;
use crate::service::team::{AUTHOR, REVIEWER, Server};

const REVIEWERS: [&str; 2] = [AUTHOR, REVIEWER];
const REVIEWS_EACH: usize = 12;
const ROUND: usize = REVIEWERS.len() * REVIEWS_EACH;

/// How often each thing happened.
type Tally = BTreeMap<String, usize>;

/// Plays one round on an agent of its own.
fn round(server: &Arc<Server>, seed: u64, sabotage: Option<Sabotage>) -> (Vec<Finding>, Tally) {
    let (arena, mut rng) = (Arena::new(server, &format!("seed-{seed}")), fastrand::Rng::with_seed(seed));
    std::thread::scope(|scope| {
        for user in REVIEWERS {
            let reviewer = Reviewer::new(&arena, user, rng.fork(), sabotage);
            scope.spawn(|| reviewer.work(REVIEWS_EACH));
        }
    });
    let (claims, tally) = arena.records();
    (audit::findings(&arena, &claims), tally)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn no_write_is_applied_twice_lost_or_unlike_its_preview() {
    let rounds = setting("TIEBREAK_CAMPAIGN_REVIEWS", 2 * ROUND as u64).div_ceil(ROUND as u64);
    let first = setting("TIEBREAK_CAMPAIGN_SEED", 0);
    let (servers, mut total) = ([true, false].map(Server::start), Tally::new());
    for seed in first..first + rounds {
        let (findings, tally) = round(&servers[seed as usize % 2], seed, None);
        assert!(findings.is_empty(), "with TIEBREAK_CAMPAIGN_SEED={seed}: {findings:#?}");
        tally.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count);
    }
    total.iter().for_each(|(what, count)| println!("{count:>7}  {what}"));
    assert!(total.contains_key("told: landed, after a look-up") && total.contains_key("told: not landed"));
}

#[track_caller]
fn is_caught(sabotage: Sabotage, flaw: Flaw) {
    let server = Server::start(true);
    let shows = |seed| round(&server, seed, Some(sabotage)).0.iter().any(|finding| finding.flaw == flaw);
    assert!((0..30).any(shows), "the audit never found {flaw:?}");
}

#[test]
fn without_the_binding_a_write_differs_from_its_preview() {
    is_caught(Sabotage::Rebind, Flaw::UnlikeItsPreview);
}

#[test]
fn without_the_receipt_a_write_applies_twice() {
    is_caught(Sabotage::StripId, Flaw::AppliedTwice);
}

#[test]
fn with_a_false_acknowledgement_a_write_is_lost() {
    is_caught(Sabotage::Acknowledge, Flaw::Lost);
}
