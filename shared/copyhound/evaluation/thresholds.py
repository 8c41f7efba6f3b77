"""Precision and recall at every threshold, and the best of them."""

from dataclasses import dataclass

import numpy as np

from copyhound.arrays import Floats, Integers


@dataclass(frozen=True)
class Curve:
    """One entry for each distinct closeness, from the strictest threshold to the loosest."""

    thresholds: Floats
    """Halfway to the next closeness down."""
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, closeness: Floats, is_copy: Integers) -> "Curve":
        """NaN, where a method does not apply, is never accepted."""
        applies = ~np.isnan(closeness)
        negated, ranks = np.unique(-closeness[applies], return_inverse=True)
        hits, accepted = np.bincount(ranks, is_copy[applies]).cumsum(), np.bincount(ranks).cumsum()
        thresholds = -(negated + np.append(negated[1:], negated[-1:])) / 2
        return cls(thresholds, hits / accepted, hits / is_copy.sum())

    @property
    def best(self) -> int | None:
        """The entry with the highest F1, if any pair was measured."""
        f1 = self.precision * self.recall / (self.precision + self.recall).clip(1e-12)
        return int(f1.argmax()) if len(f1) else None
