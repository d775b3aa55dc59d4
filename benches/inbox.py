#!/usr/bin/env python3
"""Times the inbox with 5,000 branches, on git and on the service, from launch to what the terminal shows.

Each git branch has a commit of its own that conflicts with main, so every row costs a trial merge.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from service import Service
from terminal import Pane

BRANCHES = 5000
QUERY = "wk4321"


def make_repository(path: Path) -> None:
    def commit(branch: str, text: str, mark: str = "", parent: str = "from :1\n") -> str:
        return (
            f"commit refs/heads/{branch}\n{mark}committer B <b@example.com> 1700000000 +0000\ndata 4\nEdit\n"
            f"{parent}M 644 inline notes.txt\ndata {len(text)}\n{text}\n"
        )

    stream = commit("main", "start\n", mark="mark :1\n", parent="") + commit("main", "main\n")
    stream += "".join(commit(f"work-{index:04}", f"{index}\n") for index in range(BRANCHES))
    subprocess.run(["git", "init", "-q", "--initial-branch=main", path], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=path, input=stream, text=True, check=True)
    subprocess.run(["git", "pack-refs", "--all"], cwd=path, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=path, check=True)


def measure(tiebreak: str, cwd: Path, env: dict[str, str]) -> list[float]:
    """Milliseconds to the first frame, the whole list and every row in view compared; the slowest key."""
    stages = [
        lambda screen: "inbox" in screen,
        lambda screen: f"of {BRANCHES + 1}" in screen,
        lambda screen: f"of {BRANCHES + 1}" in screen and "…" not in screen,
    ]
    with Pane([tiebreak], cwd, env, (120, 36)) as pane:
        times = [pane.press("Enter", stages[0])]
        for stage in stages[1:]:
            before = pane.last_output
            pane.wait_for(stage)
            times.append(times[-1] + 1000 * (pane.last_output - before))
        pane.press("/", lambda screen: "keep the filter" in screen)
        typed = [QUERY[: length + 1] for length in range(len(QUERY))]
        return [*times, max(pane.press(text[-1], lambda screen: f"m{text} " in screen) for text in typed)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiebreak", type=os.path.abspath, help="a release build")
    parser.add_argument("--runs", default=9, type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        env = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}
        make_repository(root / "repository")
        service = Service(options.tiebreak, str(root / "service.db"))
        try:
            service.call("POST", "", {"name": "bench", "config": {"retries": 3}})
            for index in range(BRANCHES):
                service.call("POST", "/bench/branches", {"name": f"work-{index:04}"})
            url = f"http://{service.connection.host}:{service.connection.port}"
            remote = {"TIEBREAK_SERVER": url, "TIEBREAK_AGENT": "bench", "TIEBREAK_TOKEN": service.token}
            print("| Median, ms | First frame | Listed | Compared | Slowest filter key |\n|---|---|---|---|---|")
            for name, more in [("git", {}), ("service", remote)]:
                runs = [measure(options.tiebreak, root / "repository", env | more) for _ in range(options.runs)]
                print(f"| {name} |", *(f"{statistics.median(column):.0f} |" for column in zip(*runs)))
        finally:
            service.close()


if __name__ == "__main__":
    main()
