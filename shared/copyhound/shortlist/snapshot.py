"""Named arrays in one file that is replaced atomically, checked on loading, and mapped instead of read.

The file is the arrays' bytes, each at a multiple of 64, then a JSON table of contents, then a trailer with
the format, the table's length, and a CRC-32 of all that comes before the trailer.
"""

import contextlib
import json
import mmap
import os
import secrets
import struct
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from copyhound.arrays import Integers
from copyhound.errors import CopyhoundError

FORMAT = 3
MAGIC = b"copyhound index\n"
_TRAILER = struct.Struct("<16sIQI")
_ALIGNMENT = 64
_BLOCK = 1 << 18
_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 600

_Places: TypeAlias = dict[str, dict[str, Any]]


class SnapshotError(CopyhoundError):
    """A snapshot that is missing, damaged or made for another model. The index must be rebuilt."""


def _contents(
    facts: Mapping[str, Any], arrays: Mapping[str, Iterable[Integers]], places: _Places
) -> Iterator[Any]:
    """Fills in `places` as it goes."""
    offset = 0
    for name, pieces in arrays.items():
        place = places[name] = {"offset": offset, "rows": 0}
        for piece in pieces:
            place.update(rows=place["rows"] + len(piece), row=piece.shape[1:], type=piece.dtype.str)
            offset += piece.nbytes
            yield np.ascontiguousarray(piece)
        yield bytes(-offset % _ALIGNMENT)
        offset += -offset % _ALIGNMENT
    yield json.dumps({"facts": facts, "arrays": places}).encode()


def _mapped(file: BinaryIO, places: _Places) -> dict[str, Integers]:
    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return {
        name: np.ndarray((place["rows"], *place["row"]), place["type"], mapped, place["offset"])
        for name, place in places.items()
    }


def write(
    path: Path, facts: Mapping[str, Any], arrays: Mapping[str, Iterable[Integers]]
) -> dict[str, Integers]:
    """Each array comes in one or more pieces, so that none has to be in memory whole. Returns them mapped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    partial, checksum = path.with_name(f"{_PARTIAL}{secrets.token_hex(8)}"), 0
    places: _Places = {}
    try:
        with partial.open("x+b") as file:
            for piece in _contents(facts, arrays, places):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum) if len(piece) else checksum
            file.write(_TRAILER.pack(MAGIC, FORMAT, len(piece), checksum))
            # No fsync: a file torn by a power cut fails its checksum, and the index is rebuilt.
            file.flush()
            partial.replace(path)
            return _mapped(file, places)
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    """What a killed writer left."""
    for partial in folder.glob(f"{_PARTIAL}*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()


def _verified_table(file: BinaryIO, path: Path) -> Any:
    end = file.seek(-_TRAILER.size, os.SEEK_END)
    magic, version, table_length, stated = _TRAILER.unpack(file.read())
    if magic == MAGIC and version != FORMAT:
        raise SnapshotError(f"{path} has format {version}, and this copyhound reads {FORMAT}")
    # Read, not mapped, so that checking does not make the whole file resident.
    checksum = file.seek(0)
    for start in range(0, end, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, end - start)), checksum)
    if magic != MAGIC or checksum != stated or table_length > end:
        raise SnapshotError(f"{path} is damaged")
    file.seek(end - table_length)
    return json.loads(file.read(table_length))


def read(path: Path) -> tuple[dict[str, Any], dict[str, Integers]]:
    try:
        with path.open("rb") as file:
            table = _verified_table(file, path)
            return table["facts"], _mapped(file, table["arrays"])
    except (OSError, ValueError) as error:
        raise SnapshotError(f"{path} cannot be read: {error}") from error
