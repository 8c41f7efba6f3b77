"""Messages and progress, which go to standard error, and results, which go to standard output."""

import sys
import time
from collections import Counter
from typing import Self

from copyhound.text import for_terminal

_ERASE_LINE = "\r\x1b[K"
_BAR = 24


def say(message: str) -> None:
    if message:
        sys.stderr.write(f"{_ERASE_LINE * sys.stderr.isatty()}{for_terminal(message)}\n")


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


class Progress:
    """A bar on a terminal, and a line now and then in a log. It has no thread of its own."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._live = sys.stderr.isatty()
        self._shares_screen = self._live and sys.stdout.isatty()
        self._started = self._shown = time.monotonic()
        self._line = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if self._live and (line or self._line):
            sys.stderr.write(_ERASE_LINE + line)
            sys.stderr.flush()
            self._line = line

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._shown < (0.1 if self._live else 5):
            return
        self._shown = now
        minutes, seconds = divmod(round((now - self._started) / done * max(total - done, 0)), 60)
        state = f"{done:,} of {total:,}, {minutes}:{seconds:02} left"
        if self._live:
            self._draw(f"{self._label} [{'#' * (_BAR * done // total):{_BAR}}] {state}")
        else:
            say(f"{self._label}: {state}")

    def output(self, text: str) -> None:
        """Write results at once, so that a pipe's reader need not wait, and keep the bar below them."""
        line = self._line
        if self._shares_screen:
            self._draw("")
        # Always UTF-8, whatever the locale, since names may be in any script.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        if self._shares_screen:
            self._draw(line)
