"""One detector's scores on a labelled set, ranked together as one threshold would rank them."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import beta

from copyhound.arrays import Floats, Integers
from copyhound.benchmarking.detectors import Detector
from copyhound.benchmarking.labelled_set import LabelledSet
from copyhound.evaluation.thresholds import Curve


def upper_bound(errors: int, trials: int) -> float:
    """The highest rate that this count does not rule out, at 95% (Clopper and Pearson, one-sided)."""
    return float(beta.ppf(0.95, errors + 1, trials - errors)) if errors < trials else 1.0


@dataclass(frozen=True)
class Results:
    truth: LabelledSet
    scores: dict[tuple[str, str], float]
    milliseconds: dict[str, float]
    """Mean CPU time for an upload of each group."""

    @classmethod
    def measure(cls, detect: Detector, truth: LabelledSet) -> "Results":
        scores, times = {}, defaultdict(list)
        detect(truth.upload(next(iter(truth.groups))))  # Loading the models is not part of an upload's cost.
        for upload, group in truth.groups.items():
            start = time.process_time()
            scores.update({(upload, name): score for name, score in detect(truth.upload(upload)).items()})
            times[group].append(1000 * (time.process_time() - start))
        judged = {pair: score for pair, score in scores.items() if pair not in truth.unjudged}
        return cls(truth, judged, {group: float(np.mean(spent)) for group, spent in times.items()})

    @cached_property
    def table(self) -> tuple[Floats, Integers]:
        """Scores and truths. A copy that was never scored has NaN."""
        pairs = list(self.scores.keys() | self.truth.copies)
        scores = np.array([self.scores.get(pair, np.nan) for pair in pairs])
        return scores, np.array([pair in self.truth.copies for pair in pairs])

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(*self.table)

    @property
    def micro_average_precision(self) -> float:
        return float(np.diff(self.curve.recall, prepend=0) @ self.curve.precision)

    def recall_at(self, precision: float) -> float:
        return float(self.curve.recall[self.curve.precision >= precision].max(initial=0))

    def outcomes(self, threshold: float) -> dict[str, tuple[int, int]]:
        """For each group: the uploads in which a copy was found, and those that were wrongly accused."""
        accepted = {pair for pair, score in self.scores.items() if score >= threshold}
        right, wrong = (
            [self.truth.groups[upload] for upload in {upload for upload, _ in pairs}]
            for pairs in (accepted & self.truth.copies, accepted - self.truth.copies)
        )
        return {group: (right.count(group), wrong.count(group)) for group in self.milliseconds}
