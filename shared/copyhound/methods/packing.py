"""Descriptors as bytes: a format number, then zlib over one line of JSON and the arrays that it lists."""

import json
import math
import zlib

import numpy as np

from copyhound.errors import CopyhoundError
from copyhound.methods.method import Descriptors
from copyhound.methods.registry import EVERY_FORM

FORMAT = b"\x01"


def pack(descriptors: Descriptors) -> bytes:
    contents = [
        (name, EVERY_FORM[name].version, [(key, part.dtype.str, part.shape) for key, part in parts.items()])
        for name, parts in descriptors.items()
    ]
    arrays = b"".join(part.tobytes() for parts in descriptors.values() for part in parts.values())
    return FORMAT + zlib.compress(json.dumps(contents).encode() + b"\n" + arrays, 1)


def unpack(data: bytes) -> Descriptors:
    """Leaves out what another version of a method made, for `describe_all` to fill in."""
    if data[:1] != FORMAT:
        raise CopyhoundError("stored descriptors are damaged, or from a newer copyhound")
    descriptors, offset = {}, 0
    try:
        contents, _, arrays = zlib.decompress(data[1:]).partition(b"\n")
        for name, version, layout in json.loads(contents):
            parts = {}
            for key, kind, shape in layout:
                # The copy is aligned in memory, as a new descriptor is.
                parts[key] = np.frombuffer(arrays, kind, math.prod(shape), offset).reshape(shape).copy()
                offset += parts[key].nbytes
            if name in EVERY_FORM and EVERY_FORM[name].version == version:
                descriptors[name] = parts
    except (zlib.error, ValueError, TypeError) as error:
        raise CopyhoundError(f"stored descriptors are damaged: {error}") from error
    return descriptors
