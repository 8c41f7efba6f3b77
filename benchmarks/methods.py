"""Times each published method on one thread, on pictures of 500 pixels.

usage: python benchmarks/methods.py PHOTOS [--peer sscd.onnx]
"""

# ruff: noqa: E402 - the libraries read their thread count as they are imported
from copyhound.threads import use_one_thread

use_one_thread()

import argparse
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

import onnxruntime

from copyhound.geometry import resize, scale
from copyhound.methods import METHODS, describe_all, pack
from copyhound.methods.registry import EVERY_FORM
from copyhound.methods.retouching import compress
from copyhound.methods.specimen import Specimen
from copyhound.photos import first_photos

STEPS = ("reference", "upload", "compare")
SHARED = "reducing and SIFT"
seconds = defaultdict(list)


def timed(key, function, *arguments):
    started = time.process_time()
    result = function(*arguments)
    seconds[key].append(time.process_time() - started)
    return result


def milliseconds(names, steps):
    """The first call of each is left out, as it loads libraries and fitted state."""
    keys = [(name, step) for name in names for step in steps if (name, step) in seconds]
    return f"{sum(1000 * mean(seconds[key][1:]) for key in keys):.2f}"


def time_pair(methods, photo):
    held, shown = Specimen(photo), Specimen(compress(photo, 50))
    for role, specimen in (("reference", held), ("upload", shown)):
        timed((SHARED, role), getattr, specimen, "sift")
    for method in methods:
        reference = timed((method.name, "reference"), method.describe, held, "reference")
        upload = timed((method.name, "upload"), method.describe, shown, "upload")
        timed((method.name, "compare"), method.compare, reference, upload)


def time_peer(path, photos):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for photo in photos:
        batch = resize(photo, 320, 320)[None]
        timed(("peer", "upload"), session.run, None, {session.get_inputs()[0].name: batch})
    print(f"the peer's network at 320 x 320: {milliseconds(['peer'], STEPS)} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--peer", type=Path, help="an ONNX descriptor of uint8 (1, 320, 320, 3) pictures")
    arguments = parser.parse_args()
    photos = [scale(photo, 500 / max(photo.shape)) for photo in first_photos([arguments.photos], 40)]
    for photo in photos:
        time_pair(EVERY_FORM.values(), photo)
    print(f"| mean ms | {' | '.join(STEPS)} |\n|---|---|---|---|")
    rows = {name: [name] for name in (SHARED, *EVERY_FORM)}
    rows["defaults but sparse"] = [SHARED, *(name for name in METHODS if name != "sparse")]
    for label, names in rows.items():
        print(f"| {label} | {' | '.join(milliseconds(names, [step]) for step in STEPS)} |")
    print(f"\nsparse, one pair from its pixels: {milliseconds([SHARED, 'sparse'], STEPS)} ms")
    for role in ("reference", "upload"):
        print(
            f"largest packed {role}: {max(len(pack(describe_all(photo, role))) for photo in photos):,} bytes"
        )
    if arguments.peer:
        time_peer(arguments.peer, photos)


if __name__ == "__main__":
    main()
