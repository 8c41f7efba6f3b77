"""The second stage: one replica of the index, which answers each upload with a shortlist."""

import threading

from copyhound import pipeline
from copyhound.moderation import Unreadable
from copyhound.weights import model_version
from copyhound_workers import jobs, keys
from copyhound_workers.queue import Entry
from copyhound_workers.service import Service
from copyhound_workers.snapshots import Snapshots
from copyhound_workers.stages import cataloguing, describing
from copyhound_workers.stages.stage import Duty, NotYetError, Outcome, Stage, log, trace, unreadable
from copyhound_workers.status import Replica


class Index(Stage):
    name = "index"

    def __init__(self, service: Service, worker: str) -> None:
        super().__init__(service, worker)
        self._snapshots = Snapshots(service)
        self._follower = self._snapshots.follower()
        self._lock = threading.Lock()
        """Keeps a shortlist and the sequence number that it names together."""
        self._catch_up()
        log.info("index loaded", references=len(self._follower.index), sequence=self._follower.sequence)

    def admits(self) -> bool:
        """Before the first registration, `clear` would only mean that nothing was checked."""
        return bool(self._follower.sequence or self._catch_up())

    def begin_batch(self) -> None:
        """The log's head now is at least what it was when any upload of the batch was accepted."""
        self._catch_up()

    def duties(self) -> list[Duty]:
        return [
            Duty(1, self._follow),
            Duty(self.service.settings.upkeep_seconds, lambda: self._snapshots.save_when_due(self._follower)),
        ]

    def handle(self, entry: Entry) -> Outcome:
        job = jobs.read(entry)
        if isinstance(job, jobs.Enrolment):
            with self._lock:
                return cataloguing.finish(self.service, entry, job, self._follower.search)
        trace(job.upload)
        features = jobs.features_of(entry)
        if features.model != model_version():
            described = describing.describe(self.service, entry, job)
            if isinstance(described, Unreadable):
                return [unreadable(entry, job, described)]
            job, features = described
        with self._lock:
            candidates, sequence = self._follower.index.search(features), self._follower.sequence
        if not sequence:  # Redis has lost its data since the upload was admitted.
            raise NotYetError("the catalogue has never held a reference")
        worthy = tuple(pipeline.worth_verifying(candidates))
        log.info("shortlisted", candidates=len(worthy), sequence=sequence)
        job = job.model_copy(update={"candidates": worthy, "sequence": sequence})
        return [jobs.send(keys.TO_VERIFY, job, entry, features)]

    def _catch_up(self) -> int:
        with self._lock:
            # The follower reads references as they are now, which is exactly its sequence number only
            # if nothing changed meanwhile. Under a flood of changes it may stay a little ahead.
            for _ in range(3):
                before = self._follower.sequence
                if self._follower.catch_up() == before:
                    break
            return self._follower.sequence

    def _follow(self) -> None:
        """Stay current while no upload comes, and tell the operators."""
        database, sequence = self.service.database, self._catch_up()
        replica = Replica(
            name=self.worker,
            model=model_version(),
            references=len(self._follower.index),
            sequence=sequence,
            reported_at=database.now(),
        )
        database.step("report", {"name": self.worker, "state": replica.model_dump_json()})
