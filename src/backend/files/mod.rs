//! Three files and an output, as `git mergetool`, merge drivers and `jj resolve` pass them.
