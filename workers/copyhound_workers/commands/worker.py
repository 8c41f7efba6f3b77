"""`copyhound worker`: one stage of the service."""

import os
import tempfile
from typing import Literal

import click


@click.command()
@click.argument("stage", type=click.Choice(["extract", "index", "verify"]))
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    envvar="COPYHOUND_CONCURRENCY",
    help="Processes, each on one core. Each process of index is a replica.",
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    envvar="COPYHOUND_WORKER_PORT",
    help="Serve /metrics, /livez and /readyz on this port.",
)
@click.option("--host", default="127.0.0.1", show_default=True, envvar="COPYHOUND_WORKER_HOST")
def command(
    stage: Literal["extract", "index", "verify"], concurrency: int, port: int | None, host: str
) -> None:
    """Run a worker of the service, set up by the COPYHOUND_* variables."""
    with tempfile.TemporaryDirectory(prefix="copyhound-metrics-") as folder:
        # prometheus-client reads this when it is imported, and then adds up the children's metrics.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from copyhound_workers import logs
        from copyhound_workers.settings import Settings
        from copyhound_workers.worker import Worker

        settings = Settings.load()
        logs.configure(settings, stage=stage)
        Worker(settings, stage).run(concurrency, host, port)
