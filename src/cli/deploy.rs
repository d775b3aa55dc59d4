//! `tiebreak deploy`: the split of traffic between branches.

use std::collections::BTreeSet;

use clap::Args;
use serde_json::json;

use super::answer::{Answer, Failure, progress};
use super::args::Mode;
use super::connect::Context;
use super::history::when;
use crate::backend::gather;
use crate::model::{Deployment, Operation, Traffic, TrafficChange, shares};

#[derive(Debug, Args)]
pub struct DeployArgs {
    /// The whole new split, summing to 100
    #[arg(value_name = "BRANCH=PERCENT", value_parser = share)]
    shares: Vec<(String, u32)>,
    /// List the earlier splits too, newest first
    #[arg(long, conflicts_with = "shares")]
    history: bool,
    #[command(flatten)]
    mode: Mode,
}

/// At the last `=`, since a branch's name may have one.
fn share(text: &str) -> Result<(String, u32), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(branch, percent)| {
        Some((branch.into(), percent.trim_suffix('%').parse().ok().filter(|percent| *percent <= 100)?))
    });
    parsed.ok_or("write it as BRANCH=PERCENT, with a whole number from 0 to 100")
}

pub async fn run(
    context: &Context,
    DeployArgs { shares, history, mode }: DeployArgs,
) -> Result<Answer, Failure> {
    let session = context.session()?;
    if shares.is_empty() {
        let (backend, observer) = (&session.backend, &progress());
        let limit = if history { usize::MAX } else { 1 };
        let deployments =
            gather(limit, |paging| async move { backend.deployments(&paging, observer).await }).await?;
        return Ok(listing(&deployments, history));
    }
    let mut traffic = Traffic::new();
    for (branch, percent) in shares {
        if traffic.insert(branch.clone(), percent).is_some() {
            return Err(Failure::refused(
                "invalid_deployment",
                format!("{branch} is named twice; give it one share"),
            ));
        }
    }
    super::review(context, session, Operation::Deploy { traffic }, mode).await
}

fn listing(deployments: &[Deployment], history: bool) -> Answer {
    let live = deployments.first().map(|live| live.traffic.clone()).unwrap_or_default();
    if !history {
        let lines = live.iter().map(|(branch, share)| format!("{}  {branch}", bar(*share)));
        return Answer::new(&json!({"traffic": live}), lines.collect());
    }
    let lines = deployments.iter().map(|Deployment { traffic, author, time, reason, .. }| {
        let reason = reason.as_ref().map(|reason| format!("  ({reason})")).unwrap_or_default();
        format!("{}  {author}  {}{reason}", when(*time), shares(traffic).join(" "))
    });
    Answer::new(&json!({"traffic": live, "deployments": deployments}), lines.collect())
}

/// Any share above zero shows.
fn bar(percent: u32) -> String {
    format!("{:░<20} {percent:>3}%", "█".repeat(percent.min(100).div_ceil(5) as usize))
}

pub fn change_lines(TrafficChange { before, after }: &TrafficChange) -> Vec<String> {
    let of = |traffic: &Traffic, branch| bar(traffic.get(branch).copied().unwrap_or_default());
    let branches: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    branches
        .into_iter()
        .map(|branch| format!("  {} → {}  {branch}", of(before, branch), of(after, branch)))
        .collect()
}
