"""Spreads work over the cores, with one thread in each process, and keeps the results in order."""

import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing.connection import wait
from multiprocessing.synchronize import Event
from typing import Any, TypeVar

from copyhound.errors import CopyhoundError
from copyhound.threads import use_one_thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Work that takes less than starting a process does is not worth sharing.
_START_SECONDS = 1.0
_CHUNK_SECONDS = 0.04
_CHUNKS_FOR_EACH_HELPER = 3
_MOST_CHUNKS_AHEAD = 256

_task: Callable[[Any], Any]
_stop: Event


def _die_with_parent() -> None:
    wait([parent.sentinel for parent in [multiprocessing.parent_process()] if parent])
    os._exit(1)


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
    task: Callable[[_Item], _Result], chunks: deque[Sequence[_Item]], helpers: int
) -> Generator[_Result, None, None]:
    # A forked child would inherit SQLite connections and OpenMP's threads, and neither survives that.
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    ahead: deque[Future[list[_Result]]] = deque()
    with ProcessPoolExecutor(helpers, context, _start_helper, (pickle.dumps(task), stop)) as pool:
        try:
            while chunks or ahead:
                may_start = bool(chunks) and len(ahead) < _MOST_CHUNKS_AHEAD
                if may_start and sum(not each.done() for each in ahead) < helpers * _CHUNKS_FOR_EACH_HELPER:
                    ahead.append(pool.submit(_help, chunks.popleft()))
                elif may_start and not ahead[0].done():
                    ahead.append(Future())
                    ahead[-1].set_result([task(item) for item in chunks.popleft()])
                else:
                    yield from ahead.popleft().result()
        except BrokenExecutor as error:
            raise CopyhoundError(
                "a helper process died, perhaps for lack of memory: try fewer jobs"
            ) from error
        finally:
            stop.set()


def in_parallel(
    task: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int
) -> Generator[_Result, None, None]:
    """`map`, over this process and up to `jobs - 1` helpers, which start only if the work is long enough.

    The task must be picklable. Close the generator to stop the helpers early.
    """
    spent = 0.0
    for done, item in enumerate(items):
        # The first item pays for loading the models, so it says little about the rest.
        each = spent / (done - 1) if done > 1 else 0.0
        if jobs > 1 and (left := each * (len(items) - done)) > _START_SECONDS:
            size = math.ceil(_CHUNK_SECONDS / each)
            chunks = deque(items[start : start + size] for start in range(done, len(items), size))
            yield from _shared(task, chunks, min(jobs - 1, int(left / _START_SECONDS)))
            return
        started = time.perf_counter()
        result = task(item)
        spent += time.perf_counter() - started if done else 0.0
        yield result
