//! Git's real output, damaged at random: no parser may panic on it.

use bytes::Bytes;
use fastrand::Rng;

use super::attributes::{parse_attributes, parse_sources};
use super::command::{Call, cause, fields, line};
use super::conflicts::parse_unmerged;
use super::diff::parse_differences;
use super::history::parse_commits;
use super::index::{parse_entries, parse_hidden};
use super::repo::Repo;
use super::three_way::Report;
use super::tree::parse_tree;
use crate::backend::Result;

const ROUNDS: usize = 3_000;

const STORY: &str = "git init -qb main; git config user.name T; git config user.email t@example.com
    echo '* conflict-marker-size=9 merge=text' > .gitattributes; mkdir d; seq 20 > d/old; echo 1 > f
    git add .; git commit -qm Start; git switch -qc topic
    git mv d/old theirs; echo 3 > f; git commit -qam Theirs; git switch -q main
    git mv d/old ours; echo 2 > f; git commit -qam Ours
    git merge topic || git update-index --skip-worktree .gitattributes";

fn damaged(sample: &[u8], random: &mut Rng) -> Bytes {
    const PIECES: [&[u8]; 8] = [b"\0", b"\t", b" ", b"\n", b"\xff", b"R", b"0", b"18446744073709551615"];
    let mut bytes = sample.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = random.usize(start..=bytes.len().min(start + 50));
        match random.u8(..4) {
            0 => bytes.truncate(start),
            1 => _ = bytes.drain(start..end),
            2 => bytes.extend_from_within(start..end),
            _ => _ = bytes.splice(start..end.min(start + 2), PIECES[random.usize(..PIECES.len())].to_vec()),
        }
    }
    bytes.into()
}

/// `parse` counts what it finds: `whole` things in the real output, and in some damaged copy fewer.
#[track_caller]
fn withstands(call: Call, whole: usize, parse: impl Fn(&Bytes) -> Result<usize>) {
    let sample = call.output().map(|output| Bytes::from(output.stdout)).unwrap_or_default();
    assert_eq!(parse(&sample), Ok(whole));
    let mut random = Rng::with_seed(1);
    let noticed = (0..ROUNDS).map(|_| damaged(&sample, &mut random)).filter(|bytes| {
        cause(&line(bytes));
        parse(bytes) != Ok(whole)
    });
    assert_ne!(noticed.count(), 0);
}

#[test]
fn damaged_output_never_panics() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let mut story = std::process::Command::new("sh");
    story.args(["-ec", STORY]).current_dir(&dir).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
    assert!(story.env("PATH", std::env::var("PATH")?).output()?.status.success());
    let repo = Repo::discover(dir.path())?;
    let git = |command: &str| repo.git(&command.split(' ').collect::<Vec<_>>());

    withstands(git("merge-tree --write-tree -z main topic"), 6, |output| {
        Report::parse(output, 20).map(|report| report.unmerged.len() + report.hints.len())
    });
    withstands(git("ls-files -uz"), 4, |output| Ok(parse_unmerged(fields(output))?.len()));
    withstands(git("ls-files -sz"), 1, |output| Ok(parse_entries(output, |_| true)?.len()));
    withstands(git("ls-files -vz"), 1, |output| Ok(parse_hidden(output).len()));
    withstands(git("ls-tree -rz main"), 1, |output| Ok(parse_sources(output)?.len()));
    withstands(git("diff-tree -r -z -M main topic"), 2, |output| Ok(parse_differences(output)?.len()));
    withstands(git("cat-file tree main"), 3, |output| Ok(parse_tree(output, 20)?.len()));
    withstands(git("check-attr -z -a f"), 9, |output| {
        Ok(parse_attributes(output).values().next().map_or(0, |attributes| attributes.marker_size))
    });
    withstands(repo.log(&["--all"]), 3, |output| {
        Ok(parse_commits(output)?.iter().map(|commit| commit.version()).filter(|it| it.time > 0).count())
    });
    Ok(())
}
