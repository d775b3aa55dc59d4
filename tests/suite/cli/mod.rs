//! The command line: modes, JSON, exit codes and bad input.
