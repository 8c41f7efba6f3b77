"""Sends many requests and gives their answers in order, with a bounded number under way."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from copyhound.errors import CopyhoundError
from copyhound_workers.client import Listener

_Item = TypeVar("_Item")
_UNDER_WAY = 256


def exchange(
    items: Iterable[_Item],
    send: Callable[[_Item], str | CopyhoundError],
    listener: Listener,
    field: str,
    patience: float,
) -> Iterator[tuple[_Item, dict[str, Any] | CopyhoundError]]:
    """`send` gives what the answering event's data will hold in `field`, or why nothing was sent."""
    sent: deque[tuple[_Item, str | CopyhoundError]] = deque()
    heard: dict[str, dict[str, Any] | None] = {}

    def answers(most_left: int) -> Iterator[tuple[_Item, dict[str, Any] | CopyhoundError]]:
        deadline = time.monotonic() + patience
        while len(sent) > most_left:
            item, name = sent[0]
            if answer := name if isinstance(name, CopyhoundError) else heard[name]:
                sent.popleft()
                heard.pop(str(name), None)
                yield item, answer
                deadline = time.monotonic() + patience
            elif time.monotonic() > deadline:
                raise CopyhoundError(
                    f"no answer in {patience:g} s, though what was sent stays queued: see `copyhound status`"
                )
            else:
                for event in listener.events(min(patience, 1)):
                    if heard.get(key := event["data"].get(field), "another's") is None:
                        heard[key] = event

    for item in items:
        name = send(item)
        sent.append((item, name))
        if isinstance(name, str):
            heard[name] = None
        yield from answers(_UNDER_WAY)
    yield from answers(0)
