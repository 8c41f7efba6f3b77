"""A program that can be started, stopped, killed and started again."""

import contextlib
import ctypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import urllib3

from copyhound.errors import CopyhoundError

LOOPBACK = "127.0.0.1"
_PR_SET_PDEATHSIG = 1
# A server that outlived a killed parent would share its data folder with the next one.
_END_WITH_PARENT = (
    partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))
    if sys.platform == "linux"
    else None
)


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, preferred))
        except OSError:
            probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def program(name: str, advice: str) -> str:
    if path := shutil.which(name):
        return path
    raise CopyhoundError(f"{name} is not on PATH: install {advice}")


@dataclass
class Process:
    name: str
    command: Sequence[str]
    log: Path | None
    """Gets both outputs. With None they stay this process's own."""
    environment: Mapping[str, str] = field(default_factory=dict)
    is_ready: Callable[[], bool] = lambda: True
    _child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        if self._child is None:
            raise CopyhoundError(f"{self.name} was never started")
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        with self.log.open("ab") if self.log else contextlib.nullcontext() as log:
            # Its own session keeps Ctrl-C from stopping the servers before the workers.
            self._child = subprocess.Popen(
                self.command,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_END_WITH_PARENT,
            )

    def wait_until_ready(self, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_ready():
            if not self.running or time.monotonic() > deadline:
                raise CopyhoundError(f"{self.name} did not start; {self.last_words()}")
            time.sleep(0.05)

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines() if self.log else []
        return f"{self.log} ends with: {lines[-1]}" if lines else "see its output"

    def ask_to_stop(self) -> None:
        if self._child:
            self._child.terminate()

    def stop(self, seconds: float = 30) -> int | None:
        """SIGTERM, and SIGKILL if that is not enough. Gives the exit status."""
        self.ask_to_stop()
        return self.wait(seconds)

    def wait(self, seconds: float = 30) -> int | None:
        if self._child is None:
            return None
        try:
            return self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            self.kill()
            return self._child.returncode

    def kill(self) -> None:
        """SIGKILL, for the program and its children."""
        if self._child and self.running:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()


def answers(url: str) -> bool:
    """Whether a local HTTP address gives 200."""
    try:
        return urllib3.request("GET", url, timeout=2, retries=False).status == 200
    except urllib3.exceptions.HTTPError:
        return False
