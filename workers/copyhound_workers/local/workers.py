"""The service's own programs as local processes."""

import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from copyhound_workers import keys
from copyhound_workers.local.processes import LOOPBACK, Process, answers, free_port
from copyhound_workers.settings import Settings

COPYHOUND = (str(Path(sysconfig.get_path("scripts")) / "copyhound"),)


class WorkerProcess(Process):
    def __init__(
        self,
        stage: keys.StageName,
        settings: Settings,
        log: Path | None,
        *,
        concurrency: int = 1,
        port: int = 0,
        environment: Mapping[str, str] | None = None,
        launcher: Sequence[str] = COPYHOUND,
    ) -> None:
        port = free_port(port)
        self.url = f"http://{LOOPBACK}:{port}"
        super().__init__(
            stage,
            [
                *launcher,
                "worker",
                stage,
                "--concurrency",
                str(concurrency),
                "--host",
                LOOPBACK,
                "--port",
                str(port),
            ],
            log,
            {**settings.environment(), **(environment or {})},
            lambda: answers(f"{self.url}/readyz"),
        )


def console_process(settings: Settings, port: int) -> Process:
    """Its output stays on the terminal, because its first start prints the administrator's token."""
    command = [*COPYHOUND, "console", "--host", LOOPBACK, "--port", str(port)]
    return Process(
        "console", command, None, settings.environment(), lambda: answers(f"http://{LOOPBACK}:{port}/healthz")
    )
