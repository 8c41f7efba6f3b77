"""The recipe for hash.npz."""

from collections.abc import Sequence
from pathlib import Path

from copyhound.errors import CopyhoundError
from copyhound.hashing import ils, storage
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.loss import SemanticLoss
from copyhound.hashing.partition import Partition
from copyhound.hashing.samples import Samples, shuffled_photos, training_pairs

BITS = 256
MOST_PHOTOS = 25_000
LEAST_PHOTOS = 16


def fit_hasher(samples: Samples, bits: int = BITS) -> Hasher:
    loss = SemanticLoss(*samples)
    return loss.hasher(ils.Search(loss).run(ils.itq_solution(loss, bits)))


def train_hasher(folders: Sequence[Path], output: Path) -> None:
    """Write `hash.npz` into the output folder, for the fingerprint network now in `weights.FOLDER`."""
    samples = training_pairs(shuffled_photos(folders)[:MOST_PHOTOS])
    if len(samples.sources) < 2 * LEAST_PHOTOS:
        raise CopyhoundError(f"training the hash needs at least {LEAST_PHOTOS} usable photos")
    output.mkdir(parents=True, exist_ok=True)
    storage.save(output / storage.FILE_NAME, fit_hasher(samples), Partition.fit(samples.fingerprints))
