//! The service's routes and errors, in its own types.

use serde::de::DeserializeOwned;

use super::Service;
use crate::backend::http::{Method, Request, Response};
use crate::backend::{Error, Observer, Result, gather};
use crate::model::{Page, Paging};
use crate::wire::{self, code};

/// The service, for the length of one call.
#[derive(Clone)]
pub struct Api {
    pub service: Service,
    pub observer: Observer,
}

/// Who the token stands for, and what the server does for their writes.
#[derive(Clone, Debug)]
pub struct Identity {
    pub user: String,
    pub role: wire::Role,
    pub receipts: bool,
}

pub fn branch_or_default(branch: Option<&str>) -> &str {
    branch.unwrap_or(wire::DEFAULT_BRANCH)
}

pub fn explain(response: &Response) -> Error {
    let Ok(wire::ErrorBody { error }) = serde_json::from_slice(&response.body) else {
        let status = response.status;
        let message =
            format!("the server answered {status}, and not as a review service does; check its address");
        return Error::refused(format!("http_{status}"), message);
    };
    if code::is_stale(&error.code) {
        return Error::Stale { code: error.code, message: error.message, instead: None };
    }
    let hint = if error.code == code::NOT_FOUND { ", and check the server's address" } else { "" };
    Error::refused(error.code, error.message + hint)
}

/// Turns the refusal that says something is not there into `None`.
pub fn unless<T>(absent: &str, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == absent => Ok(None),
        other => other.map(Some),
    }
}

impl Api {
    /// A request to a route below the agent.
    pub fn request(&self, method: Method, path: &[&str]) -> Result<Request> {
        let agent = self.service.agent.as_deref().ok_or_else(|| {
            let message = "no agent is chosen; pass --agent NAME, or set TIEBREAK_AGENT (tiebreak agent list names them)";
            Error::refused("no_agent", message)
        })?;
        Ok(Request::new(method, &[&["v1", "agents", agent], path].concat()))
    }

    pub fn route(&self, path: &[&str]) -> Result<Request> {
        self.request(Method::Get, path)
    }

    pub async fn read<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.service.http.json(&request, &self.observer).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.read(self.route(path)?).await
    }

    pub async fn page<T: DeserializeOwned>(&self, request: Request, paging: &Paging) -> Result<Page<T>> {
        let limit = u32::try_from(paging.limit).unwrap_or(u32::MAX).clamp(1, wire::MAX_PAGE_ITEMS);
        let paging = wire::Paging { limit: Some(limit), cursor: paging.cursor.clone() };
        let page: wire::Page<T> = self.read(request.query(&paging)).await?;
        Ok(Page { items: page.items, next: page.next_cursor })
    }

    pub async fn all<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Vec<T>> {
        gather(usize::MAX, |paging| async move { self.page(self.route(path)?, &paging).await }).await
    }

    /// The start of a list that is newest first, up to the first item that `is_old`.
    pub async fn newer<T: DeserializeOwned>(
        &self,
        path: &[&str],
        is_old: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        /// What is looked for is nearly always at the top.
        const PAGE_ITEMS: usize = 100;
        let is_old = &is_old;
        gather(usize::MAX, |paging| async move {
            let mut page = self.page(self.route(path)?, &Paging { limit: PAGE_ITEMS, ..paging }).await?;
            if let Some(end) = page.items.iter().position(is_old) {
                page.items.truncate(end);
                page.next = None;
            }
            Ok(page)
        })
        .await
    }

    pub async fn identity(&self) -> Result<&Identity> {
        let ask = || async {
            let (caller, capabilities) = tokio::try_join!(
                self.read::<wire::Caller>(Request::get(&["v1", "me"])),
                self.read::<wire::Capabilities>(Request::get(&["v1", "capabilities"])),
            )?;
            Ok(Identity { user: caller.user, role: caller.role, receipts: capabilities.receipts })
        };
        self.service.identity.get_or_try_init(ask).await
    }

    /// Asks who the caller is while `work` makes its own reads, which saves a round trip later.
    pub async fn introducing<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        Ok(tokio::try_join!(work, self.identity())?.0)
    }

    pub async fn agent_id(&self) -> Result<&String> {
        self.service.agent_id.get_or_try_init(|| async { Ok(self.get::<wire::Agent>(&[]).await?.id) }).await
    }

    pub async fn state(&self, query: &wire::StateQuery) -> Result<wire::State> {
        self.read(self.route(&["state"])?.query(query)).await
    }

    pub async fn branch_state(&self, branch: &str) -> Result<wire::State> {
        self.state(&wire::StateQuery { branch: branch.into(), source: None }).await
    }

    pub async fn branch(&self, name: &str) -> Result<wire::Branch> {
        self.get(&["branches", name]).await
    }

    pub async fn snapshot(&self, version: &str) -> Result<wire::Snapshot> {
        self.get(&["versions", version]).await
    }

    pub async fn log(&self, branch: &str, paging: Paging) -> Result<Page<wire::Version>> {
        self.page(self.route(&["branches", branch, "versions"])?, &paging).await
    }

    /// The versions in the branch's history that are newer than `tip`, newest first.
    pub async fn versions_since(&self, branch: &str, tip: &str) -> Result<Vec<wire::Version>> {
        self.newer(&["branches", branch, "versions"], |version: &wire::Version| version.id == tip).await
    }

    pub async fn draft(&self, branch: &str) -> Result<wire::DraftContent> {
        self.get(&["branches", branch, "draft"]).await
    }

    pub async fn proposal(&self, id: &str) -> Result<wire::ProposalDetail> {
        self.get(&["proposals", id]).await
    }
}
