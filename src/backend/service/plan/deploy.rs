//! The plan that replaces the split of traffic.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use uuid::Uuid;

use crate::backend::service::Service;
use crate::backend::service::api::{Api, unless};
use crate::backend::service::write::Writer;
use crate::backend::{Error, Intent, Observer, Plan, Result, unobserved};
use crate::model::{
    Abilities, Bound, Choices, Operation, Preview, Reason, Sides, Traffic, TrafficChange, preview_hash,
    shares,
};
use crate::wire::{self, code};

#[derive(Clone)]
struct Deploying {
    service: Service,
    preview: Arc<Preview>,
    traffic: Traffic,
    reason: Option<String>,
}

pub async fn plan(api: &Api, traffic: &Traffic) -> Result<Arc<dyn Plan>> {
    let mut after = traffic.clone();
    after.retain(|_, share| *share > 0);
    let sum: u64 = after.values().copied().map(u64::from).sum();
    if sum != 100 {
        let message = format!("the shares sum to {sum}; name every branch that gets traffic, summing to 100");
        return Err(Error::refused(code::INVALID_DEPLOYMENT, message));
    }
    let checks = try_join_all(after.keys().map(|name| check_branch(api, name)));
    let (live, _) = tokio::try_join!(api.get::<wire::Deployment>(&["deployment"]), checks)?;
    let (operation, bound) = (Operation::Deploy { traffic: after.clone() }, bound_of(&live));
    let hash = preview_hash(&operation, &bound).with(api.agent_id().await?).finish();
    let sides = Sides { base: "live".into(), ours: "live".into(), theirs: "proposed".into() };
    let mut preview = Preview::new(operation, hash, bound, sides);
    let (old, new) = (shares(&live.traffic).join(" "), shares(&after).join(" "));
    if live.traffic == after {
        preview.no_change = Some(format!("The traffic is {old} already"));
    } else {
        preview.effects = vec![format!("Moves the traffic from {old} to {new}, at once")];
    }
    preview.traffic = Some(TrafficChange { before: live.traffic, after: after.clone() });
    preview.reason = Reason::Optional;
    preview.abilities = Abilities { remote: true, ..Abilities::default() };
    super::apply_role(api, &mut preview, None).await?;
    Ok(Arc::new(Deploying {
        service: api.service.clone(),
        preview: preview.into(),
        traffic: after,
        reason: None,
    }))
}

/// The server checks this again, under its lock. Here it keeps a preview from promising too much.
async fn check_branch(api: &Api, name: &str) -> Result<()> {
    let fault = match unless(code::BRANCH_NOT_FOUND, api.branch(name).await)? {
        None => "is no branch; tiebreak branch list names them",
        Some(branch) if branch.archived => "is archived; restore it with tiebreak branch update --unarchive",
        Some(branch) if !branch.published => "has no version of its own; publish one on it first",
        Some(_) => return Ok(()),
    };
    Err(Error::refused(code::INVALID_DEPLOYMENT, format!("{name} {fault}")))
}

fn bound_of(live: &wire::Deployment) -> Bound {
    Bound::from([("deployment".into(), live.number.to_string())])
}

#[async_trait]
impl Plan for Deploying {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        Ok(bound_of(&self.service.api(&unobserved()).get(&["deployment"]).await?))
    }

    fn with_reason(&self, reason: &str) -> Result<Arc<dyn Plan>> {
        Ok(Arc::new(Self { reason: Some(reason.into()), ..self.clone() }))
    }

    /// The server takes no revision, so the split is read once more just before it is replaced.
    async fn prepare(&self, id: Uuid, _: &Choices, _: Option<&str>, observer: &Observer) -> Result<Intent> {
        let writer = Writer { api: self.service.api(observer), id };
        let live: wire::Deployment = writer.api.get(&["deployment"]).await?;
        if bound_of(&live) != self.preview.bound {
            let message = format!(
                "{} has since deployed {}; review the change again",
                live.author,
                shares(&live.traffic).join(" ")
            );
            return Err(Error::stale(&self.preview.operation, message));
        }
        writer.deploy(live.number, self.traffic.clone(), self.reason.clone()).await
    }
}
