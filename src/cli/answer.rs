//! What a command ends with, and the only place that prints it.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::backend::{self, Landed, Next, Observe, Observer};
use crate::model::{DecisionError, is_hidden, visible, visible_keeping_tabs};
use crate::review::{self, JournalError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Conflicts or problems remain, or the user quit.
    Unfinished = 1,
    Refused = 2,
    Stale = 3,
    Unknown = 4,
}

/// A result in both of its forms.
#[derive(Debug)]
pub struct Answer {
    json: String,
    lines: Vec<String>,
    /// Printed in place of the lines.
    document: Option<String>,
    exit: Exit,
}

impl Answer {
    /// Each of `lines` is printed as one line, whatever it holds.
    pub fn new(json: &impl Serialize, lines: Vec<String>) -> Self {
        // Fails only on a map whose keys are not strings, which no answer has.
        Self {
            json: serde_json::to_string(json).unwrap_or_default(),
            lines,
            document: None,
            exit: Exit::Done,
        }
    }

    /// For text that is meant to be saved: a file or a pipe gets its exact bytes.
    pub fn document(json: &impl Serialize, text: String) -> Self {
        if io::stdout().is_terminal() {
            return Self::new(json, text.lines().map(String::from).collect());
        }
        let ending = if text.ends_with('\n') { "" } else { "\n" };
        Self { document: Some(text + ending), ..Self::new(json, Vec::new()) }
    }

    pub fn exiting(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// Prints nothing, unless JSON was asked for.
    pub fn silent(self) -> Self {
        Self { lines: Vec::new(), ..self }
    }

    pub fn print(self, json: bool) -> Exit {
        let text = if json {
            json_line(&self.json)
        } else {
            self.document.unwrap_or_else(|| safe_lines(&self.lines))
        };
        match io::stdout().write_all(text.as_bytes()) {
            // The reader has seen enough. What was done stays done, so the exit code stays too.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                warn(&format!("cannot print the result: {error}"))
            }
            _ => {}
        }
        self.exit
    }
}

impl From<Landed> for Answer {
    fn from(landed: Landed) -> Self {
        let mut object = Map::new();
        object.insert("outcome".into(), json!(landed.outcome));
        object.insert("version".into(), json!(landed.version));
        object.insert("recovered".into(), json!(landed.recovered));
        object.insert("message".into(), json!(landed.summary));
        object.insert("notes".into(), json!(landed.notes));
        object.extend(landed.fields);
        let mut lines = vec![landed.summary];
        lines.extend(landed.recovered.then(|| "The answer was lost, so this was looked up.".into()));
        lines.extend(landed.notes.iter().flat_map(|note| note.lines()).map(String::from));
        let next = landed.next.map(|next| match next {
            Next::Resume(command) => command,
            Next::Review(operation) => operation.command_line(),
        });
        if let Some(command) = next {
            lines.push(format!("Next: {command}"));
            object.insert("next".into(), command.into());
        }
        Self::new(&object, lines)
    }
}

#[derive(Debug)]
pub struct Failure {
    exit: Exit,
    code: String,
    message: String,
    /// Printed under the message.
    details: Vec<String>,
    /// Further members of the JSON answer.
    fields: Box<Map<String, Value>>,
}

impl Failure {
    pub fn new(exit: Exit, code: &str, message: impl Into<String>) -> Self {
        Self { exit, code: code.into(), message: message.into(), details: Vec::new(), fields: Box::default() }
    }

    pub fn refused(code: &str, message: impl Into<String>) -> Self {
        Self::new(Exit::Refused, code, message)
    }

    pub fn with(mut self, name: &str, value: Value, lines: impl IntoIterator<Item = String>) -> Self {
        self.fields.insert(name.into(), value);
        self.details.extend(lines);
        self
    }

    /// Adds what another program printed, in its own words.
    pub fn with_output(self, output: &str) -> Self {
        self.with("output", output.into(), output.lines().map(|line| format!("  {line}")))
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn print(self, json: bool) -> Exit {
        if json {
            let mut object =
                Map::from_iter([("error".into(), json!({"code": self.code, "message": self.message}))]);
            object.extend(*self.fields);
            return Answer::new(&object, Vec::new()).exiting(self.exit).print(true);
        }
        match self.exit {
            Exit::Stale => warn(&format!("{}: {}", self.code, self.message)),
            _ => warn(&self.message),
        }
        let _ = io::stderr().write_all(safe_lines(&self.details).as_bytes());
        self.exit
    }
}

impl From<backend::Error> for Failure {
    fn from(error: backend::Error) -> Self {
        let failure = |exit| Self::new(exit, error.code(), error.to_string());
        let failure = match &error {
            backend::Error::Refused { output: Some(output), .. } => {
                failure(Exit::Refused).with_output(output)
            }
            backend::Error::Refused { .. } => failure(Exit::Refused),
            backend::Error::Stale { .. } => failure(Exit::Stale),
            backend::Error::Unknown { .. } => failure(Exit::Unknown),
        };
        match error.instead() {
            Some(operation) => failure.with(
                "next",
                operation.command_line().into(),
                [format!("Next: {}", operation.command_line())],
            ),
            None => failure,
        }
    }
}

impl From<review::Error> for Failure {
    fn from(error: review::Error) -> Self {
        let failure = |exit| Self::new(exit, error.code(), error.to_string());
        match &error {
            review::Error::Backend(error) => error.clone().into(),
            review::Error::Decisions(DecisionError::Missing(_)) => failure(Exit::Unfinished),
            review::Error::Problems(problems) => failure(Exit::Unfinished).with(
                "problems",
                problems.iter().map(super::preview::problem_json).collect(),
                problems.iter().map(super::preview::problem_line),
            ),
            _ => failure(Exit::Refused),
        }
    }
}

impl From<JournalError> for Failure {
    fn from(error: JournalError) -> Self {
        Self::refused("journal", error.to_string())
    }
}

/// One line on standard error.
pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "tiebreak: {}", visible(message));
}

fn safe_lines(lines: &[String]) -> String {
    lines.iter().map(|line| visible_keeping_tabs(line) + "\n").collect()
}

/// JSON escapes only the first 32 control characters by itself. The others can occur only in strings.
fn json_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if character >= '\x7f' && is_hidden(character) {
            let _ = write!(line, "\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    line + "\n"
}

/// Shows progress on one line of standard error, if that is a terminal, and wipes it at the end.
pub fn progress() -> Observer {
    const WIPE: &str = "\r\x1b[K";
    struct StatusLine;
    impl Observe for StatusLine {
        fn note(&self, text: String) {
            let columns = crossterm::terminal::size().map_or(80, |(columns, _)| usize::from(columns));
            let _ = write!(io::stderr(), "{WIPE}{:.*}\r", columns.saturating_sub(1), visible(&text));
        }

        fn borrow_terminal(&self) -> Box<dyn Send> {
            let _ = write!(io::stderr(), "{WIPE}");
            Box::new(())
        }
    }
    impl Drop for StatusLine {
        fn drop(&mut self) {
            let _ = write!(io::stderr(), "{WIPE}");
        }
    }
    if io::stderr().is_terminal() { Arc::new(StatusLine) } else { backend::unobserved() }
}
