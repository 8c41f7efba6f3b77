"""Times the search of many past uploads for one new reference, on one thread.

    python -m benchmarks.past_uploads PHOTOS [--uploads 1000000] [--real 600] [--references 30]

PHOTOS is a folder of unrelated photos. The past holds one edited copy of each reference. The other
uploads are padding: each has two regions, and each region is a blend of four real uploads' fingerprints.
Padding has no bytes to fetch, so a real photo is verified in its place whenever it comes close.
"""

import argparse
import hashlib
import resource
import statistics
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.material import edited, repost
from copyhound import pipeline
from copyhound.catalogue import Catalogue
from copyhound.catalogue.rights import now
from copyhound.fingerprint.features import FINGERPRINT_SCALE, quantise
from copyhound.moderation import Checked, Ledger, Reviser, Upload, past
from copyhound.moderation.draft import transact
from copyhound.photos import shuffled_photos
from copyhound.pictures import decode
from copyhound.verification.verify import LEAST_COSINE

BATCH = 10_000
STAND_IN = "stand-in"


class PaddedLedger(Ledger):
    """Gives each padding upload the stand-in's picture, in bytes of its own."""

    def __init__(self, catalogue, bucket):
        super().__init__(catalogue)
        self.bucket = bucket

    def standing(self, upload_id):
        if found := super().standing(upload_id):
            return found
        self.bucket["padding"] = data = self.bucket[STAND_IN] + upload_id.encode()
        stand_in = super().standing(STAND_IN)
        upload = stand_in.upload.model_copy(update={"key": "padding"})
        return stand_in.model_copy(update={"upload": upload, "sha256": hashlib.sha256(data).hexdigest()})


def record(ledger, bucket, upload_id, data):
    bucket[upload_id] = data
    upload = Upload(upload_id=upload_id, bucket="", key=upload_id, uploaded_at=now(), received_at=now())
    ledger.issue(upload, Checked(hashlib.sha256(data).hexdigest(), 0, pipeline.upload_features(decode(data))))


def pad(draft, real, template, numbers):
    picks = np.random.default_rng(numbers.start).integers(len(real), size=(4, 2 * len(numbers)))
    blends = sum(real[pick] for pick in picks)
    blends /= np.linalg.norm(blends, axis=1, keepdims=True)
    fingerprints = quantise(blends, FINGERPRINT_SCALE).reshape(len(numbers), 2, -1)
    moment = now()
    for number, two in zip(numbers, fingerprints, strict=True):
        row = past.encode(replace(template, fingerprints=two), 0)
        past.append(draft, f"padding/{number:09}", row, moment, "")


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def measure(catalogue, options):
    photos = shuffled_photos([options.photos])
    works, others = photos[: options.references], photos[options.references :][: options.real]
    ledger = PaddedLedger(catalogue, bucket := {})
    described = [pipeline.upload_features(decode(path.read_bytes())) for path in others]
    real = np.vstack([features.fingerprints for features in described]).astype(np.float32)
    for start in range(0, options.uploads, BATCH):
        numbers = range(start, min(start + BATCH, options.uploads))
        transact(ledger.store, partial(pad, real=real, template=described[0], numbers=numbers))
    record(ledger, bucket, STAND_IN, others[0].read_bytes())
    for path in works:
        record(ledger, bucket, f"copy of {path}", edited(path, repost))

    reviser = Reviser(ledger, lambda upload: bucket[upload.key])
    print(f"{options.uploads:,} past uploads, loaded in {timed(reviser.step):.1f} s")
    searches, steps = [], []
    for path in works:
        sha256 = catalogue.works.deposit(path.read_bytes(), descriptors=False)
        searches.append(
            timed(partial(reviser.past.index.search_all, catalogue.works.features(sha256), LEAST_COSINE))
        )
        catalogue.enrol(str(path), sha256)
        steps.append(timed(reviser.step))
    print("\n| for one new reference | median, ms | slowest, ms |\n|---|--:|--:|")
    for what, seconds in (("the search", searches), ("with verification and the revised verdict", steps)):
        print(f"| {what} | {1000 * statistics.median(seconds):.0f} | {1000 * max(seconds):.0f} |")
    found = sum(ledger.latest(f"copy of {path}").revision > 1 for path in works)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"\n{found} of {len(works)} copies were found. Peak memory: {peak:.0f} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--uploads", type=int, default=1_000_000)
    parser.add_argument("--real", type=int, default=600)
    parser.add_argument("--references", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        measure(Catalogue.open(folder, create=True), options)


if __name__ == "__main__":
    main()
