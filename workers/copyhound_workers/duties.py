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
    in_outage = False
    while True:
        try:
            if duty.run() is not True:
                time.sleep(duty.seconds)
            in_outage = False
        except OUTAGES as error:
            if not in_outage:
                log.warning("outage", cause=describe(error))
            in_outage = True
            time.sleep(0.5)
        except Exception:
            log.exception("a duty failed")
            time.sleep(max(duty.seconds, 5))
