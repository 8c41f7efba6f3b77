"""The semantic loss tr(H'MH), M = L + alpha C, without ever forming a dense n by n matrix.

Descriptors are rows here, so X is the transpose of the paper's. `codes` is H: float32 of -1 and 1.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from copyhound.arrays import Floats, Integers
from copyhound.hashing.hasher import Hasher

ALPHA = 1.5
"""The weight of the mapping error against the neighbourhood structure."""
GAMMA = 0.2
TELLING_LENGTH = 0.7
LENGTH_SPREAD = 0.5
"""Both are squared lengths of edges, as shares of the descriptors' variance."""


def copy_graph(descriptors: Floats, sources: Integers) -> scipy.sparse.csr_array:
    """Joins the first descriptor of each source to those of its copies. The mean degree is 1.

    Edges of middling length weigh most. Any hash keeps a near copy, and the few edits that throw a
    descriptor anywhere would hide which directions the others disturb.
    """
    _, firsts, photos = np.unique(sources, return_index=True, return_inverse=True)
    copies = np.setdiff1d(np.arange(len(sources)), firsts)
    originals = firsts[photos[copies]]
    lengths = np.square(descriptors[copies] - descriptors[originals]).sum(axis=1, dtype=np.float64)
    offsets = (lengths / descriptors.var(axis=0).sum() - TELLING_LENGTH) / LENGTH_SPREAD
    weights = np.exp(-np.square(offsets))
    weights *= len(sources) / (2 * weights.sum())
    edges = scipy.sparse.csr_array((weights, (copies, originals)), shape=(len(sources), len(sources)))
    return edges + edges.T


class SemanticLoss:
    def __init__(self, descriptors: Floats, sources: Integers, alpha: float = ALPHA, gamma: float = GAMMA):
        count, length = descriptors.shape
        self._alpha, self._ridge = alpha, gamma * np.eye(length)
        self.mean = descriptors.mean(axis=0)
        self.centred = descriptors - self.mean
        self._scatter = (self.centred.T @ self.centred).astype(np.float64)
        self._inverse = np.linalg.inv(self._scatter + self._ridge).astype(descriptors.dtype)  # B

        graph = copy_graph(self.centred, sources)
        self._laplacian = (scipy.sparse.diags_array(graph.sum(axis=1)) - graph).astype(descriptors.dtype)
        leverage = np.einsum("ij,ij->i", self.centred @ self._inverse, self.centred)
        self.diagonal: Floats = self._laplacian.diagonal() + alpha * (1 - 1 / count - leverage)

    def _regress(self, targets: Floats) -> Floats:
        """W = BXAH."""
        return np.asarray(self._inverse @ (self.centred.T @ targets))

    def hasher(self, codes: Floats) -> Hasher:
        """The map with the least error for these codes, with b = 1'(H - X'W) / n."""
        weights = self._regress(codes)
        return Hasher(weights, codes.mean(axis=0) - self.mean @ weights)

    def times(self, codes: Floats) -> Floats:
        """MH."""
        product: Floats = codes - self.centred @ self._regress(codes)
        product -= codes.mean(axis=0)
        product *= self._alpha
        product += self._laplacian @ codes
        return product

    def value(self, codes: Floats, product: Floats | None = None) -> float:
        product = self.times(codes) if product is None else product
        return float(np.einsum("ij,ij->i", codes, product).sum(dtype=np.float64))

    def flip_changes(self, codes: Floats, product: Floats) -> Floats:
        """What flipping each bit, and only that one, would add to the loss."""
        return np.asarray(4 * (self.diagonal[:, None] - codes * product))

    def steady_directions(self, count: int) -> Floats:
        """The columns w for which h = AX'w has the least h'Mh / h'h, each scaled to h'Mh + gamma w'w = 1.

        M has nothing below alpha outside the span of AX', so these h are close to its lowest eigenvectors,
        and finding them is a problem of the descriptor's length.
        """
        _, directions = scipy.linalg.eigh(
            self._scatter, self.centred.T @ self.times(self.centred) + self._ridge
        )
        return np.asarray(directions[:, ::-1][:, :count], self.centred.dtype)
