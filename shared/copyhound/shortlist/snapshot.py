"""Named arrays in one file that is replaced atomically, checked on loading, and mapped instead of read.

The file is the arrays' bytes, each at a multiple of 64, then a JSON table of contents, then a trailer with
the format, the table's length, and a CRC-32 of all that comes before the trailer.
"""

import json
import mmap
import os
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from copyhound.arrays import Integers
from copyhound.errors import CopyhoundError

FORMAT = 1
MAGIC = b"copyhound index\n"
_TRAILER = struct.Struct("<16sIQI")
_ALIGNMENT = 64
_BLOCK = 1 << 18


class SnapshotError(CopyhoundError):
    """A snapshot that is missing, damaged or made for another model. The index must be rebuilt."""


def _contents(facts: Mapping[str, Any], arrays: Mapping[str, Iterable[Integers]]) -> Iterator[Any]:
    places: dict[str, dict[str, Any]] = {}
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


def write(path: Path, facts: Mapping[str, Any], arrays: Mapping[str, Iterable[Integers]]) -> None:
    """Each array comes in one or more pieces, so that none has to be in memory whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial, checksum = Path(scratch, path.name), 0
        with partial.open("wb") as file:
            for piece in _contents(facts, arrays):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum) if len(piece) else checksum
            file.write(_TRAILER.pack(MAGIC, FORMAT, len(piece), checksum))
        # No fsync: a file torn by a power cut fails its checksum, and the index is rebuilt.
        partial.replace(path)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Integers]]:
    try:
        with path.open("rb") as file:
            end = os.fstat(file.fileno()).st_size - _TRAILER.size
            if end <= 0:
                raise SnapshotError(f"{path} is cut short")
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            magic, version, table_length, stated = _TRAILER.unpack(mapped[end:])
            if magic == MAGIC and version != FORMAT:
                raise SnapshotError(f"{path} has format {version}, and this copyhound reads {FORMAT}")
            # Read, not mapped, so that checking does not make the whole file resident.
            checksum = 0
            for start in range(0, end, _BLOCK):
                checksum = zlib.crc32(file.read(min(_BLOCK, end - start)), checksum)
        if magic != MAGIC or checksum != stated:
            raise SnapshotError(f"{path} is damaged")
        table = json.loads(mapped[end - table_length : end])
    except (OSError, ValueError) as error:
        raise SnapshotError(f"{path} cannot be read: {error}") from error
    return table["facts"], {
        name: np.ndarray((place["rows"], *place["row"]), place["type"], mapped, place["offset"])
        for name, place in table["arrays"].items()
    }
