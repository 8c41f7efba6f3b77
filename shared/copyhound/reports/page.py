"""A scan's results as one web page that needs no other file."""

import base64
import bisect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2

from copyhound.arrays import Pixels
from copyhound.errors import UnreadableError
from copyhound.files import read_file
from copyhound.geometry import shrink
from copyhound.pictures import decode, encode_jpeg
from copyhound.scanning import Result, Scanner
from copyhound.text import for_terminal, path_text
from copyhound.verdicts import GRAVEST_FIRST, Match

MOST_SHOWN = 1000
"""Of matches, and of unreadable files. It bounds the page's size and the scan's memory."""
SIDE = 480


class _Case(NamedTuple):
    upload: Path
    match: Match
    sampled: bool


def _rank(case: _Case) -> tuple[int, float]:
    return GRAVEST_FIRST.index(case.match.verdict), -case.match.score


def _inline(pixels: Pixels | None) -> str | None:
    if pixels is None:
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(shrink(pixels, SIDE), 80)).decode()}"


def _upload_pixels(case: _Case) -> Pixels | None:
    try:
        picture = decode(read_file(case.upload))
    except UnreadableError:
        return None
    return picture.frames.get(case.match.upload_region.frame) if case.match.upload_region else picture.pixels


class Report:
    """Collects the gravest results while a scan runs, and reads their pictures only to write the page."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._counts = Counter[str](dict.fromkeys(GRAVEST_FIRST, 0))
        self._match_count = 0
        self._cases: list[_Case] = []
        self._unreadable: list[Result] = []

    def add(self, result: Result) -> None:
        self._counts[result.verdict] += 1
        self._match_count += len(result.matches)
        for match in result.matches:
            bisect.insort(self._cases, _Case(result.upload, match, result.sampled), key=_rank)
        del self._cases[MOST_SHOWN:]
        if result.verdict == "unreadable" and len(self._unreadable) < MOST_SHOWN:
            self._unreadable.append(result)

    def _illustrated(self) -> Iterator[tuple[_Case, str | None, str | None]]:
        for case in self._cases:
            yield case, _inline(self._scanner.reference_pixels(case.match)), _inline(_upload_pixels(case))

    def write(self, path: Path) -> None:
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
        )
        pages.filters["name"] = lambda name: for_terminal(path_text(name))
        stream = pages.get_template("page.html").stream(
            counts=self._counts,
            references=len(self._scanner.catalogue),
            cases=self._illustrated(),
            shown=len(self._cases),
            match_count=self._match_count,
            unreadable=self._unreadable,
        )
        stream.dump(str(path), encoding="utf-8")
