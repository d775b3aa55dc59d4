//! Which version last changed a field or a line.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use similar::{Algorithm, DiffOp};

use super::Scope;
use crate::merge::{config_for_display, same_config};
use crate::server::compute;
use crate::server::error::{Error, Result, ensure};
use crate::wire::{Blame, BlameQuery, Config, code};

/// A search stops after this long, so that one request cannot read a whole history.
const PATIENCE: Duration = Duration::from_secs(5);

/// What is being followed back through history.
#[derive(Clone)]
struct Subject {
    /// The field's JSON; absent where the configuration has no such field.
    value: Option<String>,
    /// Counted from 0.
    line: Option<usize>,
}

impl Subject {
    /// Its place in an older configuration, if that has it unchanged.
    fn within(&self, older: &Config, pointer: &str) -> Option<Self> {
        let value = field(older, pointer);
        let line = match (&self.value, &value, self.line) {
            (new, old, line) if new == old => line,
            (Some(new), Some(old), None) if same_config(new.as_bytes(), old.as_bytes()) => None,
            (Some(new), Some(old), Some(line)) => Some(older_line(&lines(old), &lines(new), line)?),
            _ => return None,
        };
        Some(Self { value, line })
    }
}

/// Follows a JSON Pointer without parsing numbers, which would make different ones equal.
fn field(config: &Config, pointer: &str) -> Option<String> {
    let value = pointer.split('/').skip(1).try_fold(config.text(), |value, step| {
        let child = if value.starts_with('[') {
            *serde_json::from_str::<Vec<&RawValue>>(value).ok()?.get(step.parse::<usize>().ok()?)?
        } else {
            let key = step.replace("~1", "/").replace("~0", "~");
            *serde_json::from_str::<HashMap<String, &RawValue>>(value).ok()?.get(&key)?
        };
        Some(child.get())
    });
    value.map(String::from)
}

fn lines(value: &str) -> Vec<String> {
    match serde_json::from_str::<String>(value) {
        Ok(text) => text.lines().map(String::from).collect(),
        // A line that only gained a comma did not change.
        Err(_) => String::from_utf8_lossy(&config_for_display(&value.to_owned().into()))
            .lines()
            .map(|line| line.trim_end_matches(',').into())
            .collect(),
    }
}

fn older_line(old: &[String], new: &[String], line: usize) -> Option<usize> {
    similar::capture_diff_slices(Algorithm::Histogram, old, new).into_iter().find_map(|step| match step {
        DiffOp::Equal { old_index, new_index, len } if (new_index..new_index + len).contains(&line) => {
            Some(old_index + line - new_index)
        }
        _ => None,
    })
}

impl Scope<'_> {
    /// Goes to the first parent that has the subject unchanged, until none has.
    pub async fn blame(&mut self, name: &str, query: BlameQuery) -> Result<Blame> {
        let pointer = query.field.unwrap_or_default();
        let is_pointer = pointer.is_empty() || pointer.starts_with('/');
        ensure!(is_pointer, code::INVALID_REQUEST, "the field must be a JSON Pointer, such as /model/name");
        let mut current = self.find(name).await?;
        let value = field(&self.config(&current.version).await?, &pointer);
        let line =
            match query.line {
                None => None,
                Some(line) => {
                    let count = value.as_deref().map_or(0, |value| lines(value).len());
                    let index = (line as usize).checked_sub(1).filter(|index| *index < count);
                    Some(index.ok_or_else(|| {
                        Error::invalid(format_args!("there is no line {line}, only {count}"))
                    })?)
                }
            };
        let mut subject = Subject { value, line };
        let started = Instant::now();
        'history: while started.elapsed() < PATIENCE {
            for number in self.node(current.number).await?.parents.into_iter().filter(|&parent| parent != 0) {
                let parent = self.version(number).await?;
                let (older, newer, pointer) =
                    (self.config(&parent.version).await?, subject.clone(), pointer.clone());
                if let Some(found) = compute(move || Ok(newer.within(&older, &pointer))).await? {
                    (current, subject) = (parent, found);
                    continue 'history;
                }
            }
            let ever = subject.value.is_some() || !current.version.parents.is_empty();
            ensure!(ever, code::INVALID_REQUEST, "{name} has never had a field {pointer}; see tiebreak show");
            return Ok(Blame { version: current.version, exact: true });
        }
        Ok(Blame { version: current.version, exact: false })
    }
}
