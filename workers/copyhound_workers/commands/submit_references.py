"""`copyhound submit-references`."""

from typing import Any

import click

from copyhound.cli import options
from copyhound.errors import CopyhoundError, UnreadableError

MOST_OUTSIDE_BULK = 10


@click.command()
@options.registration_options
@options.timeout_option("answer", default=300)
def command(timeout: float, **wanted: Any) -> None:
    """Register pictures, or a manifest, with the service.

    More than ten go as a bulk import, which does not hold up uploads. Sending one again is harmless.
    """
    import hashlib

    from copyhound.catalogue import Answer
    from copyhound.catalogue.intake import id_for, path_id
    from copyhound.catalogue.manifest import Entry
    from copyhound.cli.answers import show_answers
    from copyhound.files import read_file
    from copyhound_workers import keys
    from copyhound_workers.client import Client
    from copyhound_workers.connecting import connected
    from copyhound_workers.exchange import exchange

    entries = options.registration(**wanted)
    with connected() as service:
        client = Client(service)

        def send(entry: Entry) -> str | CopyhoundError:
            try:
                data = read_file(entry.path)
            except UnreadableError as error:
                return error
            name = id_for(service.catalogue, entry, hashlib.sha256(data).hexdigest())
            return client.register(
                data, name, entry.rights, entry.version, bulk=len(entries) > MOST_OUTSIDE_BULK
            )

        answers = (
            Answer(outcome=heard["type"].split(".")[-2], **heard["data"])
            if isinstance(heard, dict)
            else Answer(
                outcome="refused", reference_id=entry.reference_id or path_id(entry.path), reason=str(heard)
            )
            for entry, heard in exchange(entries, send, client.listen(keys.CATALOGUE), "request_id", timeout)
        )
        show_answers(answers, len(entries), "registering", "registered")
