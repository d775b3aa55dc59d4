#!/usr/bin/env python3
"""Times `tiebreak rebase --yes`, which previews and lands, against `git rebase` on the same series.

The branch is checked out, so both also update the index and the files. Each result is compared with git's.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

LINES = 40
UPSTREAM_COMMITS = 20


def path_of(file: int) -> str:
    return f"src/part{file // 100:03}/file{file:05}.txt"


def history(files: int, commits: int, overlap: float) -> bytes:
    """A fast-import stream. Each commit edits one file: `main` at the top, `topic` lower down."""
    chance = random.Random(1)
    texts = {file: [f"file {file} line {line}\n" for line in range(LINES)] for file in range(files)}
    stream: list[str] = []

    def commit(branch: str, message: str, start: str, changed: dict[int, list[str]]) -> None:
        who = f"Bench <bench@example.com> {1_700_000_000 + len(stream)} +0000"
        stream.append(f"commit refs/heads/{branch}\ncommitter {who}\ndata {len(message)}\n{message}\n{start}")
        for file, lines in changed.items():
            text = "".join(lines)
            stream.append(f"M 644 inline {path_of(file)}\ndata {len(text)}\n{text}\n")

    commit("base", "Start", "", texts)
    shared = chance.sample(range(files), UPSTREAM_COMMITS)
    for step, file in enumerate(shared):
        start = "" if step else "from refs/heads/base\n"
        commit("main", f"Upstream {step}", start, {file: ["upstream\n", *texts[file][1:]]})
    others = sorted(set(texts) - set(shared))
    for step in range(commits):
        file = chance.choice(shared if chance.random() < overlap else others)
        texts[file][chance.randrange(LINES // 2, LINES)] = f"topic {step}\n"
        commit("series", f"Topic {step}", "" if step else "from refs/heads/base\n", {file: texts[file]})
    return "".join(stream).encode()


def measure(binary: Path, files: int, commits: int, overlap: float, runs: int) -> tuple[float, float]:
    """The median seconds of git and of tiebreak."""
    with tempfile.TemporaryDirectory() as home:
        repo = Path(home, "repo")
        repo.mkdir()
        settings = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        Path(home, ".gitconfig").write_text(settings)
        env = {"PATH": os.environ["PATH"], "HOME": home, "GIT_CONFIG_NOSYSTEM": "1"}

        def run(*command: str, stdin: bytes = b"") -> bytes:
            return subprocess.run(command, cwd=repo, env=env, input=stdin, check=True, capture_output=True).stdout

        run("git", "init", "-q")
        run("git", "fast-import", "--quiet", stdin=history(files, commits, overlap))
        commands = [("git", "rebase", "main"), (str(binary), "rebase", "main", "--yes")]
        seconds: list[list[float]] = [[], []]
        results = set()
        for _ in range(runs):
            for command, times in zip(commands, seconds):
                run("git", "checkout", "-qfB", "topic", "series")
                # Neither may reuse the objects that the other wrote, or pay for a racy index.
                run("git", "reflog", "expire", "--expire=now", "--all")
                run("git", "prune", "--expire=now")
                time.sleep(1)
                run("git", "update-index", "--refresh")
                start = time.perf_counter()
                run(*command)
                times.append(time.perf_counter() - start)
                results.add(run("git", "log", "--format=%T %an %ad %B") + run("git", "status", "--porcelain"))
        if len(results) != 1:
            raise SystemExit("tiebreak's result differs from git's")
        return statistics.median(seconds[0]), statistics.median(seconds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of tiebreak")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--commits", type=int, nargs="+", default=[200, 2_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--overlap", type=float, nargs="+", default=[0.1, 1], help="share of commits in files that upstream changed too"
    )
    args = parser.parse_args()
    print("| Commits | In files that upstream changed | `git rebase` | tiebreak | Ratio |\n|---|---|---|---|---|")
    for commits in args.commits:
        for overlap in args.overlap:
            git, ours = measure(args.binary.resolve(), args.files, commits, overlap, args.runs)
            print(f"| {commits:,} | {overlap:.0%} | {git:.2f} s | {ours:.2f} s | {ours / git:.2f} |", flush=True)


if __name__ == "__main__":
    main()
