"""Finds edited copies of registered pictures among uploads. docs/library.md shows how to use it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from copyhound.catalogue import Catalogue, Licence, Rights
    from copyhound.comparing import Comparison, compare
    from copyhound.errors import CopyhoundError
    from copyhound.scanning import Result, Scanner, scan
    from copyhound.verdicts import Match, Thresholds, Verdict

__all__ = [
    "Catalogue",
    "Comparison",
    "CopyhoundError",
    "Licence",
    "Match",
    "Result",
    "Rights",
    "Scanner",
    "Thresholds",
    "Verdict",
    "compare",
    "scan",
]

# Otherwise ONNX Runtime starts a thread, as it is imported, that reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each name is imported on first use, so that `copyhound --help` loads no numerical library.
_HOMES = {
    **dict.fromkeys(("Catalogue", "Licence", "Rights"), "catalogue"),
    **dict.fromkeys(("Comparison", "compare"), "comparing"),
    **dict.fromkeys(("Result", "Scanner", "scan"), "scanning"),
    **dict.fromkeys(("Match", "Thresholds", "Verdict"), "verdicts"),
    "CopyhoundError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'copyhound' has no attribute {name!r}")
        return getattr(import_module(f"copyhound.{_HOMES[name]}"), name)
