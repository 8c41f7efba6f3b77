"""`copyhound prepare-buckets`."""

import click


@click.command()
def command() -> None:
    """Make the buckets on MinIO, and subscribe to the watched ones.

    They are those in COPYHOUND_BUCKETS and COPYHOUND_WATCH. The workers never need this: it is for a
    MinIO server that has no buckets yet.
    """
    from copyhound_workers.buckets import prepare_buckets
    from copyhound_workers.connecting import connected

    with connected() as service:
        prepare_buckets(service)
