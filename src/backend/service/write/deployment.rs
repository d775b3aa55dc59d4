//! Overwriting the split of traffic.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Expectation, Expected, Sent, Writer, applied, outcome_of, read_back, with_field};
use crate::backend::http::{Method, Response};
use crate::backend::{Intent, Landed, Outcome, Result, Verdict};
use crate::model::{Traffic, shares};
use crate::wire::{self, Deployment};

#[derive(Serialize, Deserialize)]
pub struct NewDeployment {
    /// The number of the deployment that the user saw.
    before: i64,
    traffic: Traffic,
}

impl Writer {
    pub async fn deploy(self, before: i64, traffic: Traffic, reason: Option<String>) -> Result<Intent> {
        let body = wire::Deploy { transaction_id: Some(self.id), traffic: traffic.clone(), reason };
        let request = self.api.request(Method::Put, &["deployment"])?.json(&body)?;
        let summary = format!("deploy {}", shares(&traffic).join(" "));
        self.finish(summary, request, Expected::Deployment(NewDeployment { before, traffic })).await
    }
}

fn describe(deployment: &Deployment) -> String {
    format!("{}, deployed by {}", shares(&deployment.traffic).join(" "), deployment.author)
}

impl NewDeployment {
    fn landed(
        &self,
        outcome: Outcome,
        ours: &Deployment,
        previous: Option<&Deployment>,
        now: Result<Deployment>,
    ) -> Landed {
        let summary = format!("Deployed {}", shares(&ours.traffic).join(" "));
        let landed = Landed { outcome, version: Some(ours.number.to_string()), ..applied(summary) };
        let replaced = previous
            .filter(|previous| previous.number != self.before && previous.traffic != ours.traffic)
            .map(|previous| format!("It replaced {} a moment before", describe(previous)));
        let superseded = now.map(|now| {
            (now.traffic != ours.traffic)
                .then(|| format!("A later deployment won: the traffic is now {}", describe(&now)))
        });
        read_back(with_field(landed, "traffic", json!(ours.traffic)), replaced, superseded)
    }
}

#[async_trait]
impl Expectation for NewDeployment {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        let wire::Deployed { outcome, deployment, previous } = sent.decode(answer)?;
        Ok(self.landed(
            outcome_of(outcome),
            &deployment,
            Some(&previous),
            sent.api.get(&["deployment"]).await,
        ))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let newer = sent.api.newer(&["deployments"], |old: &Deployment| old.number <= self.before).await?;
        let Some(now) = newer.first() else { return Ok(Verdict::NotYet("the traffic is as it was".into())) };
        let mut rest =
            newer.iter().skip_while(|other| other.author != sent.user || other.traffic != self.traffic);
        Ok(match rest.next() {
            Some(ours) => Verdict::Landed(self.landed(Outcome::Applied, ours, rest.next(), Ok(now.clone()))),
            None => Verdict::Overtaken(format!(
                "the traffic is now {}; a request that is still on its way could replace that, so look again with tiebreak deploy",
                describe(now)
            )),
        })
    }
}
