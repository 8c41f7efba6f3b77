"""The state of the whole service, as Redis knows it: for `copyhound status`, the metrics and the console."""

from datetime import datetime

from pydantic import BaseModel

from copyhound.catalogue.catalogue import REFERENCES
from copyhound.moderation import Reviser
from copyhound.verdicts import GRAVEST_FIRST
from copyhound_workers import keys
from copyhound_workers.queue import Entry, time_of, unanswered
from copyhound_workers.service import Service

REPLICA_SILENCE = 30
"""Seconds after which a replica that has not reported counts as gone."""


class StreamStatus(BaseModel):
    name: str
    backlog: int
    """Entries not yet answered, the pending ones included."""
    pending: int
    oldest_seconds: float


class Reader(BaseModel):
    """A consumer group that is not the workers' own. It holds back trimming."""

    stream: str
    group: str
    oldest_seconds: float


class Replica(BaseModel):
    name: str
    model: str
    references: int
    sequence: int
    reported_at: datetime
    lag: int = 0


class Status(BaseModel):
    streams: list[StreamStatus]
    readers: list[Reader]
    replicas: list[Replica]
    sequence: int
    references: int
    revision_lag: int
    """Catalogue changes whose effect on past uploads is still to be worked out."""
    notifications: int
    dead_letters: int
    dead_letters_ever: int
    verdicts: dict[str, int]
    open_reviews: int
    floods: int
    memory_used: int
    memory_limit: int
    intake_paused: bool
    risks: list[str]

    @property
    def durable(self) -> bool:
        return not self.risks


def intake_paused(service: Service) -> bool:
    """Whether extract must leave new events alone, so that those it took in have room to finish."""
    database, settings = service.database, service.settings
    used, limit = database.memory()
    waiting = sum(database.redis.xlen(database.key(stream)) for stream in keys.JOB_STREAMS)
    return bool(limit and used > settings.intake_memory_share * limit) or waiting >= settings.intake_backlog


def replicas(service: Service) -> list[Replica]:
    """The index replicas that are serving. Forgets those that have fallen silent."""
    database, live = service.database, []
    states = database.redis.hvals(database.key(keys.REPLICAS))
    now, head = database.now(), service.store.head()
    for replica in map(Replica.model_validate_json, states):
        if (now - replica.reported_at).total_seconds() > REPLICA_SILENCE:
            database.redis.hdel(database.key(keys.REPLICAS), replica.name)
        else:
            live.append(replica.model_copy(update={"lag": head - replica.sequence}))
    return sorted(live, key=lambda replica: replica.name)


def survey(service: Service) -> Status:
    database = service.database
    now = database.now()

    def age(entry: Entry | None) -> float:
        return max((now - time_of(entry.id)).total_seconds(), 0) if entry else 0

    streams, readers = [], []
    for stream in keys.WORK_STREAMS + keys.OUTPUTS:
        for group, oldest in unanswered(database, stream).items():
            if group == keys.GROUP and stream in keys.WORK_STREAMS:
                backlog = database.step("backlog", {"stream": stream})
                pending = database.redis.xpending(database.key(stream), group)["pending"]
                streams.append(
                    StreamStatus(name=stream, backlog=backlog, pending=pending, oldest_seconds=age(oldest))
                )
            else:
                readers.append(Reader(stream=stream, group=group, oldest_seconds=age(oldest)))
    tallies = {
        name.decode(): int(n) for name, n in database.redis.hgetall(database.key(keys.TALLIES)).items()
    }
    used, limit = database.memory()
    return Status(
        streams=streams,
        readers=readers,
        replicas=replicas(service),
        sequence=service.store.head(),
        references=service.store.count(REFERENCES),
        revision_lag=Reviser.backlog(service.store),
        notifications=database.redis.llen(database.key(keys.NOTIFICATIONS)),
        dead_letters=database.redis.xlen(database.key(keys.DEAD)),
        dead_letters_ever=tallies.get("dead", 0),
        verdicts={verdict: tallies.get(f"verdict {verdict}", 0) for verdict in GRAVEST_FIRST},
        open_reviews=service.ledger.cases.count("review"),
        floods=len(service.ledger.floods()),
        memory_used=used,
        memory_limit=limit,
        intake_paused=intake_paused(service),
        risks=database.risks(),
    )
