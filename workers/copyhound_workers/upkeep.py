"""Gives streams and scratch objects a bounded life, without ever removing what is still to be read."""

from datetime import datetime, timedelta

from copyhound.catalogue.store import Transaction, records
from copyhound_workers import keys, snapshots
from copyhound_workers.objects import INBOX, SCRATCH, SNAPSHOTS
from copyhound_workers.queue import oldest_origin, position, time_of, unanswered
from copyhound_workers.service import Service
from copyhound_workers.status import replicas

_SILENT_CONSUMER_LEASES = 60
_LISTING_ROUNDS = 60
"""Listing a bucket is dear, so it happens once in this many rounds."""


def run_when_due(service: Service) -> None:
    seconds = service.settings.upkeep_seconds
    if service.database.take_turn("trim", seconds):
        trim_streams(service)
    if service.database.take_turn("tidy", seconds * _LISTING_ROUNDS):
        tidy_objects(service)


def trim_streams(service: Service) -> None:
    database, settings = service.database, service.settings
    now = database.now()
    for stream in keys.INPUTS["extract"] + keys.OUTPUTS:
        life = (
            timedelta(days=settings.dead_days)
            if stream == keys.DEAD
            else timedelta(hours=settings.retention_hours)
        )
        unread = [position(entry.id) for entry in unanswered(database, stream).values() if entry]
        milliseconds, sequence = min([(max(round((now - life).timestamp() * 1000), 0), 0), *unread])
        database.redis.xtrim(database.key(stream), minid=f"{milliseconds}-{sequence}", approximate=False)
    for stream in keys.WORK_STREAMS:
        idle = settings.lease_seconds * _SILENT_CONSUMER_LEASES * 1000
        database.step("forget_consumers", {"stream": stream, "idle": idle})


def tidy_objects(service: Service, margin: timedelta = timedelta(hours=1)) -> None:
    """A submitted file that still waits was written at most `margin` before its event."""
    settings, objects = service.settings, service.objects
    now = service.database.now()
    retention = timedelta(hours=settings.retention_hours)
    oldest = oldest_origin(service.database, keys.WORK_STREAMS)
    busy_since = time_of(oldest) if oldest else now
    in_use = _snapshots_in_use(service, now - retention)
    for prefix, before in (
        (SCRATCH, now - retention),
        (SNAPSHOTS, now - retention),
        (INBOX, min(busy_since - margin, now - timedelta(days=settings.past_days))),
    ):
        for listed in objects.list(objects.own, prefix):
            if listed.modified < before and listed.key not in in_use:
                objects.delete(listed.key)


def _snapshots_in_use(service: Service, before: datetime) -> set[str]:
    """Forgets the old snapshots of models that no replica runs, unless no replica runs at all."""
    running, in_use = {replica.model for replica in replicas(service)}, set()
    for model, text in records(service.store, snapshots.TABLE):
        snapshot = snapshots.Snapshot.model_validate_json(text)
        if running and model not in running and snapshot.saved_at < before:
            service.store.commit(Transaction(writes={(snapshots.TABLE, model): None}))
        else:
            in_use.add(SNAPSHOTS + snapshot.name)
    return in_use
