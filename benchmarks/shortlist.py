"""The index from 1,500 references to a million: time, recall, memory and start. Linux only.

usage: python benchmarks/shortlist.py TEST_PHOTOS OTHER_PHOTOS [--sizes N...] [--photos N]

The real references are the test photos, and the uploads are edited copies of them. The rest is padding: each
view is a normalised mix of two fingerprints of the other photos. A million need 6 GB of memory and 4 of disk.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from copyhound.fingerprint.extraction import reference_features, upload_features
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, quantise
from copyhound.hashing import Hasher, samples, shipped_hasher
from copyhound.pictures import Picture
from copyhound.shortlist import Index
from copyhound.shortlist.index import FILE_NAME, REACH
from copyhound.verification.verify import worth_verifying
from copyhound.weights import model_version

VIEWS = 13
BATCH = 100


def padding(pool: np.ndarray) -> Iterator[Features]:
    random, hasher = np.random.default_rng(0), shipped_hasher()
    hasher, lighter = Hasher(hasher.weights.astype(np.float32), hasher.bias.astype(np.float32)), 0.75 * pool
    while True:
        first, second = random.integers(len(pool), size=(2, BATCH * VIEWS))
        mixed = pool[first] + lighter[second]
        mixed /= np.sqrt(np.einsum("ij,ij->i", mixed, mixed))[:, None]
        columns = quantise(mixed, FINGERPRINT_SCALE), hasher.encode(mixed)
        for fingerprints, codes in zip(
            *(column.reshape(BATCH, VIEWS, -1) for column in columns), strict=True
        ):
            yield Features.for_search(model_version(), fingerprints, codes)


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def search(index: Index, uploads: list[tuple[str, Features]]) -> tuple[np.ndarray, str]:
    """Whether each upload's reference was shortlisted, and passed the gate; and the times."""
    kept, seconds = [], []
    for name, features in uploads:
        start = time.perf_counter()
        rows = index._neighbours(features)
        middle = time.perf_counter()
        found = index._rerank(features, rows)
        seconds.append((middle - start, time.perf_counter() - middle))
        kept.append([name in dict(found), name in dict(worth_verifying(found))])
    hamming, reranking = 1000 * np.array(seconds).T
    times = f"{np.median(hamming):.2f} | {hamming.mean():.2f} | {reranking.mean():.2f}"
    return np.array(kept), times


def measure(
    folder: Path, uploads: list[tuple[str, Features]], reference: Features, reaches: list[int]
) -> None:
    """Runs in a fresh process, on one thread."""
    threadpool_limits(1)
    start = time.perf_counter()
    index = Index.load(folder)
    seconds, rows = time.perf_counter() - start, index._rows.live_count
    size = (folder / FILE_NAME).stat().st_size / 1e6
    print(f"\n{len(index):,} references, {rows:,} views, a snapshot of {size:,.0f} MB")
    print("| reach | Hamming median, ms | mean | re-ranking | kept | of flat's, % | of flat's gated, % |")
    results = {}
    for reach in [*(reach for reach in reaches if rows > 2 * reach), rows]:
        index.reach = reach
        results[reach] = search(index, uploads)
        if len(results) == 1:
            memory = f"{megabytes('RssAnon'):,.0f} MB of its own and {megabytes('RssFile'):,.0f} MB mapped"
    flat = results[rows][0]
    for reach, (kept, times) in results.items():
        shares = " | ".join(f"{share:.1f}" for share in 100 * (kept & flat).sum(axis=0) / flat.sum(axis=0))
        print(f"| {'flat' if reach == rows else reach} | {times} | {kept[:, 0].sum()} | {shares} |")
    index.reach = reaches[0]
    print(f"loaded in {seconds:.3f} s; after searching, the process holds {memory}")
    start = time.perf_counter()
    everything = index.search_all(reference, 0.3)
    print(f"search_all: {time.perf_counter() - start:.2f} s, {len(everything):,} found")
    start = time.perf_counter()
    for number in range(200):
        index.add(f"new {number}", reference)
        index.remove(str(number))
    print(f"an add and a remove: {(time.perf_counter() - start) * 5:.3f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_500, 25_000, 100_000, 1_000_000])
    parser.add_argument("--photos", type=int, default=1_200, help="from each folder")
    parser.add_argument("--reaches", type=int, nargs="+", default=[REACH, 2 * REACH, 4 * REACH])
    options = parser.parse_args()

    def describe(pixels, studio):
        return reference_features(pixels), upload_features(Picture.of(samples.edited(pixels, studio)[0]))

    real = samples.map_photos(samples.shuffled_photos([options.test])[: options.photos], describe, seed=0)
    pool = samples.reference_views(samples.shuffled_photos([options.other])[: options.photos]).fingerprints
    uploads = [(str(number), upload) for number, (_, upload) in real.items() if len(upload)]
    print(f"{len(uploads):,} uploads of {np.mean([len(upload) for _, upload in uploads]):.2f} regions each")
    index, fakes = Index(), padding(pool)
    for number, (reference, _) in real.items():
        index.add(str(number), reference)
    for size in options.sizes:
        start = time.perf_counter()
        for number in range(len(index), size):
            index.add(f"padding {number}", next(fakes))
        built = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            index.save(Path(folder), 0)
            saved = time.perf_counter()
            sys.stdout.flush()
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                child.submit(measure, Path(folder), uploads, reference, options.reaches).result()
        print(f"padded to this size in {built - start:.1f} s, saved in {saved - built:.2f} s")


if __name__ == "__main__":
    main()
