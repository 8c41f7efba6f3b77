"""The shipped weights. docs/model-card.md says how each was made."""

import hashlib
import os
from functools import cache
from pathlib import Path

SHIPPED = Path(__file__).parent
FOLDER = Path(os.environ.get("COPYHOUND_WEIGHTS") or SHIPPED)
"""Another folder holds weights that `copyhound train` made."""
HASH, PARTITION = "hash.npz", "partition.npz"


def partition_file(folder: Path) -> Path:
    """Up to its format 2, the hash's file held the partition as well."""
    return folder / (PARTITION if (folder / PARTITION).exists() else HASH)


def _version(*names: str) -> str:
    digest = hashlib.sha256()
    for name in names:
        with (FOLDER / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


@cache
def model_version() -> str:
    """Changes with the weights that features are made by."""
    return _version("finder.onnx", "fingerprint.onnx", HASH)


def fingerprint_version() -> str:
    return _version("fingerprint.onnx")


@cache
def partition_version() -> str:
    return _version(partition_file(FOLDER).name)
