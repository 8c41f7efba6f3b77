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


@cache
def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _version(*names: str) -> str:
    return hashlib.sha256(b"".join(_digest(FOLDER / name) for name in names)).hexdigest()[:12]


@cache
def model_version() -> str:
    """Changes with the weights that features are made by."""
    return _version("finder.onnx", "fingerprint.onnx", HASH)


def fingerprint_version() -> str:
    return _version("fingerprint.onnx")


@cache
def partition_version() -> str:
    return _version(partition_file(FOLDER).name)
