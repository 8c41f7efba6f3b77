"""Why the ledger turns a request down."""

from copyhound.errors import CopyhoundError


class StaleError(CopyhoundError):
    """A reference got another picture while an upload was verified against it. Verify again."""


class OutdatedError(CopyhoundError):
    """A decision was made on a revision that is no longer the latest."""


class UnknownError(CopyhoundError):
    """The upload, match or case does not exist, or no longer does."""
