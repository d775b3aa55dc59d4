//! `tiebreak serve`: routes, authentication and the store.
