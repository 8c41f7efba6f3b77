"""The hashes that ILS is compared with. None of them knows which descriptors are copies."""

import numpy as np

from copyhound.arrays import Floats
from copyhound.hashing.hasher import Hasher

ITQ_ROUNDS = 50


def _centred(fingerprints: Floats, directions: Floats) -> Hasher:
    directions = directions.astype(np.float32)
    return Hasher(directions, -fingerprints.mean(axis=0) @ directions)


def random_rotation(size: int, seed: int) -> Floats:
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(size, size)))[0].astype(np.float32)


def random_projection(fingerprints: Floats, bits: int, seed: int = 0) -> Hasher:
    """Orthogonal directions, which do better than independent ones."""
    return _centred(fingerprints, random_rotation(fingerprints.shape[1], seed)[:, :bits])


def pca_signs(fingerprints: Floats, bits: int) -> Hasher:
    _, axes = np.linalg.eigh(np.cov(fingerprints.T, dtype=np.float32))
    return _centred(fingerprints, axes[:, ::-1][:, :bits])


def cube_rotation(points: Floats, bits: int, seed: int) -> Floats:
    """Orthonormal directions along which the points lie near the corners of a cube."""
    rotation = random_rotation(points.shape[1], seed)[:, :bits]
    for _ in range(ITQ_ROUNDS):
        left, _, right = np.linalg.svd(points.T @ np.sign(points @ rotation), full_matrices=False)
        rotation = left @ right
    return rotation


def itq(fingerprints: Floats, bits: int, seed: int = 0) -> Hasher:
    """Iterative quantisation: the principal axes, rotated to bring the points near the cube's corners."""
    pca = pca_signs(fingerprints, bits)
    return _centred(fingerprints, pca.weights @ cube_rotation(pca.project(fingerprints), bits, seed))
