"""One JSON object a line on standard error, from our code and from the libraries', without secrets."""

import json
import logging
import os
from collections.abc import Sequence
from typing import Any

import structlog

from copyhound_workers.settings import Settings


class _Lines(logging.Handler):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__()
        # As they would appear inside JSON, the longest first in case one contains another.
        self._secrets = sorted({json.dumps(secret)[1:-1] for secret in secrets}, key=len, reverse=True)

    def write(self, line: str) -> None:
        for secret in self._secrets:
            line = line.replace(secret, "[secret]")
        os.write(2, line.encode() + b"\n")  # One write and no lock: processes share this, and fork.

    debug = info = warning = error = critical = write

    def emit(self, record: logging.LogRecord) -> None:
        self.write(self.format(record))


def configure(settings: Settings, **always: str) -> None:
    """`always` is added to every line."""

    def label(_logger: Any, _level: str, event: Any) -> Any:
        return {**event, **always}

    processors: list[Any] = [
        structlog.contextvars.merge_contextvars,
        label,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    lines, render = _Lines(settings.secrets), structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*processors, render],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: lines,
        cache_logger_on_first_use=True,
    )
    lines.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=processors))
    logging.basicConfig(handlers=[lines], level=logging.WARNING, force=True)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # It warns of each retry.
    logging.captureWarnings(True)
