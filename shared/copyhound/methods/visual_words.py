"""`visual-words`: SIFT descriptors as words of a vocabulary tree, compared by weighted histogram."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from copyhound.arrays import Floats, Integers, Pixels
from copyhound.errors import CopyhoundError
from copyhound.methods.clusters import kmeans
from copyhound.methods.histogram import overlap_distance, shares
from copyhound.methods.method import FITTED, Descriptor, Method, Role
from copyhound.methods.specimen import Specimen

VOCABULARY = FITTED / "vocabulary.npz"
FORMAT = 1
BRANCHES, DEPTH = 8, 4
WORDS = BRANCHES**DEPTH
INNER_NODES = (WORDS - 1) // (BRANCHES - 1)


@dataclass(frozen=True)
class Vocabulary:
    centres: Integers
    """uint8 (inner nodes, branches, 128). Child b of node n is node n * branches + b + 1."""
    weights: Floats
    """Each word's inverse document frequency."""

    def words(self, sift: Integers) -> Integers:
        nodes = np.zeros(len(sift), np.intp)
        for _ in range(DEPTH):
            offsets = np.subtract(self.centres[nodes], sift[:, None], dtype=np.float32)
            nodes = nodes * BRANCHES + np.einsum("nbd,nbd->nb", offsets, offsets).argmin(axis=1) + 1
        return np.asarray(nodes - INNER_NODES, np.uint16)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, centres=self.centres, weights=self.weights)


def fit_vocabulary(photos: Iterable[Pixels]) -> Vocabulary:
    """Hierarchical k-means over the photos' SIFT descriptors."""
    documents = [Specimen(photo).sift[1] for photo in photos]
    if (found := sum(map(len, documents))) < WORDS:
        raise CopyhoundError(f"{WORDS} words need at least as many keypoints; these photos have {found}")
    random = np.random.default_rng(0)
    centres = np.zeros((INNER_NODES, BRANCHES, 128), np.uint8)
    members = {0: np.vstack(documents).astype(np.float32)}
    for node in range(INNER_NODES):
        points = members.pop(node, np.empty((0, 128)))
        if len(points) < BRANCHES:
            centres[node, : len(points)] = points
            continue
        means, labels = kmeans(points, random.choice(points, BRANCHES, replace=False), 20)
        centres[node] = np.rint(means)
        members |= {node * BRANCHES + branch + 1: points[labels == branch] for branch in range(BRANCHES)}
    unweighted = Vocabulary(centres, np.ones(WORDS))
    seen = np.concatenate([np.unique(unweighted.words(sift)) for sift in documents])
    rarity = np.log((len(documents) + 2) / (np.bincount(seen, minlength=WORDS) + 1))
    return Vocabulary(centres, rarity.astype(np.float32))


@cache
def shipped_vocabulary() -> Vocabulary:
    with np.load(VOCABULARY) as stored:
        return Vocabulary(stored["centres"], stored["weights"])


def _extract(specimen: Specimen, role: Role) -> Descriptor:
    _, sift = specimen.sift
    return {"words": np.sort(shipped_vocabulary().words(sift))} if len(sift) else {}


def word_histogram(descriptor: Descriptor) -> Floats:
    return shares(np.bincount(descriptor["words"], minlength=WORDS) * shipped_vocabulary().weights)


def _measure(reference: Descriptor, upload: Descriptor) -> float:
    return max(1 - overlap_distance(word_histogram(reference), word_histogram(upload)), 0.0)


VISUAL_WORDS = Method(
    "visual-words",
    "the overlap of weighted histograms of SIFT words",
    _extract,
    _measure,
    higher_is_closer=True,
    state=VOCABULARY,
)
