"""A program in a tmux pane, timed from the moment that its output reaches the terminal."""

import os
import select
import shlex
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path


class Pane:
    """Uses tmux's control mode, so that watching the screen starts no process and needs no polling."""

    def __init__(self, command: list[str], cwd: Path, env: dict[str, str], size: tuple[int, int] = (200, 50)) -> None:
        waiting = f"printf ready; read line; printf '\\033[H\\033[2J'; exec {shlex.join(command)}"
        self.tmux = subprocess.Popen(
            ["tmux", "-L", f"bench-{uuid.uuid4().hex}", "-f", os.devnull, "-u", "-C", "new-session",
             "-x", str(size[0]), "-y", str(size[1]), "sh", "-c", waiting],
            cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
        )
        self.unread = b""
        self.last_output = 0.0
        self.reply()
        self.wait_for(lambda screen: "ready" in screen)
        self.pid = int(self.ask("display-message -p '#{pane_pid}'"))

    def __enter__(self) -> "Pane":
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux.communicate(b"kill-server\n")

    def line(self, timeout: float) -> bytes | None:
        assert self.tmux.stdout
        while b"\n" not in self.unread:
            if not select.select([self.tmux.stdout], [], [], timeout)[0]:
                return None
            chunk = self.tmux.stdout.read(1 << 16)
            if not chunk:
                raise EOFError("the program ended")
            self.unread += chunk
        line, self.unread = self.unread.split(b"\n", 1)
        if line.startswith(b"%output"):
            self.last_output = time.perf_counter()
        return line

    def reply(self) -> str:
        lines: list[bytes] = []
        while (line := self.line(10)) is not None and not line.startswith((b"%end", b"%error")):
            lines = [] if line.startswith(b"%begin") else [*lines, line]
        return b"\n".join(lines).decode(errors="replace")

    def ask(self, command: str) -> str:
        assert self.tmux.stdin
        self.tmux.stdin.write(command.encode() + b"\n")
        return self.reply()

    def screen(self) -> str:
        return self.ask("capture-pane -p -e")

    def wait_for(self, done: Callable[[str], bool], timeout: float = 120) -> None:
        while not done(screen := self.screen()):
            if self.line(timeout) is None:
                raise TimeoutError(f"the screen stayed as it is:\n{screen}")

    def press(self, key: str, done: Callable[[str], bool]) -> float:
        """Milliseconds from the key to the output that made `done` true."""
        start = time.perf_counter()
        self.ask(f"send-keys {key}")
        self.wait_for(done)
        return 1000 * (self.last_output - start)

    def settle(self, quiet: float) -> None:
        """Waits for a pause in the output, but not for ever: some programs redraw on a timer."""
        deadline = time.perf_counter() + 10 * quiet
        while self.line(quiet) is not None and time.perf_counter() < deadline:
            pass

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
