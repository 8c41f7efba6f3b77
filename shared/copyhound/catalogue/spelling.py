"""Rights as people type them, in a spreadsheet's cells or a command's options."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from pydantic import ValidationError

from copyhound.catalogue.rights import Rights, in_one_line
from copyhound.errors import CopyhoundError
from copyhound.spreadsheet import TRUTH

DateOrder = Literal["dmy", "mdy"]

_LICENCE = re.compile(r"(?P<uploader>.+?)( from (?P<from>.+?))?( until (?P<until>.+))?", re.IGNORECASE)
# Whatever a date leaves out is taken from the default, so two defaults show what was left out.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))


def _readings(text: str, order: DateOrder | None) -> set[date]:
    """Everything that the text may mean."""
    from dateutil import parser  # A scan never needs it, and starts sooner without.

    if re.match(r"\d{4}", text):
        order = "mdy"  # After a leading year, the month always comes before the day.
    elif re.match(r"\d+\.\d+\.", text):
        order = order or "dmy"
    readings: set[date] = set()
    for day_first in [order == "dmy"] if order else [False, True]:
        with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
            one, other = (parser.parse(text, default=default, dayfirst=day_first) for default in _DEFAULTS)
            if one.date() == other.date():
                readings.add(one if one.hour == other.hour else one.date())
    return readings


def _moment(text: str | None, order: DateOrder | None) -> date | None:
    if not text:
        return None
    readings = _readings(text, order)
    if not readings:
        raise CopyhoundError(f"{text!r} is not a whole date: write it as 2024-03-31")
    if len(readings) > 1:
        raise CopyhoundError(
            f"{text!r} may have its day or its month first: write it as 2024-03-31, or give --date-order"
        )
    return readings.pop()


def _items(text: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(separators, text) if item.strip()]


def _licences(text: str, order: DateOrder | None) -> list[dict[str, object]]:
    # A comma parts two licences, unless it is the one in "March 3, 2024".
    found = (_LICENCE.fullmatch(item) for item in _items(text, r"[;|\r\n]|,(?! ?\d{4}\b)"))
    return [
        {
            "uploader": each["uploader"].strip(),
            **{end: _moment(each[end], order) for end in ("from", "until")},
        }
        for each in found
        if each
    ]


def _value(field: str, text: str, order: DateOrder | None) -> object:
    match field:
        case "published_at" | "paused_until":
            return _moment(text, order)
        case "holder_accounts":
            return _items(text, r"[;,|\r\n]")
        case "licences":
            return _licences(text, order)
        case "shadow" | "free":
            if text and text.lower() not in TRUTH:
                raise CopyhoundError(f"{text!r} is neither yes nor no")
            return TRUTH.get(text.lower(), False)
    return text or None


def parse_rights(texts: Mapping[str, str], order: DateOrder | None = None) -> Rights:
    """Rights with just these fields set. An empty text clears its field."""
    values = {}
    for field, text in texts.items():
        try:
            values[field] = _value(field, text.strip(), order)
        except CopyhoundError as error:
            raise CopyhoundError(f"{field}: {error}") from None
    try:
        return Rights.model_validate(values)
    except ValidationError as error:
        raise CopyhoundError(in_one_line(error)) from None
