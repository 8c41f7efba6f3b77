"""Sparse coding: orthogonal matching pursuit, and dictionaries learned by K-SVD or online."""

import math

import numpy as np

from copyhound.arrays import Floats


def unit_rows(vectors: Floats) -> Floats:
    rows = vectors.astype(np.float32)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))


def pursue(signals: Floats, atoms: Floats, nonzeros: int) -> Floats:
    """(signals, atoms) coefficients over unit atoms, by orthogonal matching pursuit of all at once."""
    rows = np.arange(len(signals))[:, None]
    gram, projections = atoms @ atoms.T, signals @ atoms.T
    chosen = np.empty((len(signals), 0), np.intp)
    correlations = projections
    for size in range(1, nonzeros + 1):
        strengths = np.abs(correlations)
        strengths[rows, chosen] = -1
        chosen = np.column_stack([chosen, strengths.argmax(axis=1)])
        # The ridge keeps the system solvable when two atoms are equal, as in two dictionaries of one picture.
        systems = gram[chosen[:, :, None], chosen[:, None, :]] + 1e-5 * np.eye(size, dtype=gram.dtype)
        weights = np.linalg.solve(systems, projections[rows, chosen, None])
        if size < nonzeros:
            correlations = projections - (weights.transpose(0, 2, 1) @ gram[chosen])[:, 0]
    codes = np.zeros_like(projections)
    codes[rows, chosen] = weights[..., 0]
    return codes


def learn_by_ksvd(signals: Floats, atoms: Floats, iterations: int, nonzeros: int) -> Floats:
    """K-SVD from the given atoms. One step of power iteration stands for each rank-one decomposition."""
    atoms = atoms.copy()
    for _ in range(iterations):
        codes = pursue(signals, atoms, nonzeros)
        residuals = signals - codes @ atoms
        # Coefficients this small come from the ridge, on signals that are atoms themselves.
        owners, users = np.nonzero(np.abs(codes.T) > 1e-3)
        weights = codes[users, owners]
        bounds = np.searchsorted(owners, np.arange(len(atoms) + 1)).tolist()
        for atom, start, stop in zip(atoms, bounds, bounds[1:], strict=False):
            if start < stop:
                rows, weight = users[start:stop], weights[start:stop]
                wanted = residuals.take(rows, axis=0) + weight[:, None] * atom
                direction = weight.dot(wanted)
                atom[:] = direction / (math.sqrt(direction.dot(direction)) or 1)
                residuals[rows] = wanted - wanted.dot(atom)[:, None] * atom
    return atoms


def learn_online(signals: Floats, atoms: Floats, iterations: int, nonzeros: int) -> Floats:
    """Online dictionary learning. It has an L1 penalty for a count of non-zeros: a lower one allows more."""
    from sklearn.decomposition import MiniBatchDictionaryLearning

    learner = MiniBatchDictionaryLearning(
        len(atoms),
        alpha=0.4 / nonzeros,
        max_iter=iterations,
        batch_size=128,
        dict_init=atoms.astype(np.float64),
        random_state=0,
    )
    return unit_rows(learner.fit(signals.astype(np.float64)).components_)
