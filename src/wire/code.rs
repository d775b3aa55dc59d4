//! The values of `error.code`, with the HTTP status of each.

/// 400: the request is malformed, or a value in it is not allowed.
pub const INVALID_REQUEST: &str = "invalid_request";
/// 401: the token is missing, unknown or revoked.
pub const UNAUTHORIZED: &str = "unauthorized";
/// 403: the token's role does not allow this.
pub const FORBIDDEN: &str = "forbidden";
/// 403: the branch takes changes, or the agent gives traffic, only with approval.
pub const APPROVAL_REQUIRED: &str = "approval_required";
/// 403: the caller made, updated or wrote a version of the proposal.
pub const SELF_APPROVAL: &str = "self_approval";
/// 404: no such route.
pub const NOT_FOUND: &str = "not_found";
/// 404.
pub const AGENT_NOT_FOUND: &str = "agent_not_found";
/// 404.
pub const BRANCH_NOT_FOUND: &str = "branch_not_found";
/// 404.
pub const VERSION_NOT_FOUND: &str = "version_not_found";
/// 404.
pub const DRAFT_NOT_FOUND: &str = "draft_not_found";
/// 404.
pub const PROPOSAL_NOT_FOUND: &str = "proposal_not_found";
/// 405.
pub const METHOD_NOT_ALLOWED: &str = "method_not_allowed";
/// 408: the body did not arrive in time.
pub const REQUEST_TIMEOUT: &str = "request_timeout";
/// 409: a tip, an option, the preview hash or a proposal's result hash no longer matches.
pub const BRANCH_PREVIEW_STALE: &str = "branch_preview_stale";
/// 409: the base, the tip or the draft hash no longer matches.
pub const DRAFT_RECONCILE_STALE: &str = "draft_reconcile_stale";
/// 409: the branch moved on since the draft's base. The draft is kept, to be reconciled.
pub const CONFLICT_STALE_DRAFT: &str = "conflict_stale_draft";
/// 409: `expected_tip_version_id` is no longer the tip.
pub const BRANCH_TIP_CHANGED: &str = "branch_tip_changed";
/// 409: `expected_draft_hash` is no longer the draft's, or the draft is gone.
pub const DRAFT_HASH_CHANGED: &str = "draft_hash_changed";
/// 409: the draft equals the tip, apart from layout.
pub const DRAFT_UNCHANGED: &str = "draft_unchanged";
/// 409: a revert would replace a draft, and `expected_draft_hash` is absent.
pub const DRAFT_EXISTS: &str = "draft_exists";
/// 409: the agent's or branch's name is taken.
pub const ALREADY_EXISTS: &str = "already_exists";
/// 409.
pub const BRANCH_ARCHIVED: &str = "branch_archived";
/// 409: `main`, or a branch with traffic, cannot be archived.
pub const BRANCH_IN_USE: &str = "branch_in_use";
/// 409: the target has versions that the source lacks.
pub const NOT_FAST_FORWARD: &str = "not_fast_forward";
/// 409: there is nothing to propose.
pub const NO_CHANGE: &str = "no_change";
/// 409: the proposal is merged or closed.
pub const PROPOSAL_CLOSED: &str = "proposal_closed";
/// 409: a reviewer asked for changes to this very result.
pub const CHANGES_REQUESTED: &str = "changes_requested";
/// 409: the transaction id was used for another request.
pub const TRANSACTION_REUSED: &str = "transaction_id_reused";
/// 409: the decisions give other bytes here than `config_hash` says that the user saw.
pub const RESULT_MISMATCH: &str = "result_mismatch";
/// 413.
pub const TOO_LARGE: &str = "too_large";
/// 422: a configuration, or the result of the decisions, is not strict JSON within the limits.
pub const INVALID_CONFIG: &str = "invalid_config";
/// 422: a decision is repeated, unknown or not allowed.
pub const INVALID_DECISIONS: &str = "invalid_decisions";
/// 422: a conflict has no decision.
pub const UNRESOLVED_CONFLICTS: &str = "unresolved_conflicts";
/// 422: the shares do not sum to 100, or name an unknown, archived or unpublished branch.
pub const INVALID_DEPLOYMENT: &str = "invalid_deployment";
/// 500: a write may or may not have applied.
pub const INTERNAL: &str = "internal";
/// 503: the database did not answer. A write may or may not have applied.
pub const UNAVAILABLE: &str = "unavailable";

/// Whether the code means that bound state moved, so that a fresh preview is the next step.
pub fn is_stale(code: &str) -> bool {
    [
        BRANCH_PREVIEW_STALE,
        DRAFT_RECONCILE_STALE,
        CONFLICT_STALE_DRAFT,
        BRANCH_TIP_CHANGED,
        DRAFT_HASH_CHANGED,
    ]
    .contains(&code)
}
