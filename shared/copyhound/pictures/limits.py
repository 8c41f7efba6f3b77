"""How large a picture may be. Anything larger is refused before its pixels are decoded."""

MOST_BYTES = 100_000_000
