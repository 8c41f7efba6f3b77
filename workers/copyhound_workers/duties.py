"""Runs a worker's background work, each duty on a thread of its own."""

import threading
import time

import structlog

from copyhound_workers.outages import OUTAGES, describe
from copyhound_workers.stages.stage import Duty

log = structlog.get_logger()


def start(duty: Duty) -> None:
    threading.Thread(target=_repeat, args=(duty,), daemon=True).start()


def _repeat(duty: Duty) -> None:
    while True:
        try:
            if duty.run() is not True:
                time.sleep(duty.seconds)
        except OUTAGES as error:
            log.debug("a duty waits for a server", cause=describe(error))
            time.sleep(0.5)
        except Exception:
            log.exception("a duty failed")
            time.sleep(max(duty.seconds, 5))
