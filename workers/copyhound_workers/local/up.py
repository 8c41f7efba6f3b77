"""Runs the servers, the workers and the console until it is told to stop."""

import fcntl
import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from copyhound.errors import CopyhoundError
from copyhound_workers import keys
from copyhound_workers.buckets import prepare_buckets
from copyhound_workers.local.processes import LOOPBACK, Process, free_port
from copyhound_workers.local.servers import Servers
from copyhound_workers.local.workers import WorkerProcess, console_process
from copyhound_workers.service import Service
from copyhound_workers.settings import PREFIX, Settings, local_settings_file

REDIS_PORT, MINIO_PORT, CONSOLE_PORT, FIRST_WORKER_PORT = 8748, 8749, 8750, 8751
"""Each gives way to a free port if it is taken."""


def run(folder: Path, concurrency: int, say: Callable[[str], None]) -> None:
    with _alone_in(folder):
        prefix = os.environ.get(f"{PREFIX}PREFIX") or Settings.model_fields["prefix"].default
        servers = Servers(folder, redis_port=REDIS_PORT, minio_port=MINIO_PORT, notify_prefix=prefix)
        settings = servers.settings(buckets=os.environ.get(f"{PREFIX}BUCKETS") or "uploads")
        workers = [
            WorkerProcess(
                stage,
                settings,
                folder / f"{stage}.log",
                concurrency=1 if stage == "index" else concurrency,
                port=port,
            )
            for port, stage in enumerate(keys.INPUTS, FIRST_WORKER_PORT)
        ]
        console_port = free_port(CONSOLE_PORT)
        programs = [*workers, console_process(settings, console_port)]
        with servers.running():
            service = Service(settings)
            service.prepare()
            prepare_buckets(service)
            with _published(settings) as file, _running(programs):
                say(f"copyhound is up, with its data and logs in {folder}")
                say(f"  console   http://{LOOPBACK}:{console_port}")
                say(f"  metrics   {workers[0].url}/metrics")
                say(f"  settings  {file}")
                say("Try `copyhound submit-references FOLDER`, then `copyhound submit FILE`. Ctrl-C stops.")
                _supervise([servers.redis, servers.minio, *programs], say)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    if folder.is_dir() and any(folder.iterdir()) and not (folder / "lock").exists():
        raise CopyhoundError(f"{folder} is neither empty nor the data of an earlier `copyhound up`")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CopyhoundError(f"copyhound is already up with the data in {folder}") from None
        yield


@contextmanager
def _published(settings: Settings) -> Iterator[Path]:
    file = local_settings_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(
        "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.environment().items())
    )
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


@contextmanager
def _running(programs: Sequence[Process]) -> Iterator[None]:
    try:
        for program in programs:
            program.start()
        for program in programs:
            program.wait_until_ready()
        yield
    finally:
        for program in programs:
            program.ask_to_stop()
        for program in programs:
            program.wait()


def _supervise(processes: Sequence[Process], say: Callable[[str], None]) -> None:
    while True:
        time.sleep(1)
        ended = [process for process in processes if not process.running]
        for process in ended:
            say(f"{process.name} has ended; starting it again")
            process.start()
        for process in ended:
            process.wait_until_ready()
