//! The caller's drafts: saving, reconciling, publishing and reverting into them.

use super::Scope;
use super::plan::alike;
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{
    Action, Config, Deleted, DiscardDraft, Draft, DraftContent, DraftWritten, Landed, Outcome, Page, Preview,
    Publish, Reconcile, Revert, SaveDraft, code, draft_hash,
};

fn no_draft(branch: &str) -> Error {
    Error::new(
        code::DRAFT_NOT_FOUND,
        format_args!("you have no draft on {branch}; make one with tiebreak draft save"),
    )
}

/// Fails unless the draft is still the one that the caller saw.
fn expect_draft(draft: Option<&Draft>, hash: &str, branch: &str) -> Result<()> {
    let same = draft.is_some_and(|draft| draft.draft_hash == hash);
    ensure!(same, code::DRAFT_HASH_CHANGED, "your draft on {branch} has changed or gone; look at it again");
    Ok(())
}

/// Fails if publishing `result` would change nothing.
pub async fn expect_change(preview: &Preview, result: &Config) -> Result<()> {
    let changes = !alike(&preview.configs.ours, result).await?;
    let branch = preview.action.written_branch();
    ensure!(changes, code::DRAFT_UNCHANGED, "the draft is the same as {branch}; edit it or discard it");
    Ok(())
}

impl Scope<'_> {
    /// Its `tip_version_id` is as of its last save.
    pub(super) async fn draft_if_any(&mut self, branch: &str) -> Result<Option<Draft>> {
        let select = "SELECT record FROM drafts WHERE agent = $1 AND user_name = $2 AND branch = $3";
        self.tx.record(select, args![&self.agent.id, &self.caller.user, branch]).await
    }

    pub async fn draft(&mut self, branch: &str) -> Result<DraftContent> {
        let tip_version_id = self.branch(branch).await?.tip_version_id;
        let select = "SELECT record, config FROM drafts WHERE agent = $1 AND user_name = $2 AND branch = $3";
        let mut rows = self.tx.rows(select, args![&self.agent.id, &self.caller.user, branch]).await?;
        let (record, config): (String, String) = rows.pop().ok_or_else(|| no_draft(branch))?;
        let draft = Draft { tip_version_id, ..serde_json::from_str(&record)? };
        Ok(DraftContent { draft, config: Config::from_text(&config)? })
    }

    pub async fn drafts(&mut self, window: Window) -> Result<Page<Draft>> {
        let select = "SELECT record FROM drafts WHERE agent = $1 AND user_name = $2 AND branch > $3 \
                      ORDER BY branch LIMIT $4";
        let mut drafts: Vec<Draft> = self
            .tx
            .records(select, args![&self.agent.id, &self.caller.user, window.after_name(), window.rows()])
            .await?;
        for draft in &mut drafts {
            draft.tip_version_id = self.branch(&draft.branch).await?.tip_version_id;
        }
        Ok(window.page(drafts, |draft| draft.branch.clone()))
    }

    async fn write_draft(
        &mut self,
        branch: &str,
        base_version_id: String,
        config: &Config,
        message: Option<String>,
    ) -> Result<DraftWritten> {
        let tip_version_id = self.open_branch(branch).await?.tip_version_id;
        let replaced_draft_hash = self.draft_if_any(branch).await?.map(|draft| draft.draft_hash);
        let config_hash = config.hash();
        let draft = Draft {
            branch: branch.into(),
            draft_hash: draft_hash(&base_version_id, &config_hash),
            config_hash,
            base_version_id,
            tip_version_id,
            message,
            updated_at: self.now,
        };
        let upsert = "INSERT INTO drafts VALUES ($1, $2, $3, $4, $5) \
                      ON CONFLICT (agent, user_name, branch) DO UPDATE SET record = $4, config = $5";
        self.tx
            .run(upsert, args![&self.agent.id, &self.caller.user, branch, &json(&draft)?, config.text()])
            .await?;
        let same = replaced_draft_hash.as_ref() == Some(&draft.draft_hash);
        Ok(DraftWritten {
            outcome: if same { Outcome::NoChange } else { Outcome::Applied },
            draft,
            replaced_draft_hash,
        })
    }

    pub async fn save_draft(&mut self, branch: &str, request: SaveDraft) -> Result<DraftWritten> {
        let config = input::config(request.config.bytes()).await?;
        let (base, message) = match (self.draft_if_any(branch).await?, request.base_version_id) {
            (Some(old), _) => (old.base_version_id, old.message.filter(|_| old.config_hash == config.hash())),
            (None, Some(base)) => (self.find_behind(&base, branch).await?.version.id, None),
            (None, None) => (self.branch(branch).await?.tip_version_id, None),
        };
        self.write_draft(branch, base, &config, message).await
    }

    pub async fn discard_draft(&mut self, branch: &str, request: DiscardDraft) -> Result<Deleted> {
        self.branch(branch).await?;
        let draft = self.draft_if_any(branch).await?.ok_or_else(|| no_draft(branch))?;
        if let Some(hash) = &request.expected_draft_hash {
            expect_draft(Some(&draft), hash, branch)?;
        }
        self.consume_draft(&self.caller.user, branch, &draft.draft_hash).await?;
        Ok(Deleted { deleted: draft.draft_hash })
    }

    /// Removes a user's draft, unless it has changed since it had this hash.
    pub(super) async fn consume_draft(&mut self, user: &str, branch: &str, hash: &str) -> Result<()> {
        let key = args![&self.agent.id, user, branch];
        let select = "SELECT record FROM drafts WHERE agent = $1 AND user_name = $2 AND branch = $3";
        if self.tx.record(select, key).await?.is_some_and(|draft: Draft| draft.draft_hash == hash) {
            self.tx
                .run("DELETE FROM drafts WHERE agent = $1 AND user_name = $2 AND branch = $3", key)
                .await?;
        }
        Ok(())
    }

    pub async fn reconcile(&mut self, branch: &str, request: Reconcile) -> Result<DraftWritten> {
        const STALE: &str = code::DRAFT_RECONCILE_STALE;
        let tip = self.branch(branch).await?.tip_version_id;
        ensure!(
            tip == request.tip_version_id,
            STALE,
            "{branch} has moved since the preview; review a new one"
        );
        let draft = self.draft_if_any(branch).await?.filter(|draft| {
            draft.draft_hash == request.draft_hash && draft.base_version_id == request.base_version_id
        });
        ensure!(draft.is_some(), STALE, "your draft has changed since the preview; review a new one");
        let plan = self.plan(Action::Reconcile { branch: branch.into() }, None).await?;
        let seen = plan.preview.preview_hash == request.preview_hash;
        ensure!(seen, STALE, "the hash is not the preview's; review a new one");
        let result = plan.result(&request.resolution).await?;
        self.write_draft(branch, tip, &result, draft.and_then(|draft| draft.message)).await
    }

    pub async fn publish(&mut self, branch: &str, request: Publish) -> Result<Landed> {
        let tip = self.branch(branch).await?.tip_version_id;
        let draft = self.draft_if_any(branch).await?;
        let current = tip == request.expected_tip_version_id
            && draft.as_ref().is_none_or(|draft| draft.base_version_id == tip);
        ensure!(
            current,
            code::CONFLICT_STALE_DRAFT,
            "{branch} has moved on since your draft's base; bring the draft up to date with tiebreak reconcile"
        );
        expect_draft(draft.as_ref(), &request.expected_draft_hash, branch)?;
        let plan = self.plan(Action::Publish { branch: branch.into() }, None).await?;
        self.consume_draft(&self.caller.user, branch, &request.expected_draft_hash).await?;
        self.land_plan(&plan, &request.resolution, request.message, request.reason).await
    }

    pub async fn revert(&mut self, branch: &str, request: Revert) -> Result<DraftWritten> {
        let tip = self.branch(branch).await?.tip_version_id;
        let unmoved = tip == request.expected_tip_version_id;
        ensure!(unmoved, code::BRANCH_TIP_CHANGED, "{branch} has moved since the preview; review a new one");
        match (self.draft_if_any(branch).await?, &request.expected_draft_hash) {
            (draft, Some(hash)) => expect_draft(draft.as_ref(), hash, branch)?,
            (Some(Draft { draft_hash, .. }), None) => {
                let message =
                    format!("you have a draft on {branch}; to replace it, add --replace-draft {draft_hash}");
                return Err(Error::new(code::DRAFT_EXISTS, message));
            }
            (None, None) => {}
        }
        let action = Action::Revert { branch: branch.into(), mode: request.mode, version: request.version };
        let plan = self.plan(action, None).await?;
        let result = plan.result(&request.resolution).await?;
        if let (Some(why), None) = (&plan.preview.no_change, &request.resolution.edit) {
            return Err(Error::new(
                code::NO_CHANGE,
                format_args!("{why}; see tiebreak log for another version"),
            ));
        }
        self.write_draft(branch, tip, &result, plan.preview.message).await
    }
}
