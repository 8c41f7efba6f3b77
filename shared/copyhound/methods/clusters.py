"""Clustering and transport for small sets of points, without randomness."""

import cv2
import numpy as np

from copyhound.arrays import Floats, Integers


def squared_distances(first: Floats, second: Floats) -> Floats:
    """From each row of the first to each row of the second."""
    distances = (first * -2) @ second.T
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(distances, 0, out=distances))


def nearest(points: Floats, centres: Floats) -> Integers:
    return np.asarray((points @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2).argmax(axis=1))


def kmeans(points: Floats, centres: Floats, most_rounds: int) -> tuple[Floats, Integers]:
    """Lloyd's algorithm from the given centres. One left empty moves to the worst-served point."""
    labels = nearest(points, centres)
    for _ in range(most_rounds):
        members = (labels == np.arange(len(centres))[:, None]).astype(points.dtype)
        sizes = members.sum(axis=1, keepdims=True)
        centres = members @ points / np.maximum(sizes, 1)
        if not sizes.all():
            empty = np.flatnonzero(sizes == 0)
            errors = np.square(points - centres[labels]).sum(axis=1)
            centres[empty] = points[np.argsort(-errors, kind="stable")[: len(empty)]]
        previous, labels = labels, nearest(points, centres)
        if (labels == previous).all():
            break
    return centres, labels


def split(points: Floats, weights: Floats, centres: Floats, index: int) -> Floats:
    """Replace a centre by two, on either side of it along the main axis of its weighted points."""
    offsets = points - centres[index]
    variances, axes = np.linalg.eigh(offsets.T * (weights / weights.sum()) @ offsets)
    step = axes[:, -1] * np.sqrt(max(variances[-1], 0)) * 0.8
    halves = [centres[index] - step, centres[index] + step]
    return np.vstack([np.delete(centres, index, axis=0), *halves]).astype(centres.dtype)


def transport_cost(first: Floats, first_mass: Floats, second: Floats, second_mass: Floats) -> float:
    """The least mean squared distance that moves one distribution onto another: Mallows distance, squared."""
    costs = np.square(first[:, None] - second).sum(axis=2, dtype=np.float32)
    if not costs.any():
        return 0.0
    masses = [np.asarray(mass, np.float32)[:, None] for mass in (first_mass, second_mass)]
    return float(cv2.EMD(masses[0], masses[1], cv2.DIST_USER, costs)[0])
