"""The hash comparison on photos that no hash was trained on, and ILS's cost on 100,000 descriptors.

usage: python benchmarks/hashing.py TRAINING_PHOTOS TEST_PHOTOS [--queries N] [--photos N]
"""

import argparse
import math
import tempfile
import time
import tracemalloc
from pathlib import Path

from copyhound.evaluation import hash_comparison
from copyhound.evaluation.hashes import write_report
from copyhound.hashing import samples, training
from copyhound.hashing.loss import SemanticLoss
from copyhound.photos import shuffled_photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--queries", type=int, default=20_400)
    parser.add_argument("--photos", type=int, default=training.MOST_PHOTOS, help="to train on")
    options = parser.parse_args()

    test = shuffled_photos([options.test])[: hash_comparison.MOST_REFERENCES]
    uploads = samples.edited_uploads(test, math.ceil(options.queries / len(test)))
    known = samples.training_samples(shuffled_photos([options.training])[: options.photos])
    result = hash_comparison.compare_samples(known, samples.references(test), uploads)
    with tempfile.TemporaryDirectory() as folder:
        print(*write_report(result, Path(folder)).parts[1:3], sep="\n\n", flush=True)

    fingerprints, sources = (column[:100_000] for column in known)
    tracemalloc.start()
    start = time.perf_counter()
    training.fit_hasher(SemanticLoss(fingerprints, sources))
    print(
        f"ILS at {training.BITS} bits on {len(sources):,} descriptors:"
        f" {time.perf_counter() - start:.0f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of arrays"
    )


if __name__ == "__main__":
    main()
