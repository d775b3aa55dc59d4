#!/usr/bin/env python3
"""Times `tiebreak file` on awkward generated inputs, at full size and at a tenth, beside its peers.

Each cell is the CPU time and peak memory of the quickest run. Needs GNU time, which starts each command: a child
of Python itself would report at least Python's memory.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

SIDES = ("base", "ours", "theirs")
# Makes one side's text, given that side's name and the size.
Shape = Callable[[str, int], str]


def lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def conflicts(side: str, count: int) -> str:
    """Every other conflict has a sure suggestion."""
    arguments = {"base": "1, delay(1)", "ours": "2, delay(1)", "theirs": "1, delay(3)"}[side]
    return lines(f"fn step{n}() {{\n    retry({arguments if n % 2 else side});\n}}\n" for n in range(count))


def field_conflicts(side: str, count: int) -> str:
    return lines(f"job{n}:\n  owner: {side}\n  retries: 3" for n in range(count))


def long_line(side: str, size: int) -> str:
    words = [f"w{n:08}" for n in range(size // 10)]
    words[len(words) * (SIDES.index(side) + 1) // 4] = side
    return lines([" ".join(words)])


def large_json(side: str, size: int) -> str:
    """The sides change neighbouring fields of one record."""
    records = [{"id": n, "ours": 0, "theirs": 0, "tags": ["a", "b"]} for n in range(size // 100)]
    if side != "base":
        records[len(records) // 2][side] = 1
    return lines([json.dumps(records, indent=2)])


def unrelated(side: str, count: int) -> str:
    """As in real code, a third of the lines are ones that any file has."""
    chance = random.Random(side)
    common = ["", "}", "    }", "    return;"]
    return lines(chance.choice(common) if chance.random() < 1 / 3 else f"{side}({n});" for n in range(count))


def repetitive(side: str, count: int) -> str:
    """Each side changes one line in a hundred."""
    rows, chance = random.Random(0).choices("01", k=count), random.Random(side)
    for at in chance.sample(range(count), count // 100):
        rows[at] = chance.choice(["0\n1", "1\n1", "0", "1"])
    return lines(rows)


def nested(side: str, depth: int) -> str:
    return lines(['{"a":' * depth + f'"{side}"' + "}" * depth])


def nested_lists(side: str, count: int) -> str:
    """Just inside the depth that is merged by structure."""
    return lines(["[" * 95, *(f"{n}," for n in range(count)), f'"{side}"', "]" * 95])


def alias_bomb(side: str, levels: int) -> str:
    doubling = (f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]" for n in range(levels))
    return lines([f"l0: &l0 {side}", *doubling])


SHAPES: list[tuple[str, str, Shape, int]] = [
    ("{:,} conflicts", "a.rs", conflicts, 5_000),
    ("{:,} conflicts on fields", "a.yaml", field_conflicts, 5_000),
    ("One line of {:,} bytes", "a.txt", long_line, 5_000_000),
    ("JSON of {:,} bytes", "a.json", large_json, 20_000_000),
    ("Unrelated files of {:,} lines", "a.c", unrelated, 200_000),
    ("{:,} lines, each 0 or 1", "a.txt", repetitive, 200_000),
    ("JSON {:,} levels deep", "a.json", nested, 100_000),
    ("{:,} items, 95 lists deep", "a.json", nested_lists, 200_000),
    ("YAML aliases that double {:,} times", "a.yaml", alias_bomb, 10_000),
]


def measure(command: list[str], folder: Path, runs: int, limit: int) -> str:
    env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
    samples = []
    for _ in range(runs):
        (folder / "out").unlink(missing_ok=True)
        timed = ["time", "-qf", "%M", "-o", "memory", "prlimit", f"--cpu={limit}", *command]
        with open(folder / "stdout", "wb") as output:
            child = subprocess.Popen(timed, cwd=folder, env=env, stdout=output, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
        code = os.waitstatus_to_exitcode(status)
        if code == 128 + signal.SIGKILL:
            return f"over {limit} s"
        # `git merge-file` exits with the number of conflicts.
        if code > (127 if command[0] == "git" else 1):
            return "fails"
        samples.append((usage.ru_utime + usage.ru_stime, int((folder / "memory").read_text())))
    seconds, kilobytes = min(samples)
    return f"{seconds * 1000:,.0f} ms, {kilobytes / 1024:,.0f} MB"


def take_theirs(folder: Path) -> None:
    """Answers the preview that the last command printed."""
    preview = json.loads((folder / "stdout").read_bytes())
    decisions = [{"id": conflict["id"], "take": "theirs"} for conflict in preview["conflicts"]]
    (folder / "decisions").write_text(json.dumps({"preview_hash": preview["preview_hash"], "decisions": decisions}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of tiebreak")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=int, default=10, help="CPU seconds after which a command is stopped")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the shapes whose title has this text")
    args = parser.parse_args()
    peers = {"`git merge-file`": ["git", "merge-file", "-p", "ours", "base", "theirs"]}
    if shutil.which("mergiraf"):
        peers["mergiraf"] = ["mergiraf", "merge", *SIDES, "-o", "out", "-p", "{path}"]
    columns = ["Shape", "`--preview`", "`--decisions`", "`--auto`", *peers]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    tiebreak = [str(args.binary.resolve()), "file", *SIDES, "-o", "out", "--path", "{path}"]
    for title, path, shape, full in SHAPES:
        for size in (full // 10, full) if args.only in title else ():
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                for side in SIDES:
                    (folder / side).write_text(shape(side, size))

                def run(*command: str) -> str:
                    return measure([word.replace("{path}", path) for word in command], folder, args.runs, args.limit)

                cells = [run(*tiebreak, "--preview", "--json")]
                if not cells[0].endswith("MB"):
                    raise SystemExit(f"{title.format(size)}: --preview: {cells[0]}")
                take_theirs(folder)
                cells += [run(*tiebreak, "--decisions", "decisions"), run(*tiebreak, "--auto")]
                cells += [run(*command) for command in peers.values()]
            print("| " + " | ".join([title.format(size), *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
