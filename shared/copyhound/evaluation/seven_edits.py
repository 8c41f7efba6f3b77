"""The protocol of the four still-image detectors: seven mild edits of each photo, against every photo."""

import json
import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from scipy.signal import remez

from copyhound.arrays import Integers, Pixels
from copyhound.errors import CopyhoundError
from copyhound.evaluation.contenders import PIPELINE, closeness, method_values, own_is_nearest, registered
from copyhound.evaluation.report import Report
from copyhound.evaluation.thresholds import Curve
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.methods import Method
from copyhound.methods import retouching as edit
from copyhound.methods.forms import Edit

# Pass band to 0.45 of the Nyquist frequency and stop band from 0.55, scaled to leave flat areas as they are.
_LOW_PASS = remez(11, [0, 0.45, 0.55, 1], [1, 0], fs=2)
_LOW_PASS /= _LOW_PASS.sum()

EDITS: dict[str, Edit] = {
    "border": lambda pixels: edit.border(pixels, 20),
    "Gaussian noise": lambda pixels: edit.gaussian_noise(pixels, 0.01),
    "salt and pepper": lambda pixels: edit.salt_and_pepper(pixels, 0.05),
    "low-pass": lambda pixels: cv2.sepFilter2D(pixels, -1, _LOW_PASS, _LOW_PASS),
    "brightness": lambda pixels: edit.curve(pixels, lambda level: level * 1.15),
    "rotation": lambda pixels: edit.rotate(pixels, 1, grow=False),
    "JPEG": lambda pixels: edit.compress(pixels, 25),
}
log = logging.getLogger(__name__)


def edited(photo: Pixels) -> list[Pixels]:
    return [apply(photo) for apply in EDITS.values()]


def _uploads(photos: Sequence[Pixels]) -> list[Pixels]:
    """Nothing copies the last photo."""
    return [upload for photo in photos[:-1] for upload in edited(photo)]


def _truth(photos: int) -> Integers:
    return np.eye(photos, dtype=bool)[:-1].repeat(len(EDITS), axis=0)


@dataclass(frozen=True)
class Tally:
    accepted: Integers
    """bool (uploads, references)."""

    @property
    def confusion(self) -> Integers:
        """For each copied photo, how many of its edits matched each reference."""
        return np.asarray(self.accepted.reshape(-1, len(EDITS), self.accepted.shape[1]).sum(axis=1))

    @property
    def found(self) -> Integers:
        """bool (copied photos, edits)."""
        return np.asarray(self.accepted[_truth(self.accepted.shape[1])].reshape(-1, len(EDITS)))

    @property
    def hits_and_false(self) -> tuple[int, int]:
        return int(self.found.sum()), int(self.accepted.sum() - self.found.sum())


def _draw(title: str, tally: Tally) -> Figure:
    figure = Figure((12, 4.6), layout="constrained")
    figure.suptitle(title)
    matrix, bars = figure.subplots(1, 2)
    hits = tally.found.sum(axis=1)
    counts = np.column_stack([tally.confusion, len(EDITS) - hits])
    matrix.imshow(np.where(np.eye(*counts.shape), counts, -counts), "RdBu", vmin=-12, vmax=12, aspect="auto")
    for row, column in np.argwhere(counts):
        matrix.text(column, row, counts[row, column], ha="center", va="center")
    numbers = np.arange(len(hits)) + 1
    matrix.set_xticks(range(counts.shape[1]), [*map(str, numbers), "decoy", "miss"], fontsize=8)
    matrix.set_yticks(numbers - 1, map(str, numbers))
    matrix.set(xlabel="matched reference", ylabel="copied photo")
    heights = {"hit": hits, "false": tally.confusion.sum(axis=1) - hits, "miss": counts[:, -1]}
    for place, (label, colour) in enumerate((("hit", "tab:blue"), ("false", "tab:red"), ("miss", "grey"))):
        bars.bar(numbers + (place - 1) * 0.27, heights[label], 0.27, label=label, color=colour)
    bars.set(xlabel="copied photo", ylabel="count", xticks=numbers)
    figure.legend(loc="outside right upper")
    return figure


def run(
    photos: Sequence[Pixels], methods: Iterable[Method], folder: Path, *, full_size: bool = False
) -> Report:
    report, uploads = Report(folder, "The 7-edit protocol"), _uploads(photos)
    report.text(f"{len(uploads)} uploads, each compared with {len(photos)} references.")
    rows, tallies = [], {}
    for method in methods:
        log.info("running %s", method.name)
        started = time.process_time()
        values = closeness(method, method_values(method, photos, uploads, full_size=full_size))
        seconds = time.process_time() - started
        row: list[object] = [method.name]
        for kind, limit in (("the paper's", method.paper_threshold), ("calibrated", method.threshold)):
            if limit is None:
                row += [None] * 3
            else:
                tally = tallies[method.name, kind] = Tally(values >= method.closeness(limit))
                row += [limit, *tally.hits_and_false]
        nearest = own_is_nearest(values.reshape(-1, len(EDITS), len(photos))).sum()
        rows.append([*row, nearest, seconds])
    header = ["method", "paper's threshold", "hits", "false", "calibrated threshold", "hits", "false"]
    report.table("Each method alone", [*header, "own photo nearest", "CPU seconds"], rows)

    with registered(photos) as pipeline:
        scores = pipeline.scores(photos[:-1], edited).reshape(-1, len(photos))
    rows = []
    for verdict, limit in (("violation", VIOLATION_SCORE), ("review", REVIEW_SCORE)):
        tally = tallies[PIPELINE, verdict] = Tally(scores >= limit)
        rows.append([f"`{verdict}` or above", limit, *tally.hits_and_false])
    report.table("The default pipeline", ["verdict", "threshold", "hits", "false"], rows)
    by_edit = [[*key, *tally.found.sum(axis=0)] for key, tally in tallies.items()]
    report.table(f"Hits by edit, of {len(photos) - 1}", ["method", "threshold", *EDITS], by_edit)
    for (name, kind), tally in tallies.items():
        file = f"{name} {kind}".replace("the paper's", "paper").replace(" ", "-")
        report.plot(file, _draw(f"{name}, {kind} threshold", tally))
    return report


def calibrate(photos: Sequence[Pixels], methods: Iterable[Method], path: Path) -> dict[str, float]:
    """Write the threshold at which each method has its best F1 in this protocol."""
    if len(photos) < 2:
        raise CopyhoundError("calibration needs at least 2 different photos")
    uploads, thresholds = _uploads(photos), {}
    for method in methods:
        log.info("calibrating %s", method.name)
        curve = Curve.of(closeness(method, method_values(method, photos, uploads)), _truth(len(photos)))
        if curve.best is None:
            raise CopyhoundError(f"{method.name} applies to none of these photos")
        thresholds[method.name] = float(f"{method.closeness(curve.thresholds[curve.best]):.3g}")
    path.write_text(
        json.dumps({"format": 1, "photos": len(photos), "thresholds": thresholds}, indent=2) + "\n"
    )
    return thresholds
