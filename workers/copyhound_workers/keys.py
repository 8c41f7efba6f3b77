"""The Redis layout. `transitions.lua` makes every change that spans two of these keys.

PREFIX:uploads, :references, :references:bulk   streams that a platform writes
PREFIX:verdicts, :catalogue, :dead              streams that a platform reads
PREFIX:notifications                            list that MinIO pushes bucket events to
PREFIX:stage:enrol, :stage:index, :stage:verify streams of jobs, each deleted once it is answered
PREFIX:table:NAME, PREFIX:order:NAME            a table's records (hash) and keys (sorted set)
PREFIX:log, PREFIX:head                         the catalogue's log (stream) and last sequence number
PREFIX:changed                                  hash: each reference's latest sequence number
PREFIX:attempts                                 hash: how often an entry was tried alone
PREFIX:tallies                                  hash: answered entries, verdicts and dead letters
PREFIX:replicas                                 hash: what each index replica last reported
PREFIX:seen:DIGEST                              an object that was announced; expires
PREFIX:turn:DUTY                                held by whoever last did a periodic duty; expires
PREFIX:format                                   this layout's version
PREFIX:celery:*                                 Celery's queues, which hold only wake-ups
"""

from typing import Literal, TypeAlias

FORMAT = 2
"""Of the layout, the jobs and the records. Every earlier one is still read: see `upgrade`."""
GROUP = "copyhound"
"""The consumer group on every stream that the workers read."""

StageName: TypeAlias = Literal["extract", "index", "verify"]

UPLOADS = "uploads"
REFERENCES = "references"
BULK = "references:bulk"
TO_ENROL = "stage:enrol"
TO_INDEX = "stage:index"
TO_VERIFY = "stage:verify"
VERDICTS = "verdicts"
CATALOGUE = "catalogue"
DEAD = "dead"
NOTIFICATIONS = "notifications"
LOG = "log"
HEAD = "head"
TALLIES = "tallies"
REPLICAS = "replicas"
REVISER = "reviser"
"""The duty of revising past verdicts."""

INPUTS: dict[StageName, tuple[str, ...]] = {
    "extract": (REFERENCES, UPLOADS, BULK),
    "index": (TO_ENROL, TO_INDEX),
    "verify": (TO_VERIFY,),
}
WORK_STREAMS = tuple(stream for streams in INPUTS.values() for stream in streams)
JOB_STREAMS = INPUTS["index"] + INPUTS["verify"]
OUTPUTS = (VERDICTS, CATALOGUE, DEAD)


class Keys:
    def __init__(self, prefix: str) -> None:
        self.prefix = f"{prefix}:"

    def __call__(self, name: str) -> str:
        return self.prefix + name

    def table(self, name: str) -> str:
        return self(f"table:{name}")

    def order(self, name: str) -> str:
        return self(f"order:{name}")

    def seen(self, digest: str) -> str:
        return self(f"seen:{digest}")

    def turn(self, duty: str) -> str:
        return self(f"turn:{duty}")

    @property
    def format(self) -> str:
        return self("format")

    @property
    def celery(self) -> str:
        return self("celery:")
