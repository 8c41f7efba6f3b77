"""The recipe for the hash and the partition."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from copyhound.errors import CopyhoundError
from copyhound.hashing import ils, storage
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.loss import SemanticLoss
from copyhound.hashing.partition import DIMENSIONS, Partition
from copyhound.hashing.samples import training_samples
from copyhound.photos import shuffled_photos

BITS = 256
MOST_PHOTOS = 20_000
LEAST_PHOTOS = 16


def fit_hasher(loss: SemanticLoss, bits: int = BITS) -> Hasher:
    return loss.hasher(ils.Search(loss).run(ils.rotated_solution(loss, bits)))


def train_hasher(folders: Sequence[Path], output: Path) -> None:
    """Write both files into the output folder, for the fingerprint network now in `weights.FOLDER`."""
    samples = training_samples(shuffled_photos(folders)[:MOST_PHOTOS])
    if len(np.unique(samples.sources)) < LEAST_PHOTOS:
        raise CopyhoundError(f"training the hash needs at least {LEAST_PHOTOS} usable photos")
    output.mkdir(parents=True, exist_ok=True)
    loss = SemanticLoss(*samples)
    partition = Partition.fit(samples.fingerprints, loss.steady_directions(DIMENSIONS))
    storage.save(output, fit_hasher(loss), partition)
