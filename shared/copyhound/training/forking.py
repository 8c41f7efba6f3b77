"""`map` on every core. The children are forked, so they share the photos that are in memory."""

import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from copyhound.threads import cores

_Result = TypeVar("_Result")
_task: Callable[[int], Any]


def _run(number: int) -> Any:
    return _task(number)


def forked_map(task: Callable[[int], _Result], numbers: Iterable[int]) -> list[_Result]:
    global _task
    _task = task
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("fork")) as pool:
        return list(pool.map(_run, numbers, chunksize=20))
