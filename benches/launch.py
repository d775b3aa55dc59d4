#!/usr/bin/env python3
"""Times tiebreak and whichever peers are on PATH, in turn, in a stopped `git merge`.

Reports launch to first conflict on screen, the next-conflict key, and peak memory. Needs tmux and Linux.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from terminal import Pane

# Only the incoming side of a conflict has this word, so it shows that a conflict is on screen.
INCOMING = "incoming"
COLOURS = re.compile(r"\x1b\[[0-9;:]*m")


def code(shape: "Shape", file: int, word: str | None) -> str:
    spacing = shape.lines // shape.conflicts_per_file
    return "".join(
        f"    let value_{file}_{n} = {word if word and n % spacing == 5 else 'compute'}({n}, \"item {n * 7919 % 1000}\");\n"
        for n in range(shape.lines)
    )


def one_line(shape: "Shape", file: int, word: str | None) -> str:
    return code(shape, file, word).replace("\n", "")


def data(shape: "Shape", file: int, word: str | None) -> str:
    return json.dumps({f"key_{n}": line for n, line in enumerate(code(shape, file, word).splitlines())}, indent=1)


def unrelated(shape: "Shape", file: int, word: str | None) -> str:
    return "".join(f"{word} {n * 7919 % 100_003}\n" for n in range(shape.lines))


@dataclass(frozen=True)
class Shape:
    name: str
    files: int
    conflicted_files: int
    lines: int
    conflicts_per_file: int
    # A file's text, given the word that its side writes; the base has none.
    source: Callable[["Shape", int, str | None], str] = code
    extension: str = "rs"


SHAPES = {
    "small": Shape("60 lines, 3 conflicts", 1, 1, 60, 3),
    "long": Shape("100,000 lines, 500 conflicts", 1, 1, 100_000, 500),
    "wide": Shape("20,000 files, 200 conflicted", 20_000, 200, 60, 3),
}
EXTREME_SHAPES = {
    "dense": Shape("100,000 lines, 5,000 conflicts", 1, 1, 100_000, 5_000),
    "huge": Shape("1,000,000 lines, 5,000 conflicts", 1, 1, 1_000_000, 5_000),
    "wider": Shape("20,000 files, 2,000 conflicted", 20_000, 2_000, 60, 3),
    "line": Shape("One line of 5 MB", 1, 1, 100_000, 1, one_line),
    "json": Shape("20 MB of JSON, 500 conflicts", 1, 1, 280_000, 500, data, "json"),
    "unrelated": Shape("Unrelated files of 100,000 lines", 1, 1, 100_000, 1, unrelated),
}


@dataclass(frozen=True)
class Tool:
    name: str
    command: list[str]
    # Pressed in turn. Each changes the screen, and together they lead back to the start.
    keys: list[str]
    # Keys that must come first, to move from a list into the file.
    enter_keys: tuple[str, ...] = ()
    shows: str = INCOMING
    fewest_conflicts: int = 3


def stopped_merge(shape: Shape, repo: Path, env: dict[str, str], with_jj: bool) -> None:
    stream = bytearray()
    conflicted = range(0, shape.files, shape.files // shape.conflicted_files)
    for branch, word in (("base", None), ("main", "current"), ("topic", INCOMING)):
        stream += f"commit refs/heads/{branch}\ncommitter Bench <b@example.com> 1700000000 +0000\ndata 4\nEdit\n".encode()
        stream += b"from refs/heads/base\n" if word else b""
        for file in conflicted if word else range(shape.files):
            content = shape.source(shape, file, word).encode()
            path = f"src/d{file // 100:03}/f{file:05}.{shape.extension}"
            stream += f"M 100644 inline {path}\ndata {len(content)}\n".encode() + content
    for command, stdin in (("init -qb main", b""), ("fast-import --quiet", stream), ("reset -q --hard", b"")):
        subprocess.run(["git", *command.split()], cwd=repo, env=env, input=stdin, check=True)
    if with_jj:
        copy = shutil.copytree(repo, repo.with_name("jj"))
        for command in ("git init --colocate", "new main topic", "status"):
            subprocess.run(["jj", *command.split()], cwd=copy, env=env, capture_output=True, check=True)
    assert subprocess.run(["git", "merge", "topic"], cwd=repo, env=env, capture_output=True).returncode == 1


def measure(tool: Tool, repo: Path, env: dict[str, str], keys: int) -> tuple[float, list[float], float]:
    with Pane(tool.command, repo.with_name("jj") if tool.name == "jj resolve" else repo, env) as pane:
        launch = pane.press("Enter", lambda screen: tool.shows in COLOURS.sub("", screen))
        for key in tool.enter_keys:
            pane.settle(0.3)
            pane.ask(f"send-keys '{key}'")
            pane.settle(1.5)
        times = []
        for count in range(keys):
            pane.settle(0.02)
            before = pane.screen()
            times.append(pane.press(tool.keys[count % len(tool.keys)], lambda screen: screen != before))
        pane.settle(0.3)
        return launch, times, pane.peak_megabytes()


def environment(home: Path) -> dict[str, str]:
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = b@example.com\n")
    (home / ".config/lazygit").mkdir(parents=True)
    settings = "disableStartupPopups: true\nupdate:\n  method: never\ngit:\n  autoFetch: false\n"
    (home / ".config/lazygit/config.yml").write_text(settings)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "COLORTERM": "truecolor"}


def main() -> None:
    shapes = SHAPES | EXTREME_SHAPES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiebreak", type=Path, help="a release build")
    parser.add_argument("--shape", action="append", choices=shapes, help="default: small, long and wide")
    parser.add_argument("--only", action="append", help="only the tool of this name")
    parser.add_argument("--runs", type=int, default=7, help="after one warm-up (default: 7)")
    parser.add_argument("--keys", type=int, default=16, help="timed keys in each run, a multiple of 4 (default: 16)")
    args = parser.parse_args()
    tiebreak, jj = [str(args.tiebreak.resolve())], ["jj", "resolve", "--tool", ":builtin"]
    tools = [
        Tool("tiebreak", tiebreak, ["n", "n", "p", "p"]),
        Tool("tiebreak, deciding", tiebreak, ["t", "u"], fewest_conflicts=1),
        Tool("git-pincer", ["git-pincer"], ["n", "n", "p", "p"]),
        Tool("lazygit", ["lazygit"], ["Right", "Right", "Left", "Left"], enter_keys=("`", "Enter")),
        Tool("jj resolve", jj, ["Down", "Down", "Up", "Up"], enter_keys=("f",), shows="f00000."),
    ]
    tools = [tool for tool in tools if shutil.which(tool.command[0]) and tool.name in (args.only or [tool.name])]
    print("| Input | Tool | Launch (ms) | Key, median (ms) | Key, p99 (ms) | Memory (MB) |\n|---|---|--:|--:|--:|--:|")
    for shape in (shapes[name] for name in args.shape or SHAPES):
        with tempfile.TemporaryDirectory() as scratch:
            env, repo = environment(Path(scratch)), Path(scratch, "repo")
            repo.mkdir()
            stopped_merge(shape, repo, env, with_jj=any(tool.command == jj for tool in tools))
            runs = defaultdict(list)
            for _ in range(args.runs + 1):
                for tool in (tool for tool in tools if tool.fewest_conflicts <= shape.conflicts_per_file):
                    runs[tool.name].append(measure(tool, repo, env, args.keys))
        for name, results in runs.items():
            launches, keys, memory = zip(*results[1:])
            times = sorted(time for run in keys for time in run)
            figures = (statistics.median(launches), statistics.median(times), times[len(times) * 99 // 100], max(memory))
            print(f"| {shape.name} | {name} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main()
