"""`copyhound dry-run`"""

from collections import Counter
from typing import Any

import click

from copyhound.cli.options import registration, registration_options
from copyhound.cli.terminal import say
from copyhound.errors import FeaturelessError, UnreadableError
from copyhound.text import for_terminal


@click.command("dry-run")
@registration_options
def command(**options: Any) -> None:
    """Count the past verdicts that registering pictures in the service would change, and change none."""
    from copyhound.catalogue.intake import path_id
    from copyhound.files import read_file
    from copyhound.moderation import Reviser
    from copyhound.verdicts import GRAVEST_FIRST, VerdictName
    from copyhound_workers.connecting import connected

    entries = registration(**options)
    gravest: dict[str, VerdictName] = {}
    with connected() as service:
        reviser = Reviser(service.ledger, service.fetch)
        for entry in entries:
            reference_id = entry.reference_id or path_id(entry.path)
            try:
                verdicts = reviser.rehearse(reference_id, read_file(entry.path), entry.rights)
            except (UnreadableError, FeaturelessError) as error:
                say(f"{reference_id} would be refused: {error}")
                continue
            if verdicts:
                counts = ", ".join(
                    f"{count} {name}" for name, count in Counter(verdicts.values()).most_common()
                )
                click.echo(f"{for_terminal(reference_id)}: {counts}")
            for upload_id, verdict in verdicts.items():
                gravest[upload_id] = min(verdict, gravest.get(upload_id, verdict), key=GRAVEST_FIRST.index)
        moves = Counter(
            (latest.verdict, verdict)
            for upload_id, verdict in gravest.items()
            if (latest := service.ledger.latest(upload_id))
            and GRAVEST_FIRST.index(verdict) < GRAVEST_FIRST.index(latest.verdict)
        )
    click.echo(f"{len(gravest)} of {len(reviser.past)} past uploads would get a new revision.")
    for (before, after), count in moves.most_common():
        click.echo(f"{count} would go from {before} to {after}.")
