"""The shipped weights. docs/model-card.md says how each was made."""

import hashlib
import os
from functools import cache
from pathlib import Path

SHIPPED = Path(__file__).parent
FOLDER = Path(os.environ.get("COPYHOUND_WEIGHTS") or SHIPPED)
"""Another folder holds weights that `copyhound train` made."""


@cache
def model_version() -> str:
    """Changes with the weights that features are made by."""
    digest = hashlib.sha256()
    for name in ("finder.onnx", "fingerprint.onnx", "hash.npz"):
        with (FOLDER / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
