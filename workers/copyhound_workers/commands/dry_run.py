"""`copyhound dry-run`"""

from collections import Counter, defaultdict
from typing import Any

import click

from copyhound.cli.options import registration, registration_options
from copyhound.cli.terminal import say
from copyhound.text import for_terminal


@click.command("dry-run")
@registration_options
def command(**options: Any) -> None:
    """Show what registering pictures in the service would do, and change nothing."""
    from copyhound.moderation.rehearsal import rehearse
    from copyhound_workers.connecting import connected
    from copyhound_workers.snapshots import Snapshots

    entries = registration(**options)
    with connected() as service:
        forecast = rehearse(service.ledger, service.fetch, entries, Snapshots(service).follower().index)
    matches: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, issued in forecast.revised:
        for match in issued.matches:
            matches[match.reference_id][match.verdict] += 1
    for answer in forecast.answers:
        name = answer.reference_id
        if answer.outcome == "refused":
            say(f"{name} would be refused: {answer.reason}")
        elif answer.outcome == "held":
            click.echo(for_terminal(f"{name} would be held: {answer.reason}"))
        elif counts := matches.pop(name, None):
            listed = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            flood = ", and would go into flood" if name in forecast.floods else ""
            click.echo(f"{for_terminal(name)}: {listed}{flood}")
    click.echo(f"{len(forecast.revised)} of {forecast.past_uploads} past uploads would get a new revision.")
    moves = Counter(
        (before, issued.verdict) for before, issued in forecast.revised if before != issued.verdict
    )
    for (before, after), count in moves.most_common():
        click.echo(f"{count} would go from {before} to {after}.")
