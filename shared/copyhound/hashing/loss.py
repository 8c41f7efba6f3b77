"""The semantic loss tr(H'MH), M = L + alpha C, without ever forming an n by n matrix.

Descriptors are rows here, so X is the transpose of the paper's. `codes` is H: float32 of -1 and 1.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from copyhound.arrays import Floats, Integers
from copyhound.hashing.hasher import Hasher

ALPHA = 1.0
"""The weight of the mapping error against the neighbourhood structure."""
GAMMA = 0.2


class SemanticLoss:
    """The graph joins every two of the k descriptors of one photo, with weight 1 / k.

    L then takes from each row the mean of its photo's rows.
    """

    def __init__(self, descriptors: Floats, sources: Integers, alpha: float = ALPHA, gamma: float = GAMMA):
        count, length = descriptors.shape
        self.alpha = alpha
        self.mean = descriptors.mean(axis=0)
        self.centred = descriptors - self.mean
        scatter = (self.centred.T @ self.centred).astype(np.float64)
        self._inverse = np.linalg.inv(scatter + gamma * np.eye(length)).astype(descriptors.dtype)  # B

        _, self.photos, self.photo_sizes = np.unique(sources, return_inverse=True, return_counts=True)
        shares = (1 / self.photo_sizes[self.photos]).astype(descriptors.dtype)
        self._averaging = scipy.sparse.csr_array((shares, (self.photos, np.arange(count))))
        leverage = np.einsum("ij,ij->i", self.centred @ self._inverse, self.centred)
        self.diagonal: Floats = 1 - shares + alpha * (1 - 1 / count - leverage)

    def _photo_means(self, columns: Floats) -> Floats:
        return np.asarray((self._averaging @ columns)[self.photos])

    def _weights(self, codes: Floats) -> Floats:
        return np.asarray(self._inverse @ (self.centred.T @ codes))

    def hasher(self, codes: Floats) -> Hasher:
        """The map with the least error for these codes: W = BXAH, b = 1'(H - X'W) / n."""
        weights = self._weights(codes)
        return Hasher(weights, codes.mean(axis=0) - self.mean @ weights)

    def times(self, codes: Floats) -> Floats:
        """MH."""
        product: Floats = self.centred @ (-self.alpha * self._weights(codes))
        product += (1 + self.alpha) * codes
        product -= self.alpha * codes.mean(axis=0)
        product -= self._photo_means(codes)
        return product

    def value(self, codes: Floats, product: Floats | None = None) -> float:
        product = self.times(codes) if product is None else product
        return float(np.einsum("ij,ij->i", codes, product).sum(dtype=np.float64))

    def flip_changes(self, codes: Floats, product: Floats) -> Floats:
        """What flipping each bit, and only that one, would add to the loss."""
        return np.asarray(4 * (self.diagonal[:, None] - codes * product))

    def lowest_eigenvectors(self, count: int) -> Floats:
        """M's lowest, the constant one left out.

        M maps the span of the descriptors and their photos' means into itself, and has nothing below alpha
        outside it. So the eigenproblem restricted to that span, of twice the descriptor's length, is exact.
        """
        means = self._photo_means(self.centred)
        span = np.hstack([means, self.centred - means]).astype(np.float64)
        sizes, axes = np.linalg.eigh(span.T @ span)
        real = sizes > 1e-9 * sizes[-1]
        basis = (span @ (axes[:, real] / np.sqrt(sizes[real]))).astype(self.centred.dtype)
        _, vectors = scipy.linalg.eigh(basis.T @ self.times(basis), subset_by_index=(0, count - 1))
        return np.asarray(basis @ vectors)
