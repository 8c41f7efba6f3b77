"""Works through a stage's entries, so that each is answered once whatever fails.

New entries come in batches. One that is left unanswered, because its worker died or let it go, is taken
again alone with the attempt counted first. So a file that kills its worker is found without blame on
its batch, and an attempt that met an outage is taken back.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence

import structlog

from copyhound_workers import keys, metrics
from copyhound_workers.database import Append
from copyhound_workers.outages import OUTAGES, describe
from copyhound_workers.queue import Consumer, Entry, time_of
from copyhound_workers.stages.stage import NotYetError, Outcome, Stage
from copyhound_workers.store import AnsweredError

MOST_ATTEMPTS = 3
_SWEEP_SECONDS = 0.25
_HAND_OVER_SECONDS = 0.05
"""Answers are sent on together, which saves each stage its wake-ups, but wait no longer than this."""
_RETRY_SECONDS = 0.5

log = structlog.get_logger()


class Drainer:
    def __init__(self, stage: Stage, stopping: Callable[[], bool] = lambda: False) -> None:
        self._stage = stage
        self._service = stage.service
        self._stopping = stopping
        self._consumer = Consumer(stage.service.database, stage.worker, stage.service.settings.lease_seconds)
        self._held: Sequence[Entry] = ()
        self._next_sweep = 0.0
        self._seconds = metrics.STAGE_SECONDS.labels(stage.name)
        self._outages = metrics.OUTAGES.labels(stage.name)

    def renew_leases(self) -> None:
        self._consumer.renew(self._held)

    def drain(self, seconds: float, linger: float = 0) -> int:
        """Work for about that long, or until nothing comes for `linger`. Returns the entries taken."""
        deadline, taken = time.monotonic() + seconds, 0
        while time.monotonic() < deadline and not self._stopping():
            try:
                reclaimed = self._sweep()
                self._work(reclaimed)
                if self._stopping():
                    break
                admits = self._stage.admits()
                batch = self._stage.read(self._consumer, 0 if reclaimed else linger) if admits else []
                self._work(batch)
            except OUTAGES as error:
                self._outlast(error, self._service.prepare)
                continue
            taken += len(reclaimed) + len(batch)
            if not (reclaimed or batch):
                time.sleep(0 if admits else min(linger, _RETRY_SECONDS))
                break
        self._next_sweep = 0
        return taken

    def _sweep(self) -> list[Entry]:
        if time.monotonic() >= self._next_sweep:
            if entry := self._consumer.reclaim(keys.INPUTS[self._stage.name]):
                return [entry]
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        return []

    def _work(self, batch: Sequence[Entry]) -> None:
        if not batch:
            return
        self._held, waiting = batch, deque(batch)
        answers: list[tuple[Entry, Sequence[Append]]] = []
        try:
            self._begin(batch)
            due = time.monotonic() + _HAND_OVER_SECONDS
            while waiting and not self._stopping():
                if (outcome := self._attempt(waiting[0])) is not None:
                    answers.append((waiting[0], outcome))
                waiting.popleft()
                if time.monotonic() > due:
                    self._consumer.hand_over(answers)
                    answers, due = [], time.monotonic() + _HAND_OVER_SECONDS
            self._consumer.hand_over(answers)
            self._put_back(list(waiting), 0)
        except OUTAGES as error:
            delay = _backoff(batch[0])

            def recover() -> None:
                self._service.database.prepare()
                self._consumer.hand_over(answers)
                self._put_back(list(waiting), delay)
                waiting.clear()
                self._service.prepare()

            self._outlast(error, recover)
        finally:
            self._held = ()

    def _begin(self, batch: Sequence[Entry]) -> None:
        try:
            self._stage.begin_batch()
        except OUTAGES:
            raise
        except Exception:
            self._put_back(batch, _backoff(batch[0]))
            raise

    def _attempt(self, entry: Entry) -> Outcome:
        started = time.perf_counter()
        structlog.contextvars.bind_contextvars(entry=entry.origin)
        try:
            if entry.attempt > MOST_ATTEMPTS:
                return self._give_up(entry, f"its {self._stage.name} worker died {MOST_ATTEMPTS} times on it")
            return self._stage.handle(entry)
        except AnsweredError:
            log.info("another worker has answered")
        except NotYetError as error:
            log.debug("waiting", reason=str(error))
            self._put_back([entry], _backoff(entry))
        except OUTAGES:
            raise
        except Exception as error:
            log.exception("failed", attempt=entry.attempt)
            if entry.attempt == MOST_ATTEMPTS:
                return self._give_up(
                    entry, f"{self._stage.name} failed: {type(error).__name__}: {error}"[:500]
                )
            self._let_go([entry], _backoff(entry) if entry.attempt > MOST_ATTEMPTS else 0)
        finally:
            structlog.contextvars.clear_contextvars()
            self._seconds.observe(time.perf_counter() - started)
        return None

    def _give_up(self, entry: Entry, reason: str) -> Outcome:
        log.error("giving up", reason=reason)
        return self._stage.give_up(entry, reason)

    def _put_back(self, entries: Sequence[Entry], seconds: float) -> None:
        """Through no fault of theirs."""
        for entry in entries:
            self._consumer.forgive(entry)
        self._let_go(entries, seconds)

    def _let_go(self, entries: Sequence[Entry], seconds: float) -> None:
        self._held = [entry for entry in self._held if entry not in entries]
        self._consumer.release(entries, seconds)

    def _outlast(self, error: Exception, recover: Callable[[], None]) -> None:
        log.warning("outage", cause=describe(error))
        self._outages.inc()
        while True:
            time.sleep(_RETRY_SECONDS)
            try:
                return recover()
            except OUTAGES:
                if self._stopping():
                    return None


def _backoff(entry: Entry) -> float:
    """The longer it has waited, the less often it is tried."""
    return max((time.time() - time_of(entry.origin).timestamp()) / 4, 0.1)
