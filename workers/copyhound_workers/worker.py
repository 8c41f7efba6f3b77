"""One Celery worker for one stage.

Celery supervises the child processes and ends one that hangs. Its tasks carry no work, since it loses
them in a crash: a task is a wake-up to drain the stage's streams, and the parent sends another for as
long as anything there is unanswered.
"""

import ctypes
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
import uuid
import warnings
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import billiard.util
import kombu.exceptions
import structlog
from celery import Celery, signals
from celery.exceptions import CPendingDeprecationWarning
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from copyhound.errors import CopyhoundError
from copyhound_workers import duties, health, keys, upgrade, upkeep
from copyhound_workers.database import tls_options
from copyhound_workers.drain import Drainer
from copyhound_workers.outages import OUTAGES, describe
from copyhound_workers.service import Service
from copyhound_workers.settings import Settings
from copyhound_workers.stages import STAGES
from copyhound_workers.stages.stage import Duty

_LINGER_SECONDS = 1.0
_STUCK_SECONDS = 120

log = structlog.get_logger()


class _Reconnecting(Consumer):  # type: ignore[misc]
    """Celery's own pause between attempts grows to 30 seconds, and no setting shortens it."""

    def ensure_connected(self, conn: Any) -> Any:
        return conn.ensure_connection(
            interval_start=0.5, interval_step=0, interval_max=1, callback=maybe_shutdown
        )


def _drain_seconds(settings: Settings) -> float:
    """How long a task takes new entries. Its last ones still get the whole time limit."""
    return min(settings.time_limit_seconds, 5)


def _celery(settings: Settings, queue: str) -> Any:
    app = Celery("copyhound", set_as_current=True)
    app.conf.update(
        broker_url=settings.redis_url.get_secret_value(),
        broker_use_ssl=tls_options(settings) or None,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "global_keyprefix": keys.Keys(settings.prefix).celery,
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
        },
        accept_content=["json"],
        task_default_queue=queue,
        task_ignore_result=True,
        task_publish_retry=False,
        task_time_limit=settings.time_limit_seconds + _drain_seconds(settings) + _LINGER_SECONDS,
        worker_consumer=f"{__name__}:_Reconnecting",
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=60,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


class Worker:
    def __init__(self, settings: Settings, stage: keys.StageName) -> None:
        self._settings, self._stage = settings, stage
        self._service = Service(settings)
        self._app = _celery(settings, stage)

        def drain() -> None:
            if self._loaded.wait(_LINGER_SECONDS) and self._drainer:
                self._drainer.drain(_drain_seconds(settings), _LINGER_SECONDS)

        self._task = self._app.task(name=f"copyhound.{stage}")(drain)
        # Shared with the children, and without locks, which a killed child would hold for ever.
        self._stopping = multiprocessing.RawValue(ctypes.c_bool)
        self._broken = multiprocessing.RawValue(ctypes.c_bool)
        self._child_seen = multiprocessing.RawValue(ctypes.c_double)
        self._parent_seen = time.monotonic()
        self._drainer: Drainer | None = None
        self._loaded = threading.Event()

    def run(self, concurrency: int, host: str, port: int | None) -> None:
        if port is not None:
            health.serve(host, port, self._service, self._stage, self._is_live, self._is_loaded)
        self._wait_for_servers(self._service)
        self._check_durability()
        # Any receiver at all stops Celery from replacing our logging.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        billiard.util.get_logger().propagate = True
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        signals.worker_process_init.connect(self._child_started, weak=False)
        signals.worker_ready.connect(self._parent_started, weak=False)
        signals.worker_shutting_down.connect(self._stop_children, weak=False)
        # Celery announces a shutdown in plain text on standard output, even when told to be quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        self._app.Worker(
            hostname=f"{self._stage}@{socket.gethostname()}",
            concurrency=concurrency,
            pool="prefork",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
        if self._broken.value:
            raise CopyhoundError(f"the {self._stage} worker could not load; its log has the cause")
        log.info("stopped")

    def _wait_for_servers(self, service: Service) -> None:
        said = None
        while True:
            self._parent_seen = time.monotonic()
            try:
                return service.prepare()
            except OUTAGES as error:
                if said is not type(error):
                    log.warning("waiting for a server", cause=describe(error))
                said = type(error)
                time.sleep(0.5)

    def _check_durability(self) -> None:
        risks = self._service.database.risks()
        if evicts := [risk for risk in risks if risk.startswith("maxmemory-policy")]:
            raise CopyhoundError(f"Redis could drop the catalogue or the queue: {evicts[0]}")
        for risk in risks:
            log.warning("a crash of Redis can lose work", cause=risk)

    def _is_live(self) -> bool:
        return time.monotonic() - self._parent_seen < _STUCK_SECONDS

    def _is_loaded(self) -> bool:
        return (
            not self._stopping.value and time.time() - self._child_seen.value < self._settings.lease_seconds
        )

    def _parent_started(self, sender: Any, **_: Any) -> None:
        # Celery looks for dead children every five seconds, and the stage would stand still that long.
        sender.timer.call_repeatedly(0.25, sender.pool.maintain_pool)
        duties.start(Duty(0.1, self._wake))
        duties.start(Duty(self._settings.upkeep_seconds / 2, partial(upkeep.run_when_due, self._service)))

    def _stop_children(self, **_: Any) -> None:
        self._stopping.value = True

    def _wake(self) -> None:
        """Send a wake-up if there is work and none is waiting. Otherwise wait a second for work."""
        self._parent_seen = time.monotonic()
        database = self._service.database
        if database.redis.llen(database.key.celery + self._stage):
            return
        after, pending = {}, 0
        for key in map(database.key, keys.INPUTS[self._stage]):
            for group in database.groups(key):
                if group["name"] == keys.GROUP.encode():
                    after[key], pending = group["last-delivered-id"], pending + group["pending"]
        if len(after) < len(keys.INPUTS[self._stage]):  # Redis has lost its data, or a stream was deleted.
            database.prepare()
        elif pending or database.redis.xread(after, 1, 1000):
            try:
                self._task.apply_async()
            except kombu.exceptions.OperationalError:
                time.sleep(0.5)

    def _child_started(self, **_: Any) -> None:
        # Loading may outlast Celery's patience, and the models must not be loaded before the fork.
        threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        service, name = (
            Service(self._settings),
            f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:4]}",
        )
        while self._drainer is None:
            try:
                stage = STAGES[self._stage](service, name)
                self._drainer = Drainer(stage, lambda: bool(self._stopping.value))
            except OUTAGES:
                time.sleep(0.5)
                self._wait_for_servers(service)
            except Exception:
                log.exception("could not load")
                self._broken.value = True
                os.kill(os.getppid(), signal.SIGTERM)
                return
        third = self._settings.lease_seconds / 3
        duties.start(Duty(third, self._beat))
        self._wait_for_earlier_version(service)
        for duty in (Duty(third, self._drainer.renew_leases), *stage.duties()):
            duties.start(duty)
        self._loaded.set()
        log.info("ready", consumer=name)

    def _wait_for_earlier_version(self, service: Service) -> None:
        for attempt in count():
            with suppress(*OUTAGES):
                if upgrade.take_over(service):
                    return
                if not attempt:
                    log.warning("loaded, and waiting for the earlier version's workers to stop")
            time.sleep(0.5)

    def _beat(self) -> None:
        self._child_seen.value = time.time()
