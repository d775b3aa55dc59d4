#!/usr/bin/env python3
"""Times the review service over loopback: a merge's preview and submission, and a large inbox.

Each round publishes a conflicting change to both branches, untimed, and then previews and merges
them. The history that they share is written straight to the database, since that is much quicker.
"""

import argparse
import http.client
import json
import math
import sqlite3
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SIZES = {"10 KB": 10_000, "1 MB": 1_000_000}
HISTORIES = [100, 100_000]
WARM_UP = 5


class Service:
    def __init__(self, tiebreak: str, database: str) -> None:
        self.database = database
        create = [tiebreak, "token", "create", "bench", "--role", "admin", "--database", database]
        self.token = subprocess.check_output(create, text=True).strip()
        serve = [tiebreak, "serve", "--listen", "127.0.0.1:0", "--database", database]
        self.process = subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert self.process.stdout
        self.connection = http.client.HTTPConnection(self.process.stdout.readline().split("//")[1].strip())
        self.took = 0.0

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """Leaves in `took` the milliseconds from the first byte sent to the last byte read."""
        data = body and json.dumps({"transaction_id": str(uuid.uuid4()), **body}).encode()
        started = time.perf_counter()
        self.connection.request(method, f"/v1/agents{path}", data, {"Authorization": f"Bearer {self.token}"})
        response = self.connection.getresponse()
        answer = response.read()
        self.took = (time.perf_counter() - started) * 1000
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {answer.decode()}")
        return json.loads(answer)

    def sql(self, script: str) -> None:
        if "://" in self.database:
            subprocess.run(["psql", "-qv", "ON_ERROR_STOP=1", self.database], input=script, text=True, check=True)
        else:
            with closing(sqlite3.connect(self.database)) as connection:
                connection.executescript(script)

    def create_agent(self, config: Json, versions: int) -> str:
        """Returns the path of a new agent whose main branch has this many versions."""
        agent = self.call("POST", "", {"name": uuid.uuid4().hex, "config": config})
        key, root = agent["id"], agent["first_version_id"]
        self.sql(f"""
            WITH RECURSIVE counter(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM counter WHERE n < {versions}),
                ids AS (SELECT n, '{version_id(0)[:-6]}' || substr(CAST(1000000 + n AS TEXT), 2) AS id FROM counter)
            INSERT INTO versions
                SELECT agent, n, ids.id, n - 1, 0, n, replace(record, '{root}', ids.id)
                FROM ids, versions WHERE agent = '{key}' AND number = 1;
            UPDATE branches SET tip = {versions}, record = replace(record, '{root}', '{version_id(versions)}')
                WHERE agent = '{key}';
        """)
        return f"/{agent['name']}"

    def publish(self, agent: str, branch: str, config: Json) -> None:
        draft = self.call("PUT", f"{agent}/branches/{branch}/draft", {"config": config})["draft"]
        bound = {"expected_tip_version_id": draft["tip_version_id"], "expected_draft_hash": draft["draft_hash"]}
        self.call("POST", f"{agent}/branches/{branch}/publish", bound)


def version_id(number: int) -> str:
    return f"{number:032}"


def configuration(size: int) -> Json:
    """Half of it is a prompt, and half a list of tools."""
    prompt = "".join(f"Rule {n:06}: answer briefly, and name the source.\n" for n in range(size // 100))
    tools = [
        {"name": f"tool_{n:05}", "description": "Looks up an order by its number.", "timeout_seconds": 30}
        for n in range(size // 200)
    ]
    return {"temperature": 0, "prompt": prompt, "tools": tools}


def summary(times: list[float]) -> str:
    ordered = sorted(times)
    return " / ".join(f"{ordered[math.ceil(len(ordered) * share) - 1]:.1f}" for share in (0.5, 0.99))


def time_merges(service: Service, size: int, versions: int, rounds: int) -> str:
    config = configuration(size)
    agent = service.create_agent(config, versions)
    previews, submissions = [], []
    for number in range(WARM_UP + rounds):
        topic = f"topic-{number}"
        service.call("POST", f"{agent}/branches", {"name": topic})
        ours = {**config, "temperature": number + 1, "prompt": f"Round {number}.\n{config['prompt']}"}
        service.publish(agent, "main", ours)
        base = service.call("GET", f"{agent}/versions/{topic}")["config"]
        service.publish(agent, topic, {**base, "temperature": -1, "prompt": f"{base['prompt']}Topic.\n"})

        preview = service.call("GET", f"{agent}/merge?source={topic}&target=main")
        previews.append(service.took)
        decisions = [{"id": conflict["id"], "take": "ours"} for conflict in preview["conflicts"]]
        assert decisions, "the round has no conflict"
        request = {"source": topic, "target": "main", "preview_hash": preview["preview_hash"], **preview["bound"]}
        service.call("POST", f"{agent}/merge", {**request, "resolution": {"decisions": decisions}})
        submissions.append(service.took)
    return f"{summary(previews[WARM_UP:])} | {summary(submissions[WARM_UP:])}"


def time_inbox(service: Service, branches: int) -> None:
    """The branches start at even steps along 100,000 versions, and each conflicts with main."""
    config, versions = configuration(SIZES["10 KB"]), HISTORIES[-1]
    agent = service.create_agent(config, versions)
    for number in range(branches):
        start = version_id(versions - number * (versions - 2) // branches)
        service.call("POST", f"{agent}/branches", {"name": f"topic-{number}", "from": start})
        service.publish(agent, f"topic-{number}", {**config, "temperature": number + 1})
    service.publish(agent, "main", {**config, "temperature": -1})
    for label, query in [("names and tips", ""), ("ahead, behind and conflict counts", "&against=main")]:
        total, cursor = 0.0, ""
        while cursor is not None:
            cursor = service.call("GET", f"{agent}/branches?limit=1000{query}&cursor={cursor}")["next_cursor"]
            total += service.took
        print(f"{branches:,} branches, {label}: {total:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiebreak", help="a release build")
    parser.add_argument("--database", help="an empty PostgreSQL database's URL (needs psql); else a SQLite file")
    parser.add_argument("--rounds", type=int, default=500, help="for 10 KB; a fifth as many for 1 MB")
    parser.add_argument("--branches", type=int, default=5000, help="0 skips the inbox")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with closing(Service(args.tiebreak, args.database or str(Path(folder, "bench.db")))) as service:
            print("| Configuration | Versions | Preview p50 / p99 (ms) | Submit p50 / p99 (ms) |\n|---|---|---|---|")
            for (label, size), rounds in zip(SIZES.items(), [args.rounds, args.rounds // 5]):
                for versions in HISTORIES:
                    print(f"| {label} | {versions:,} | {time_merges(service, size, versions, rounds)} |", flush=True)
            if args.branches:
                time_inbox(service, args.branches)


if __name__ == "__main__":
    main()
