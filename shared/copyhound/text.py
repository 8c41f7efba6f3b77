"""Keeps users' names and titles plain text, wherever they are shown."""

import os
import re

# Control characters, line separators, and the marks that reverse the direction of the text after them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def path_text(path: str | os.PathLike[str]) -> str:
    """A path as valid Unicode. Bytes that are not UTF-8 appear as `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def for_terminal(text: str) -> str:
    """One line that cannot move the cursor or change the colours."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_spreadsheet(text: str) -> str:
    """A cell that is never run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text
