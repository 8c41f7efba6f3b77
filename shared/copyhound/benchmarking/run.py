"""Measures every detector on one set, and writes the tables and plots."""

import logging
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from copyhound.benchmarking import detectors
from copyhound.benchmarking.labelled_set import LabelledSet
from copyhound.benchmarking.results import Results
from copyhound.evaluation.report import Report, percent
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE

SCORE_BINS = (0, 0.05, 0.3, 0.6, 0.8, 0.95, 0.99, 1.001)
log = logging.getLogger(__name__)


def _curves(results: Mapping[str, Results]) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for name, result in results.items():
        axes.plot(
            [0, *result.curve.recall], [*result.curve.precision[:1], *result.curve.precision], label=name
        )
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0.5, 1.01))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    return figure


def _calibration(result: Results) -> Figure:
    scores, is_copy = result.table
    bins = np.digitize(scores, SCORE_BINS)
    filled = [bins == number for number in range(1, len(SCORE_BINS)) if (bins == number).any()]
    figure = Figure(figsize=(4.6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    points = [(scores[members].mean(), is_copy[members].mean()) for members in filled]
    axes.plot(*zip(*points, strict=True), marker="o")
    for point, members in zip(points, filled, strict=True):
        axes.annotate(f"{members.sum():,}", point, xytext=(2, -13), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="mean score (beside each point: its pairs)", ylabel="share that are copies", xlim=(-0.03, 1.1)
    )
    return figure


def _write(results: Mapping[str, Results], report: Report) -> None:
    ours = results["copyhound"]
    sizes = Counter(ours.truth.groups.values())
    report.text(f"{len(ours.truth.references):,} references and {sizes.total():,} uploads.")
    report.table(
        "Detectors",
        ["detector", "µAP", "recall at 99% precision", "at 90%", "ms for an unrelated upload"],
        [
            [
                name,
                *map(
                    percent, (result.micro_average_precision, result.recall_at(0.99), result.recall_at(0.9))
                ),
                result.milliseconds.get("unrelated"),
            ]
            for name, result in results.items()
        ],
    )
    violations, flagged = ours.outcomes(VIOLATION_SCORE), ours.outcomes(REVIEW_SCORE)
    report.table(
        "Copyhound's verdicts",
        [
            "group",
            "uploads",
            "right `violation`",
            "false `violation`",
            "right, with `review`",
            "false, with `review`",
            "ms",
        ],
        [
            [group, size, *violations[group], *flagged[group], ours.milliseconds[group]]
            for group, size in sorted(sizes.items())
        ],
    )
    report.plot("precision-recall", _curves(results))
    report.plot("calibration", _calibration(ours))


def run_benchmark(truth: LabelledSet, onnx_models: Sequence[Path], output: Path) -> Path:
    """Returns the path of the report."""
    peers: dict[str, detectors.Describer] = {"pHash": detectors.phash, "PDQ": detectors.pdq}
    peers |= {model.stem: detectors.onnx_descriptor(model) for model in onnx_models}
    with tempfile.TemporaryDirectory() as scratch:
        log.info("measuring copyhound")
        results = {"copyhound": Results.measure(detectors.copyhound(truth.references, Path(scratch)), truth)}
    for name, describe in peers.items():
        log.info("measuring %s", name)
        results[name] = Results.measure(detectors.peer(describe, truth.references), truth)
    report = Report(output, "Benchmark")
    _write(results, report)
    return report.path
