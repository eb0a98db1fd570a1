"""Servers that end together with the process that started them, however that ends."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from timescore_assets.project.addresses import HOST
from timescore_core.errors import TimescoreError

_LOG_LINES = 15


@dataclass(frozen=True)
class Servers:
    group: int
    logs: Path
    running: dict[str, "subprocess.Popen[bytes]"] = field(default_factory=dict)

    def start(self, name: str, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        self.logs.mkdir(parents=True, exist_ok=True)
        with (self.logs / f"{name}.log").open("wb") as log:
            self.running[name] = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self.group,
            )

    def wait_for(self, is_ready: Callable[[], object]) -> None:
        while not is_ready():
            self.require_running()
            time.sleep(0.2)

    def require_running(self) -> None:
        for name, process in self.running.items():
            if process.poll() is not None:
                log = self.logs / f"{name}.log"
                ending = "\n".join(log.read_text(errors="replace").splitlines()[-_LOG_LINES:])
                raise TimescoreError(f"The {name} server stopped. {log} ends with:\n{ending}")


@contextmanager
def servers(logs: Path) -> Iterator[Servers]:
    """They share a process group, whose leader kills it when its input closes, which even SIGKILL causes.

    Nothing is lost by killing them: every write is whole or absent.
    """
    leader = subprocess.Popen(["sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0)
    started = Servers(leader.pid, logs)
    try:
        yield started
    finally:
        for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(interruption, signal.SIG_IGN)
        leader.communicate()
        for process in started.running.values():
            process.wait()
        with suppress(ProcessLookupError):  # which says that their own children have gone too
            for _ in range(50):
                os.killpg(leader.pid, signal.SIGKILL)
                time.sleep(0.1)


def is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False
