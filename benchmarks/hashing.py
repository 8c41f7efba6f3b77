"""The hash comparison on photos that the networks never saw, and ILS's cost on 100,000 descriptors.

usage: python benchmarks/hashing.py TRAINING_PHOTOS TEST_PHOTOS [--queries N] [--photos N]
"""

import argparse
import math
import time
import tracemalloc
from pathlib import Path

import numpy as np

from copyhound.hashing import comparison, samples, training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--queries", type=int, default=10_200)
    parser.add_argument("--photos", type=int, default=training.MOST_PHOTOS, help="to train on")
    options = parser.parse_args()

    test = samples.shuffled_photos([options.test])[: math.ceil(options.queries / 3)]
    pairs = samples.training_pairs(samples.shuffled_photos([options.training])[: options.photos])
    references, copies = samples.reference_views(test), samples.edited_copies(test, each=3)
    print(comparison.compare_samples(pairs, references, copies).markdown(), flush=True)

    # For the timing alone, the test pictures' descriptors make up the number.
    everything = samples.Samples(
        np.concatenate([pairs.fingerprints, references.fingerprints, copies.fingerprints])[:100_000],
        np.concatenate([-1 - pairs.sources, references.sources, copies.sources])[:100_000],
    )
    tracemalloc.start()
    start = time.perf_counter()
    training.fit_hasher(everything)
    print(
        f"ILS at {training.BITS} bits on {len(everything.sources):,} descriptors:"
        f" {time.perf_counter() - start:.0f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of arrays"
    )


if __name__ == "__main__":
    main()
