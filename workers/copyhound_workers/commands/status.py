"""`copyhound status`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from copyhound.cli.terminal import tally
from copyhound.text import for_terminal

if TYPE_CHECKING:
    from copyhound_workers.status import Status


def _lines(status: "Status") -> Iterator[str]:
    yield f"{'stream':18}{'backlog':>9}{'pending':>9}{'oldest':>10}"
    for stream in status.streams:
        yield f"{stream.name:18}{stream.backlog:9,}{stream.pending:9,}{stream.oldest_seconds:8.1f} s"
    yield ""
    yield f"catalogue     {status.references:,} references, at change {status.sequence:,}"
    for replica in status.replicas:
        state = f"{replica.references:,} references, {replica.lag:,} changes behind"
        yield f"index         {replica.name}: {state}, model {replica.model}"
    yield f"past uploads  {status.revision_lag:,} changes behind"
    yield f"verdicts      {tally(Counter(status.verdicts)) or 'none yet'}"
    yield f"open reviews  {status.open_reviews:,}"
    yield f"dead letters  {status.dead_letters:,}"
    limit = f" of {status.memory_limit / 1e6:,.0f}" if status.memory_limit else ""
    yield f"Redis         {status.memory_used / 1e6:,.0f}{limit} MB"
    for reader in status.readers:
        yield f"reader        {reader.group} on {reader.stream}: {reader.oldest_seconds:.1f} s behind"
    for holds, warning in (
        (not status.sequence, "no reference was ever registered, so uploads wait"),
        (not status.replicas, "no index replica is serving, so uploads wait"),
        (status.intake_paused, "intake is paused: Redis is nearly full, or a later stage is far behind"),
        (status.floods, f"{status.floods:,} references match implausibly many uploads"),
        *((True, f"Redis may lose work: {risk}") for risk in status.risks),
    ):
        if holds:
            yield f"warning       {warning}"


@click.command()
@click.option(
    "--format", "format_name", type=click.Choice(["table", "json"]), default="table", show_default=True
)
def command(format_name: str) -> None:
    """Show the service's queues, index and faults."""
    from copyhound_workers.connecting import connected
    from copyhound_workers.status import survey

    with connected() as service:
        status = survey(service)
    if format_name == "json":
        click.echo(status.model_dump_json(indent=2))
    else:
        click.echo("\n".join(map(for_terminal, _lines(status))))
