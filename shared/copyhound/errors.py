"""The errors that copyhound raises on purpose."""

from typing import Literal

UnreadableReason = Literal["undecodable", "unsupported_format", "over_limit", "not_found"]


class CopyhoundError(Exception):
    """A fault that the user can act on. Its message is one line."""


class UnreadableError(CopyhoundError):
    """A picture that cannot be checked."""

    def __init__(self, reason: UnreadableReason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class FeaturelessError(CopyhoundError):
    """A picture that shows too little to be registered."""
