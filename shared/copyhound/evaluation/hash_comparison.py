"""How often each hash keeps an edited copy's true reference on the shortlist."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from copyhound.arrays import Floats
from copyhound.errors import CopyhoundError
from copyhound.fingerprint.features import Features
from copyhound.hashing import baselines, ils, samples
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.loss import SemanticLoss
from copyhound.hashing.samples import Samples
from copyhound.hashing.training import MOST_PHOTOS
from copyhound.photos import shuffled_photos
from copyhound.shortlist.index import FLAT, MOST_CANDIDATES, Index
from copyhound.threads import cores

LENGTHS = (32, 64, 128, 256)
MOST_REFERENCES = 3_400
_BATCH = 64

References: TypeAlias = Mapping[int, Features]
Uploads: TypeAlias = Sequence[tuple[int, Features]]
"""Each with the number of the reference that it copies."""


@dataclass(frozen=True)
class Row:
    method: str
    bits: int | None
    recall: float
    lost: int
    """Queries whose reference exact search keeps and this hash does not."""
    loss: float | None = None
    """tr(H'MH) for each bit of the training codes."""
    flipped: float | None = None
    """The share of the training codes' bits that the search changed."""
    gap: tuple[float, float, float] | None = None
    """ILS's recall less this one's, and its 95% interval over paired queries."""
    share: tuple[float, float, float] | None = None
    """ILS's losses as a share of this one's, and its 95% interval."""


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    training: int
    views: int
    queries: int


class _Fitted(NamedTuple):
    method: str
    hasher: Hasher
    loss: float | None = None
    flipped: float | None = None


def _fit_all(training: Samples, loss: SemanticLoss, bits: int, seed: int) -> Iterator[_Fitted]:
    """ILS comes last."""
    yield _Fitted("random", baselines.random_projection(training.fingerprints, bits, seed))
    yield _Fitted("pca", baselines.pca_signs(training.fingerprints, bits))
    yield _Fitted("itq", baselines.itq(training.fingerprints, bits, seed))
    start = ils.rotated_solution(loss, bits, seed)
    for method, codes in (("trace", ils.trace_solution(loss, bits)), ("ils-start", start)):
        yield _Fitted(method, loss.hasher(codes), loss.value(codes) / codes.size)
    codes = ils.Search(loss, seed).run(start)
    yield _Fitted("ils", loss.hasher(codes), loss.value(codes) / codes.size, float(np.mean(codes != start)))


def kept_exactly(references: References, uploads: Uploads) -> Floats:
    """Whether each upload's reference is on the shortlist that the cosines of all the views give."""
    views = np.concatenate([features.unit_fingerprints for features in references.values()])
    starts = np.cumsum([0, *map(len, references.values())])[:-1]
    places, results = {number: place for place, number in enumerate(references)}, []
    for start in range(0, len(uploads), _BATCH):
        numbers, batch = zip(*uploads[start : start + _BATCH], strict=True)
        cosines = np.concatenate([upload.unit_fingerprints for upload in batch]) @ views.T
        by_region = np.maximum.reduceat(cosines, starts, axis=1)
        by_upload = np.maximum.reduceat(by_region, np.cumsum([0, *map(len, batch)])[:-1])
        for number, best in zip(numbers, by_upload, strict=True):
            results.append(np.count_nonzero(best > best[places[number]]) < MOST_CANDIDATES)
    return np.array(results)


def kept(references: References, uploads: Uploads, hasher: Hasher) -> Floats:
    """Whether each upload's reference is on the shortlist of an index that uses this hash."""

    def hashed(features: Features) -> Features:
        return replace(features, codes=hasher.encode(features.unit_fingerprints))

    index = Index(FLAT, hasher.bits)
    for number, features in references.items():
        index.add(str(number), hashed(features))
    return np.array([str(number) in dict(index.search(hashed(upload))) for number, upload in uploads])


def paired_interval(differences: Floats, sources: Floats) -> tuple[float, float, float]:
    """The mean and its 95% interval. Copies of one photo are not independent, so they count as a cluster."""
    mean = float(differences.mean())
    clusters = np.bincount(sources, differences - mean)
    margin = 1.96 * math.sqrt(clusters @ clusters) / len(differences)
    return mean, mean - margin, mean + margin


def paired_ratio(ours: Floats, theirs: Floats, sources: Floats) -> tuple[float, float, float] | None:
    """The ratio of two counts over the same queries, and its 95% interval by the delta method."""
    if not theirs.any():
        return None
    ratio = float(ours.sum() / theirs.sum())
    margin = paired_interval((ours - ratio * theirs) / theirs.mean(), sources)[2]
    return ratio, ratio - margin, ratio + margin


def compare_samples(
    training: Samples,
    references: References,
    uploads: Uploads,
    lengths: Sequence[int] = LENGTHS,
    seed: int = 0,
) -> Comparison:
    references = {number: features for number, features in references.items() if features}
    uploads = [(number, upload) for number, upload in uploads if number in references]
    if not uploads or len(np.unique(training.fingerprints, axis=0)) <= max(lengths):
        raise CopyhoundError(f"too few of the photos are usable to compare hashes of {max(lengths)} bits")
    exact, sources = kept_exactly(references, uploads), np.array([number for number, _ in uploads])
    rows, loss = [Row("exact", None, float(exact.mean()), 0)], SemanticLoss(*training)
    for bits in lengths:
        fitted = list(_fit_all(training, loss, bits, seed))
        with ThreadPoolExecutor(cores()) as pool:
            results = list(pool.map(lambda each: kept(references, uploads, each.hasher), fitted))
        for each, result in zip(fitted, results, strict=True):
            lost = exact & ~result
            row = Row(each.method, bits, float(result.mean()), int(lost.sum()), each.loss, each.flipped)
            if each is not fitted[-1]:
                gap = paired_interval(results[-1].astype(float) - result, sources)
                row = replace(row, gap=gap, share=paired_ratio(exact & ~results[-1], lost, sources))
            rows.append(row)
    return Comparison(rows, len(training.sources), sum(map(len, references.values())), len(uploads))


def compare_hashes(
    folders: Sequence[Path], *, queries: int = 10_000, lengths: Sequence[int] = LENGTHS, seed: int = 0
) -> Comparison:
    """Up to half of the photos become the catalogue, and the hashes train on the others."""
    paths = shuffled_photos(folders, seed)
    if len(paths) <= 2 * max(lengths):
        raise CopyhoundError(f"comparing hashes of {max(lengths)} bits needs over {2 * max(lengths)} photos")
    split = min(len(paths) // 2, MOST_REFERENCES)
    uploads = samples.edited_uploads(paths[: min(split, queries)], math.ceil(queries / split), seed)
    training = samples.training_samples(paths[split:][:MOST_PHOTOS], seed)
    return compare_samples(training, samples.references(paths[:split]), uploads, lengths, seed)
