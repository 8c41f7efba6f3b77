"""The index up to a million references: time, recall, memory, start and saving. Linux only.

usage: python benchmarks/shortlist.py TEST_PHOTOS OTHER_PHOTOS [--sizes N...] [--photos N] [--reaches N...]

The real references are the test photos, and the uploads are edited copies of them. The rest is padding: each
view is a normalised mix of two fingerprints of the other photos. A million need 20 GB of disk.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle, repeat
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, quantise
from copyhound.hashing import Hasher, samples, shipped_hasher
from copyhound.photos import shuffled_photos
from copyhound.shortlist import Index
from copyhound.shortlist.index import FILE_NAME, FLAT, REACH
from copyhound.threads import cores
from copyhound.verification.verify import worth_verifying
from copyhound.weights import model_version

BATCH = 25
MIXED_PHOTOS = 1_000

Uploads = list[tuple[str, Features]]


def padding(pool: np.ndarray, views: int) -> Iterator[Features]:
    random, hasher = np.random.default_rng(0), shipped_hasher()
    hasher, lighter = Hasher(hasher.weights.astype(np.float32), hasher.bias.astype(np.float32)), 0.75 * pool
    while True:
        first, second = random.integers(len(pool), size=(2, BATCH * views))
        mixed = pool[first]
        mixed += lighter[second]
        mixed /= np.sqrt(np.einsum("ij,ij->i", mixed, mixed))[:, None]
        columns = quantise(mixed, FINGERPRINT_SCALE), hasher.encode(mixed)
        for parts in zip(*(column.reshape(BATCH, views, -1) for column in columns), strict=True):
            yield Features.for_search(model_version(), *parts)


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def search(index: Index, uploads: Uploads) -> np.ndarray:
    """For each upload: was its reference shortlisted, was it passed on to verify, and both steps' ms."""
    results = []
    for name, features in uploads:
        start = time.perf_counter()
        rows = index._neighbours(features)
        middle = time.perf_counter()
        found = index._rerank(features, rows)
        times = 1000 * (middle - start), 1000 * (time.perf_counter() - middle)
        results.append([name in dict(found), name in dict(worth_verifying(found)), *times])
    return np.array(results)


def search_flat(folder: Path, uploads: Uploads) -> np.ndarray:
    threadpool_limits(1)
    return search(Index.load(folder, FLAT), uploads)


def compare_reaches(index: Index, uploads: Uploads, flat: np.ndarray, reaches: list[int]) -> None:
    print("| reach | Hamming mean, ms | median | 99th | re-ranking | kept | of flat's, % | verified, % |")
    for reach in [*(reach for reach in reaches if index._rows.live_count > 2 * reach), FLAT]:
        index.reach = reach
        results = flat if reach == FLAT else search(index, uploads)
        hamming, reranking = (search(index, uploads[:100]) if reach == FLAT else results)[:, 2:].T
        times = [hamming.mean(), *np.percentile(hamming, (50, 99)), reranking.mean()]
        shares = 100 * (results * flat)[:, :2].sum(axis=0) / flat[:, :2].sum(axis=0)
        cells = [*(f"{ms:.2f}" for ms in times), f"{results[:, 0].sum():.0f}", *(f"{s:.2f}" for s in shares)]
        print(f"| {'flat' if reach == FLAT else reach} | {' | '.join(cells)} |")
    index.reach = REACH


def change_and_save(index: Index, folder: Path, uploads: Uploads, references: list[Features]) -> None:
    start = time.perf_counter()
    for number, reference in enumerate(references):
        index.add(f"new {number}", reference)
        index.remove(f"padding {len(references) + number}")
    print(f"an add and a remove: {1000 * (time.perf_counter() - start) / len(references):.2f} ms")
    waits, start = [], time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        saving = thread.submit(index.save, folder, 1)
        for _, features in cycle(uploads):
            before = time.perf_counter()
            index.search(features)
            time.sleep(0.005)
            waits.append(1000 * (time.perf_counter() - before) - 5)
            if saving.done():
                break
        saving.result()
    print(
        f"saved in {time.perf_counter() - start:.2f} s; {len(waits):,} searches meanwhile took"
        f" {np.median(waits):.1f} ms at the median and {max(waits):.0f} at most"
    )


def measure(
    folder: Path, uploads: Uploads, flat: np.ndarray, references: list[Features], reaches: list[int]
) -> None:
    """Runs in a fresh process, on one thread."""
    threadpool_limits(1)
    start = time.perf_counter()
    index = Index.load(folder)
    seconds, size = time.perf_counter() - start, (folder / FILE_NAME).stat().st_size / 1e6
    print(f"\n{len(index):,} references, {index._rows.live_count:,} views, a snapshot of {size:,.0f} MB")
    compare_reaches(index, uploads, flat, reaches)
    print(f"loaded in {seconds:.2f} s; {megabytes('RssAnon'):,.0f} MB of its own after searching")
    change_and_save(index, folder, uploads, references)
    print(f"{megabytes('RssAnon'):,.0f} MB of its own after {len(references):,} changes")
    start = time.perf_counter()
    index._adopt(index._rows.compacted())
    print(f"compacted in {time.perf_counter() - start:.1f} s", flush=True)


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 100_000, 1_000_000])
    parser.add_argument("--photos", type=int, default=3_000, help="real references")
    parser.add_argument("--copies", type=int, default=2, help="uploads for each of them")
    parser.add_argument("--reaches", type=int, nargs="+", default=[300_000, 500_000, REACH, 1_000_000])
    options = parser.parse_args()

    photos = shuffled_photos([options.test])[: options.photos]
    real = samples.references(photos)
    uploads = [(str(number), upload) for number, upload in samples.edited_uploads(photos, options.copies)]
    mixed = samples.references(shuffled_photos([options.other])[:MIXED_PHOTOS])
    pool, references = np.concatenate([each.unit_fingerprints for each in mixed.values()]), [*real.values()]
    print(f"{len(uploads):,} uploads of {np.mean([len(upload) for _, upload in uploads]):.2f} regions each")
    index, fakes = Index(), padding(pool, round(np.mean([len(reference) for reference in references])))
    for number, reference in zip(real, references, strict=True):
        index.add(str(number), reference)
    for size in options.sizes:
        start = time.perf_counter()
        for number in range(len(index), size):
            index.add(f"padding {number}", next(fakes))
        seconds = time.perf_counter() - start
        print(f"\npadded to {size:,} in {seconds:.0f} s, in {megabytes('RssAnon'):,.0f} MB", flush=True)
        with tempfile.TemporaryDirectory() as name:
            folder, step = Path(name), len(uploads) // cores() + 1
            index.save(folder, 0)
            with fresh_processes(cores()) as children:
                shares = (uploads[first : first + step] for first in range(0, len(uploads), step))
                flat = np.concatenate(list(children.map(search_flat, repeat(folder), shares)))
            with fresh_processes(1) as child:
                child.submit(measure, folder, uploads, flat, references, options.reaches).result()


if __name__ == "__main__":
    main()
