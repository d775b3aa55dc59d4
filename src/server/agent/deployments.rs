//! Traffic splits, and the configuration that each caller gets from them.

use super::Scope;
use crate::model::Hasher;
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{
    Bypass, DEFAULT_BRANCH, Deploy, Deployed, Deployment, Event, EventKind, Live, Outcome, Page, Snapshot,
    Traffic, code,
};

const WHOLE: u32 = 100;

/// The branch of each percent of the traffic.
type Slots = Vec<String>;

/// Changes as few slots as it can, so that callers stay on their branch while it keeps its share.
fn reassign(slots: Slots, traffic: &Traffic) -> Slots {
    let mut owed = traffic.clone();
    let mut keep =
        |branch: &String| owed.get_mut(branch).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let kept: Vec<_> = slots.into_iter().map(|branch| Some(branch).filter(&mut keep)).collect();
    let mut gains = owed.into_iter().flat_map(|(branch, share)| std::iter::repeat_n(branch, share as usize));
    kept.into_iter().filter_map(|slot| slot.or_else(|| gains.next())).collect()
}

impl Scope<'_> {
    async fn current_split(&mut self) -> Result<(Deployment, Slots)> {
        let select = "SELECT record, slots FROM deployments WHERE agent = $1 ORDER BY number DESC LIMIT 1";
        let row = self.tx.rows(select, args![&self.agent.id]).await?.pop();
        let (record, slots): (String, String) =
            row.ok_or_else(|| Error::internal("an agent has no deployment"))?;
        Ok((serde_json::from_str(&record)?, serde_json::from_str(&slots)?))
    }

    pub async fn deployment(&mut self) -> Result<Deployment> {
        Ok(self.current_split().await?.0)
    }

    pub async fn deployments(&mut self, window: Window) -> Result<Page<Deployment>> {
        let select =
            "SELECT record FROM deployments WHERE agent = $1 AND number < $2 ORDER BY number DESC LIMIT $3";
        let before = window.number_or(i64::MAX)?;
        let deployments = self.tx.records(select, args![&self.agent.id, before, window.rows()]).await?;
        Ok(window.page(deployments, |deployment: &Deployment| deployment.number))
    }

    pub async fn live(&mut self, key: &str) -> Result<Live> {
        let (_, slots) = self.current_split().await?;
        let hash = Hasher::new().with(&self.agent.id).with(key).finish();
        let draw = u32::from_str_radix(&hash[..7], 16).map_err(Error::internal)?;
        let branch = slots.into_iter().nth((draw % WHOLE) as usize);
        let branch = branch.ok_or_else(|| Error::internal("a deployment has too few slots"))?;
        let Snapshot { version, config } = self.snapshot(&branch).await?;
        Ok(Live { branch, version_id: version.id, config })
    }

    pub(super) async fn first_deployment(&mut self) -> Result<()> {
        let traffic = Traffic::from([(DEFAULT_BRANCH.into(), WHOLE)]);
        let slots = vec![DEFAULT_BRANCH.into(); WHOLE as usize];
        self.insert_deployment(1, traffic, slots, None, None).await.map(drop)
    }

    pub async fn deploy(&mut self, request: Deploy) -> Result<Deployed> {
        const INVALID: &str = code::INVALID_DEPLOYMENT;
        let Deploy { mut traffic, reason, .. } = request;
        let reason = input::text("reason", reason)?;
        let sum: u64 = traffic.values().copied().map(u64::from).sum();
        ensure!(sum == u64::from(WHOLE), INVALID, "the shares sum to {sum}; they must sum to {WHOLE}");
        let (previous, slots) = self.current_split().await?;
        let mut gaining = Vec::new();
        for (name, &share) in &traffic {
            let branch = self.branch_if_any(name).await?.ok_or_else(|| {
                Error::new(INVALID, format_args!("there is no branch {name}; see tiebreak branch list"))
            })?;
            ensure!(share == 0 || !branch.archived, INVALID, "{name} is archived; unarchive it first");
            ensure!(
                share == 0 || branch.published,
                INVALID,
                "{name} has no version of its own; publish one first"
            );
            if share > previous.traffic.get(name).copied().unwrap_or(0) {
                gaining.push(branch);
            }
        }
        traffic.retain(|_, share| *share > 0);
        if traffic == previous.traffic {
            return Ok(Deployed { outcome: Outcome::NoChange, deployment: previous.clone(), previous });
        }
        let bypass = self.admit_traffic(&gaining, reason.as_deref()).await?;
        let slots = reassign(slots, &traffic);
        let deployment = self.insert_deployment(previous.number + 1, traffic, slots, reason, bypass).await?;
        Ok(Deployed { outcome: Outcome::Applied, deployment, previous })
    }

    async fn insert_deployment(
        &mut self,
        number: i64,
        traffic: Traffic,
        slots: Slots,
        reason: Option<String>,
        bypass: Option<Bypass>,
    ) -> Result<Deployment> {
        let shares: Vec<_> = traffic.iter().map(|(branch, share)| format!("{branch} {share}%")).collect();
        let event = self.event(EventKind::Deployed, None, format!("Deploy {}", shares.join(", ")));
        self.log(Event { traffic: Some(traffic.clone()), reason: reason.clone(), bypass, ..event }).await?;
        let (author, created_at, transaction_id) = (self.caller.user.clone(), self.now, self.transaction_id);
        let deployment = Deployment { number, traffic, author, created_at, reason, bypass, transaction_id };
        let insert = "INSERT INTO deployments VALUES ($1, $2, $3, $4)";
        self.tx.run(insert, args![&self.agent.id, number, &json(&deployment)?, &json(&slots)?]).await?;
        Ok(deployment)
    }
}
