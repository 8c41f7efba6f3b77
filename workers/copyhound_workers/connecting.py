"""How a command reaches the service."""

from collections.abc import Iterator
from contextlib import contextmanager

from copyhound.errors import CopyhoundError
from copyhound_workers.outages import OUTAGES, describe
from copyhound_workers.service import Service
from copyhound_workers.settings import Settings


@contextmanager
def connected() -> Iterator[Service]:
    """Ends with one line at an outage, where a worker would wait."""
    service = Service(Settings.load())
    try:
        service.prepare()
        yield service
    except OUTAGES as error:
        raise CopyhoundError(describe(error)) from None
