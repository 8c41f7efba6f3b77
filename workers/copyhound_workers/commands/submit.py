"""`copyhound submit`."""

from collections import Counter
from pathlib import Path

import click

from copyhound.cli import options
from copyhound.cli.terminal import Progress, say, tally
from copyhound.errors import CopyhoundError, UnreadableError


@click.command()
@click.argument("uploads", nargs=-1, required=True, type=options.PATH)
@options.results_format_option
@options.uploader_option
@options.timeout_option("verdict", default=60)
def command(uploads: tuple[Path, ...], format_name: str, uploader: str | None, timeout: float) -> None:
    """Send pictures through the service, and print their verdicts."""
    from copyhound.files import read_file
    from copyhound.reports.rows import FORMATS
    from copyhound.scanning import Result
    from copyhound.verdicts import Verdict
    from copyhound_workers import keys
    from copyhound_workers.client import Client
    from copyhound_workers.connecting import connected
    from copyhound_workers.exchange import exchange

    files = options.pictures_among(uploads)
    header, lines = FORMATS[format_name]
    counts = Counter[str]()
    with connected() as service, Progress("checking") as progress:
        if not service.store.head():
            raise CopyhoundError("the catalogue is empty: `copyhound submit-references` adds pictures to it")
        client = Client(service)

        def send(path: Path) -> str | CopyhoundError:
            try:
                return client.submit(read_file(path), uploader=uploader or None)
            except UnreadableError as error:
                return error

        progress.output(header)
        for path, answer in exchange(files, send, client.listen(keys.VERDICTS), "upload_id", timeout):
            if isinstance(answer, dict):
                result = Result(upload=path, **answer["data"])
            else:
                assert isinstance(answer, UnreadableError)
                result = Result(upload=path, **dict(Verdict.unreadable(answer.reason, answer.detail)))
            progress.output(lines(result, result.matches))
            counts[result.verdict] += 1
            progress(counts.total(), len(files))
    say(tally(counts))
