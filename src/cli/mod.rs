//! Arguments and settings in; text, JSON and exit codes out.
