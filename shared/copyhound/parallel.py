"""Spreads work over the cores, with one thread in each process, and keeps the results in order."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from multiprocessing.connection import wait
from multiprocessing.synchronize import Event
from operator import length_hint
from typing import Any, TypeAlias, TypeVar

from copyhound.errors import CopyhoundError
from copyhound.threads import use_one_thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

OnProgress: TypeAlias = Callable[[int, int], None]
"""Hears how many items are done, and of how many."""

# Work that takes less than starting a process does is not worth sharing.
_START_SECONDS = 1.0
_CHUNK_SECONDS = 0.04
_CHUNKS_FOR_EACH_HELPER = 3
_MOST_CHUNKS_AHEAD = 256

_task: Callable[[Any], Any]
_stop: Event


def unheard(done: int, total: int) -> None:
    """Progress that nobody follows."""


def _die_with_parent() -> None:
    wait([parent.sentinel for parent in [multiprocessing.parent_process()] if parent])
    os._exit(1)


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """A process that starts meanwhile inherits this, and so stays quiet until it can ignore the signal."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_helper(task: bytes, stop: Event) -> None:
    global _task, _stop
    # Ctrl-C reaches every process of the terminal, and only the parent should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    use_one_thread()
    # The parent's own task, kept packed until now because unpacking it imports the engine.
    _task, _stop = pickle.loads(task), stop


def _help(chunk: Sequence[Any]) -> list[Any]:
    return [_task(item) for item in chunk if not _stop.is_set()]


def _shared(
    task: Callable[[_Item], _Result], items: Iterator[_Item], size: int, helpers: int
) -> Generator[_Result, None, None]:
    # A forked child would inherit SQLite connections and OpenMP's threads, and neither survives that.
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    ahead: deque[Future[list[_Result]]] = deque()
    with ProcessPoolExecutor(helpers, context, _start_helper, (pickle.dumps(task), stop)) as pool:
        try:
            chunk = list(islice(items, size))
            while chunk or ahead:
                may_start = bool(chunk) and len(ahead) < _MOST_CHUNKS_AHEAD
                if may_start and sum(not each.done() for each in ahead) < helpers * _CHUNKS_FOR_EACH_HELPER:
                    with _ctrl_c_deferred():
                        ahead.append(pool.submit(_help, chunk))
                elif may_start and not ahead[0].done():
                    ahead.append(Future())
                    ahead[-1].set_result([task(item) for item in chunk])
                else:
                    yield from ahead.popleft().result()
                    continue
                chunk = list(islice(items, size))
        except BrokenExecutor as error:
            raise CopyhoundError(
                "a helper process died, perhaps for lack of memory: try fewer jobs"
            ) from error
        finally:
            stop.set()


def in_parallel(
    task: Callable[[_Item], _Result], items: Iterable[_Item], jobs: int, count: int | None = None
) -> Generator[_Result, None, None]:
    """`map`, over this process and up to `jobs - 1` helpers, which start only if the work is long enough.

    The task must be picklable. Items are drawn as they are needed, and `count` gives their number if they
    have no length. Close the generator to stop the helpers early.
    """
    count = length_hint(items) if count is None else count
    coming, spent = iter(items), 0.0
    for done, item in enumerate(coming, 1):
        started = time.perf_counter()
        result = task(item)
        # The first item pays for loading the models, so it says little about the rest.
        spent += time.perf_counter() - started if done > 1 else 0.0
        yield result
        each = spent / max(done - 1, 1)
        if jobs > 1 and (left := each * (count - done)) > _START_SECONDS:
            helpers = min(jobs - 1, int(left / _START_SECONDS))
            yield from _shared(task, coming, math.ceil(_CHUNK_SECONDS / each), helpers)
