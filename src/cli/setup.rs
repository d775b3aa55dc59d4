//! `tiebreak setup`: the settings that make git and jj call us, shell completions and the man page.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;
use serde_json::json;

use super::answer::{Answer, Failure};
use super::args::Cli;

const GIT: &[(&str, &str)] = &[
    ("merge.tool", "tiebreak"),
    ("mergetool.tiebreak.cmd", r#"tiebreak file -o "$MERGED" -- "$BASE" "$LOCAL" "$REMOTE""#),
    ("mergetool.tiebreak.trustExitCode", "true"),
    ("merge.tiebreak.name", "Sure suggestions by tiebreak"),
    (
        "merge.tiebreak.driver",
        "tiebreak file %O %A %B -o %A --path=%P --marker-size %L --ours-name ours --theirs-name theirs --auto",
    ),
];

const JJ: &[(&str, &str)] = &[
    ("ui.merge-editor", "tiebreak"),
    (
        "merge-tools.tiebreak.merge-args",
        r#"["file", "$base", "$left", "$right", "-o", "$output", "--path=$path", "--ours-name=side #1", "--theirs-name=side #2"]"#,
    ),
];

#[derive(Debug, Subcommand)]
pub enum SetupCommand {
    /// Print the commands that make tiebreak git's mergetool, and define its merge driver
    Git {
        /// Run them
        #[arg(long)]
        install: bool,
    },
    /// Print the commands that make tiebreak jj's merge tool
    Jj {
        /// Run them
        #[arg(long)]
        install: bool,
    },
    /// Print a completion script
    Completions { shell: Shell },
    /// Print the manual page
    Man {
        /// Write it to this folder instead, with a page for each command
        dir: Option<PathBuf>,
    },
    /// Print the licences of the grammars that colour the code
    Licences,
}

pub fn run(command: SetupCommand) -> Result<Answer, Failure> {
    let mut text = Vec::new();
    let cannot_write = |error| Failure::refused("setup", format!("cannot write the manual page: {error}"));
    match command {
        SetupCommand::Git { install } => return configure("git", &["config", "--global"], GIT, install),
        SetupCommand::Jj { install } => return configure("jj", &["config", "set", "--user"], JJ, install),
        SetupCommand::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "tiebreak", &mut text)
        }
        SetupCommand::Man { dir: None } => {
            clap_mangen::Man::new(Cli::command()).render(&mut text).map_err(cannot_write)?
        }
        SetupCommand::Man { dir: Some(dir) } => {
            fs::create_dir_all(&dir).map_err(cannot_write)?;
            clap_mangen::generate_to(Cli::command(), &dir).map_err(cannot_write)?;
            text = format!("Wrote the manual pages to {}", dir.display()).into();
        }
        SetupCommand::Licences => text = two_face::acknowledgement::listing().to_md().into(),
    }
    let text = String::from_utf8_lossy(&text);
    Ok(Answer::new(&json!({"text": text}), text.lines().map(String::from).collect()))
}

fn configure(
    program: &str,
    prefix: &[&str],
    settings: &[(&str, &str)],
    install: bool,
) -> Result<Answer, Failure> {
    let mut lines = Vec::new();
    for (name, value) in settings {
        let arguments = [prefix, &[name, value]].concat();
        let line = format!("{program} {}", shell_words::join(&arguments));
        if install {
            let failed = |cause: &str| Failure::refused("setup", format!("{line} failed: {cause}"));
            let output =
                Command::new(program).args(arguments).output().map_err(|error| failed(&error.to_string()))?;
            if !output.status.success() {
                return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
            }
        }
        lines.push(line);
    }
    Ok(Answer::new(&json!({"commands": lines, "installed": install}), lines))
}
