"""Boosted trees as plain arrays, so that scoring needs neither scikit-learn nor pickle."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from copyhound.arrays import Floats, Integers


@dataclass(frozen=True)
class Forest:
    """All nodes of all trees in one table. A leaf's children are the leaf itself."""

    clues: Integers
    """The names of the inputs."""
    roots: Integers
    inputs: Integers
    limits: Floats
    children: Integers
    """(nodes, 2): where to go for a value up to the limit, and above it."""
    values: Floats
    baseline: Floats
    depth: Integers

    def log_odds(self, clues: Mapping[str, float]) -> float:
        row = np.array([clues[name] for name in self.clues.tolist()])
        nodes = self.roots
        for _ in range(self.depth):
            nodes = self.children[nodes, (row[self.inputs[nodes]] > self.limits[nodes]).view(np.uint8)]
        return float(self.baseline + self.values[nodes].sum())
