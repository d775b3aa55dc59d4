//! The split of traffic. A deployment is bound to nothing, so it is checked before and read back.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::try_join;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::ElevenLabs;
use super::read::{Branches, MAX_PAGES};
use super::wire::{Deployment, Split, author};
use super::write::Write;
use crate::backend::http::{Method, Request};
use crate::backend::overwrite::read_back;
use crate::backend::{Error, Intent, Landed, Observer, Plan, Resend, Result, Verdict, unobserved};
use crate::model::{
    self, Bound, Choices, Operation, Page, Preview, Sides, Traffic, TrafficChange, preview_hash,
};

/// Stands for the split of an agent that was never deployed.
const INITIAL: &str = "initial";

impl Branches {
    /// Exact, as in `canary=12.5 main=87.5`.
    fn spell(&self, split: &Split) -> String {
        let mut shares: Vec<_> =
            split.iter().map(|(id, share)| format!("{}={share}", self.name_of(id))).collect();
        shares.sort();
        shares.join(" ")
    }

    /// In whole percent, and never 0 for a branch that has traffic.
    fn traffic(&self, split: &Split) -> Traffic {
        split.iter().map(|(id, share)| (self.name_of(id).into(), (share.round() as u32).max(1))).collect()
    }

    fn initial(&self) -> Deployment {
        let shares = self.all.iter().filter_map(|it| Some((it.id.clone(), it.current_live_percentage?)));
        Deployment {
            id: INITIAL.into(),
            traffic_percentage_branch_id_map: Some(shares.collect()),
            deployed_at_unix_secs: 0,
            is_active: true,
            source: None,
            access_info: None,
        }
    }
}

impl ElevenLabs {
    async fn deployment_page(&self, cursor: Option<&str>, observer: &Observer) -> Result<Page<Deployment>> {
        let number = cursor.map_or(Ok(1), str::parse).unwrap_or(MAX_PAGES);
        let (items, mut following) =
            self.page(self.get(&["deployments"]), "page_size", number, observer).await?;
        Ok(Page { items, next: following.next().map(|number| number.to_string()) })
    }

    pub(super) async fn newest_deployment(&self, observer: &Observer) -> Result<String> {
        Ok(self.deployment_page(None, observer).await?.items.first().map_or(INITIAL, |it| &it.id).into())
    }

    /// Newest first.
    async fn deployments_after(&self, id: &str, observer: &Observer) -> Result<Vec<Deployment>> {
        let (mut newer, mut cursor) = (Vec::new(), None);
        loop {
            let Page { items, next } = self.deployment_page(cursor.as_deref(), observer).await?;
            cursor = next.filter(|_| items.iter().all(|it| it.id != id));
            newer.extend(items.into_iter().take_while(|it| it.id != id));
            if cursor.is_none() {
                return Ok(newer);
            }
        }
    }

    /// A note, if traffic has moved since the deployment `id`.
    pub(super) async fn traffic_since(&self, id: &str, observer: &Observer) -> Option<String> {
        let now = self.deployments_after(id, observer).await.ok()?.into_iter().next()?;
        let branches = self.all_branches(false, observer).await.ok()?;
        Some(format!("The traffic moved too, and is now {}.", branches.spell(&now.split())))
    }

    /// The live deployment leads the first page.
    async fn history(
        &self,
        cursor: Option<&str>,
        observer: &Observer,
    ) -> Result<(Page<Deployment>, Branches)> {
        let (mut page, branches) =
            try_join!(self.deployment_page(cursor, observer), self.all_branches(false, observer))?;
        if cursor.is_none() && page.items.is_empty() && page.next.is_none() {
            page.items.push(branches.initial());
        }
        page.items.sort_by_key(|deployment| !deployment.is_active);
        Ok((page, branches))
    }

    pub(super) async fn list_deployments(
        &self,
        cursor: Option<&str>,
        observer: &Observer,
    ) -> Result<Page<model::Deployment>> {
        let (page, branches) = self.history(cursor, observer).await?;
        Ok(page.map(|deployment| {
            let split = deployment.split();
            let rounded = split.values().any(|share| share.fract() != 0.0);
            let source = deployment.source.filter(|source| source != "manual").map(|it| it.replace('_', " "));
            let reasons: Vec<_> = source
                .into_iter()
                .chain(rounded.then(|| format!("exactly {}", branches.spell(&split))))
                .collect();
            model::Deployment {
                id: deployment.id,
                traffic: branches.traffic(&split),
                author: author(&deployment.access_info),
                time: deployment.deployed_at_unix_secs,
                reason: (!reasons.is_empty()).then(|| reasons.join("; ")),
            }
        }))
    }

    pub(super) async fn plan_deploy(&self, traffic: &Traffic, observer: &Observer) -> Result<DeployPlan> {
        let invalid = |message: String| Error::refused("invalid_deployment", message);
        // Read first, so that the split which is shown is no older than the one which is bound.
        let before = self.newest_deployment(observer).await?;
        let (page, branches) = self.history(None, observer).await?;
        let mut split = Split::new();
        for (name, share) in traffic.iter().filter(|(_, share)| **share > 0) {
            let branch = branches.writable(Some(name)).map_err(|error| invalid(error.to_string()))?;
            *split.entry(branch.id.clone()).or_default() += f64::from(*share);
        }
        let sum: f64 = split.values().fold(0.0, |sum, share| sum + share);
        if sum != 100.0 {
            return Err(invalid(format!(
                "the shares sum to {sum}; name every branch that gets traffic, summing to 100"
            )));
        }
        let live = page.items.first().map(Deployment::split).unwrap_or_default();
        let (old, new) = (branches.spell(&live), branches.spell(&split));
        let change = TrafficChange { before: branches.traffic(&live), after: branches.traffic(&split) };
        let (operation, bound) = (Operation::Deploy { traffic: change.after.clone() }, bound(before.clone()));
        let hash = preview_hash(&operation, &bound).with(json!([live, split]).to_string()).finish();
        let sides = Sides { base: "live".into(), ours: "live".into(), theirs: "proposed".into() };
        let mut preview =
            Preview { traffic: Some(change), ..Preview::new(operation.clone(), hash, bound, sides) };
        preview.abilities.remote = true;
        if live == split {
            preview.no_change = Some(format!("The traffic is {old} already"));
        } else {
            preview.effects = vec![
                format!("Moves the traffic from {old} to {new}, at once."),
                "ElevenLabs cannot bind a deployment, so the split is checked just before and read back after.".into(),
            ];
        }
        let requests = split.iter().map(|(id, share)| {
            json!({"branch_id": id, "deployment_strategy": {"type": "percentage", "traffic_percentage": share}})
        });
        let body = json!({"deployment_request": {"requests": requests.collect::<Value>()}});
        let request = self.request(Method::Post, &["deployments"]).json(&body)?;
        let deploy = Deploy { operation, request, before, split, shares: new };
        Ok(DeployPlan { service: self.clone(), preview: Arc::new(preview), deploy })
    }
}

fn bound(deployment: String) -> Bound {
    Bound::from([("deployment".into(), deployment)])
}

pub struct DeployPlan {
    service: ElevenLabs,
    preview: Arc<Preview>,
    deploy: Deploy,
}

#[async_trait]
impl Plan for DeployPlan {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        self.service.newest_deployment(&unobserved()).await.map(bound)
    }

    async fn prepare(&self, id: Uuid, _: &Choices, _: Option<&str>, _: &Observer) -> Result<Intent> {
        Intent::new(
            id,
            format!("deploy {}", self.deploy.shares),
            Resend::Ask,
            &Write::Deploy(self.deploy.clone()),
        )
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Deploy {
    operation: Operation,
    request: Request,
    /// The newest deployment that the user saw.
    before: String,
    split: Split,
    /// `split`, by name.
    shares: String,
}

impl Deploy {
    pub async fn send(&self, service: &ElevenLabs, observer: &Observer) -> Result<Landed> {
        if service.newest_deployment(observer).await? != self.before {
            return Err(Error::stale(
                &self.operation,
                "the traffic moved after the preview; review the change again",
            ));
        }
        service.call::<serde_json::Map<String, Value>>(&self.request, observer).await?;
        Ok(match self.look_up(service, observer).await {
            Ok(Verdict::Landed(landed)) => landed,
            Ok(Verdict::NotYet(found) | Verdict::Abandoned(found) | Verdict::Overtaken(found)) => {
                let mut landed = self.landed(None, vec![format!("ElevenLabs accepted it, but {found}.")]);
                landed.fields.insert("as_previewed".into(), false.into());
                landed
            }
            Err(error) => read_back(self.landed(None, Vec::new()), None, Err(error)),
        })
    }

    pub async fn look_up(&self, service: &ElevenLabs, observer: &Observer) -> Result<Verdict> {
        let (newer, branches) = try_join!(
            service.deployments_after(&self.before, observer),
            service.all_branches(false, observer)
        )?;
        let Some(now) = newer.first() else { return Ok(Verdict::NotYet("the traffic is as it was".into())) };
        let mut older = newer.iter().skip_while(|deployment| deployment.split() != self.split);
        let Some(ours) = older.next() else {
            return Ok(Verdict::Overtaken(format!(
                "the traffic is now {}; see tiebreak deploy",
                branches.spell(&now.split())
            )));
        };
        let replaced = older.next().map(|other| {
            format!("It replaced {}, which was deployed a moment before.", branches.spell(&other.split()))
        });
        let superseded = (now.id != ours.id)
            .then(|| format!("A later deployment won: the traffic is now {}.", branches.spell(&now.split())));
        let live = superseded
            .is_none()
            .then(|| "ElevenLabs cannot bind a deployment; it was read back, and is live.".into());
        let landed = self.landed(Some(ours.id.clone()), Vec::from_iter(live));
        Ok(Verdict::Landed(read_back(landed, replaced, Ok(superseded))))
    }

    fn landed(&self, version: Option<String>, notes: Vec<String>) -> Landed {
        let mut landed =
            Landed { version, summary: format!("Deployed {}", self.shares), notes, ..Landed::default() };
        if let Operation::Deploy { traffic } = &self.operation {
            landed.fields.insert("traffic".into(), json!(traffic));
        }
        landed
    }
}
