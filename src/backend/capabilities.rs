//! What a backend can do, so that screens offer only that and never ask which backend it is.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub merge: bool,
    pub rebase: bool,
    /// `draft`, `drafts`, reconcile and publish. A revert becomes the draft; without drafts it
    /// lands at once.
    pub drafts: bool,
    /// The commands that save and discard a draft.
    pub edit_drafts: bool,
    pub revert_to: bool,
    pub revert_commit: bool,
    /// `log`, `timeline`, `show` and `diff`.
    pub history: bool,
    pub blame: bool,
    /// `branches` and `standing`.
    pub branches: bool,
    /// The commands that create and update a branch.
    pub edit_branches: bool,
    /// `agents` and `with_agent`.
    pub agents: bool,
    /// `deployments`, and deploy.
    pub deployments: bool,
    /// `proposals`, `proposal`, and their operations and commands.
    pub proposals: bool,
}
