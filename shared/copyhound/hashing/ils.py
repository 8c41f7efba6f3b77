"""Iterated local search over binary codes: descend by flips, perturb, descend again, keep the better."""

from typing import NamedTuple

import numpy as np

from copyhound.arrays import Floats
from copyhound.hashing.baselines import cube_rotation
from copyhound.hashing.loss import SemanticLoss

SPREAD = 0.3
"""The weight of the penalty on unbalanced and correlated bits, which minimise the bare loss."""
FIRST_STEPS = 12
LATER_STEPS = 6
ROUNDS = 3
PERTURBED_SHARE = 0.02
_ROTATION_ROWS = 40_000


def signs(values: Floats) -> Floats:
    return (values > 0).astype(np.float32) * 2 - 1


def trace_solution(loss: SemanticLoss, bits: int) -> Floats:
    """A bit for each of M's lowest eigenvectors."""
    vectors = loss.centred @ loss.steady_directions(bits)
    return signs(vectors - np.median(vectors, axis=0))


def rotated_solution(loss: SemanticLoss, bits: int, seed: int = 0) -> Floats:
    """The same eigenvectors, mixed so that the steadiest have a share in several bits."""
    vectors = loss.centred @ loss.steady_directions(bits)
    return signs(vectors @ cube_rotation(vectors[:: 1 + len(vectors) // _ROTATION_ROWS], bits, seed))


class State(NamedTuple):
    """Codes, with what the next step needs."""

    codes: Floats
    product: Floats
    """MH."""
    overlaps: Floats
    """H'H, with zeros on its diagonal."""
    sums: Floats
    total: float
    """The loss and the penalty."""


class Search:
    def __init__(self, loss: SemanticLoss, seed: int = 0, spread: float = SPREAD) -> None:
        self.loss = loss
        self._weight = spread / len(loss.centred)
        self._random = np.random.default_rng(seed)

    def assess(self, codes: Floats) -> State:
        product, overlaps, sums = self.loss.times(codes), codes.T @ codes, codes.sum(axis=0)
        np.fill_diagonal(overlaps, 0)
        penalty = np.square(overlaps, dtype=np.float64).sum() + 2 * np.square(sums, dtype=np.float64).sum()
        return State(codes, product, overlaps, sums, self.loss.value(codes, product) + self._weight * penalty)

    def flip_changes(self, state: State) -> Floats:
        """What flipping each bit, and only that one, would add to the total."""
        pull = state.codes @ state.overlaps + state.sums
        changes = self.loss.flip_changes(state.codes, state.product + 2 * self._weight * pull)
        return changes + 8 * self._weight * len(state.sums)

    def descend(self, state: State, steps: int) -> State:
        """Makes many improving flips at once, and fewer whenever together they overshoot."""
        share = 0.5
        for _ in range(steps):
            improving = self.flip_changes(state) < 0
            if not improving.any():
                break
            improving &= self._random.random(improving.shape, np.float32) < share
            trial = self.assess(_flipped(state.codes, improving))
            if trial.total <= state.total:
                state, share = trial, min(1.25 * share, 1)
            else:
                share /= 2
        return state

    def run(self, start: Floats) -> Floats:
        best = self.descend(self.assess(start), FIRST_STEPS)
        for _ in range(ROUNDS):
            kicked = self._random.random(start.shape, np.float32) < PERTURBED_SHARE
            rival = self.descend(self.assess(_flipped(best.codes, kicked)), LATER_STEPS)
            best = min(best, rival, key=lambda state: state.total)
        return best.codes


def _flipped(codes: Floats, chosen: Floats) -> Floats:
    return codes * (1 - 2 * chosen.astype(np.int8))
