//! A git repository, through the plumbing of the installed git.
