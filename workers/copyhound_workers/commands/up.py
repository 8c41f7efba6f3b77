"""`copyhound up`."""

import signal
from pathlib import Path
from types import FrameType

import click

from copyhound.cli.terminal import say

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _stop(_number: int, _frame: FrameType | None) -> None:
    # A second signal must not cut the stopping short, which would leave servers behind.
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit(0)


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="COPYHOUND_DATA",
    help="The folder for the servers' data and the logs.  [default: in your data directory]",
)
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="Processes for each of extract and verify.",
)
def command(data: Path | None, concurrency: int) -> None:
    """Run the whole service on this machine, without Docker.

    Redis, MinIO, the three workers and the console listen on loopback only. While they run, the other
    commands find them without any setting.
    """
    import platformdirs

    from copyhound_workers.local import up

    for number in _ENDINGS:
        signal.signal(number, _stop)
    up.run(data or platformdirs.user_data_path("copyhound") / "service", concurrency, say)
