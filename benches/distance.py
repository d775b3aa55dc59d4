#!/usr/bin/env python3
"""Times each headless command against a review service that is a given round trip away.

A relay on loopback holds each request back. Opening a connection costs nothing here; over a real
network, TCP and TLS add two round trips to the first request on each.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from service import Service, configuration

# Each needs the ones before it. {edit} is a new version of the configuration.
COMMANDS = [
    "agent create other --config {edit}",
    "agent list",
    "branch create topic",
    "show",
    "draft save {edit} --branch topic",
    "draft show --branch topic",
    "publish --branch topic --yes",
    "draft save {edit}",
    "merge topic --preview",
    "merge topic --yes",
    "reconcile --yes",
    "proposal create --draft --yes",
    "proposal show 1",
    "proposal comment 1 Fine",
    "proposal merge 1 --yes",
    "rebase main --branch topic --yes",
    "revert --commit main --yes",
    "draft discard",
    "deploy main=90 topic=10 --yes",
    "branch update topic --description Trial",
    "diff topic",
    "blame --field /prompt",
    "log -n 20",
    "timeline -n 20",
    "branch list",
    "branch list --against main",
]


def relay(source: socket.socket, sink: socket.socket, delay: float, waiting: threading.Event) -> None:
    """Holds back the first bytes after each answer. `waiting` is set while none has come."""
    with suppress(OSError):
        while data := source.recv(1 << 20):
            if not delay:
                waiting.clear()
            elif not waiting.is_set():
                waiting.set()
                time.sleep(delay)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def accept(listener: socket.socket, upstream: tuple[str, int], delay: float) -> None:
    while True:
        client, server, waiting = listener.accept()[0], socket.create_connection(upstream), threading.Event()
        for source, sink, pause in [(client, server, delay), (server, client, 0.0)]:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=relay, args=(source, sink, pause, waiting), daemon=True).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiebreak", help="a release build")
    parser.add_argument("--milliseconds", type=int, default=200, help="the round trip")
    parser.add_argument("--bytes", type=int, default=10_000, help="the size of the configuration")
    parser.add_argument("--branches", type=int, default=0, help="how many more the agent has")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Service(args.tiebreak, str(Path(folder, "bench.db")))) as service,
    ):
        config, edit = configuration(args.bytes), Path(folder, "edit.json")
        agent = service.create_agent(config, 100)
        for number in range(args.branches):
            service.call("POST", f"{agent}/branches", {"name": f"other-{number}"})
        listener = socket.create_server(("127.0.0.1", 0))
        upstream = (service.connection.host, service.connection.port)
        threading.Thread(target=accept, args=(listener, upstream, args.milliseconds / 1000), daemon=True).start()
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "TIEBREAK_SERVER": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "TIEBREAK_AGENT": agent[1:],
            "TIEBREAK_TOKEN": service.token,
        }
        print("| Command | Time (ms) |\n|---|---|")
        for number, command in enumerate(COMMANDS):
            edit.write_text(json.dumps({**config, f"edit_{number}": True}))
            started = time.perf_counter()
            line = [args.tiebreak, *(word.format(edit=edit) for word in command.split()), "--json"]
            run = subprocess.run(line, env=environment, capture_output=True, text=True)
            took = (time.perf_counter() - started) * 1000
            if run.returncode:
                raise RuntimeError(f"{command}: {run.stdout}")
            print(f"| `{command.format(edit='FILE')}` | {took:.0f} |", flush=True)


if __name__ == "__main__":
    main()
