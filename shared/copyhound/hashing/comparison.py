"""How often each hash keeps an edited copy's true reference on the shortlist."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from copyhound.arrays import Floats
from copyhound.errors import CopyhoundError
from copyhound.hashing import baselines, ils
from copyhound.hashing.hasher import Hasher
from copyhound.hashing.loss import SemanticLoss
from copyhound.hashing.samples import Samples, edited_copies, reference_views, training_samples
from copyhound.hashing.training import MOST_PHOTOS
from copyhound.photos import shuffled_photos

LENGTHS = (32, 64, 128, 256)
NEIGHBOURS = 100
MOST_REFERENCES = 3_400
_BATCH = 250


@dataclass(frozen=True)
class Row:
    method: str
    bits: int | None
    recall: float
    lost: int
    """Queries whose reference exact search keeps and this hash does not."""
    gap: tuple[float, float, float] | None = None
    """ILS's recall less this one's, and its 95% interval over paired queries."""
    loss: float | None = None
    """tr(H'MH) for each bit of the training codes."""
    flipped: float | None = None
    """The share of the training codes' bits that the search changed."""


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


def kept(references: Samples, queries: Samples, describe: Callable[[Floats], Floats]) -> Floats:
    """Whether each query's neighbours, by dot product, hold a view of its photo. Ties split evenly."""
    views, results = describe(references.fingerprints), []
    for start in range(0, len(queries.sources), _BATCH):
        batch = slice(start, start + _BATCH)
        for scores, source in zip(
            describe(queries.fingerprints[batch]) @ views.T, queries.sources[batch], strict=True
        ):
            best = scores[slice(*np.searchsorted(references.sources, (source, source + 1)))].max(
                initial=-np.inf
            )
            ahead = np.count_nonzero(scores > best) + (np.count_nonzero(scores == best) - 1) / 2
            results.append(ahead < NEIGHBOURS)
    return np.array(results)


def paired_interval(differences: Floats, sources: Floats) -> tuple[float, float, float]:
    """The mean and its 95% interval. Copies of one photo are not independent, so they count as a cluster."""
    mean = float(differences.mean())
    clusters = np.bincount(sources, differences - mean)
    margin = 1.96 * math.sqrt(clusters @ clusters) / len(differences)
    return mean, mean - margin, mean + margin


def compare_samples(
    training: Samples, references: Samples, queries: Samples, lengths: Sequence[int] = LENGTHS, seed: int = 0
) -> Comparison:
    if len(np.unique(training.fingerprints, axis=0)) <= max(lengths):
        raise CopyhoundError(f"too few of the photos are usable to train {max(lengths)} bits")
    exact = kept(references, queries, lambda fingerprints: fingerprints)
    rows, loss = [Row("exact", None, float(exact.mean()), 0)], SemanticLoss(*training)
    for bits in lengths:
        fitted = list(_fit_all(training, loss, bits, seed))
        results = [kept(references, queries, _signs_of(each.hasher)) for each in fitted]
        for each, result in zip(fitted, results, strict=True):
            gap = paired_interval(results[-1].astype(float) - result, queries.sources)
            recall, lost = float(result.mean()), int(np.count_nonzero(exact & ~result))
            rival_gap = None if each is fitted[-1] else gap
            rows.append(Row(each.method, bits, recall, lost, rival_gap, each.loss, each.flipped))
    return Comparison(rows, len(training.sources), len(references.sources), len(queries.sources))


def _signs_of(hasher: Hasher) -> Callable[[Floats], Floats]:
    """The dot product of two such vectors orders them as their Hamming distance does."""
    return lambda fingerprints: ils.signs(hasher.project(fingerprints))


def compare_hashes(
    folders: Sequence[Path], *, queries: int = 10_000, lengths: Sequence[int] = LENGTHS, seed: int = 0
) -> Comparison:
    """Up to half of the photos become the catalogue, and the hashes train on the others."""
    paths = shuffled_photos(folders, seed)
    if len(paths) <= 2 * max(lengths):
        raise CopyhoundError(f"comparing hashes of {max(lengths)} bits needs over {2 * max(lengths)} photos")
    split = min(len(paths) // 2, MOST_REFERENCES)
    copies = edited_copies(paths[: min(split, queries)], math.ceil(queries / split), seed)
    training = training_samples(paths[split:][:MOST_PHOTOS], seed)
    return compare_samples(training, reference_views(paths[:split]), copies, lengths, seed)
