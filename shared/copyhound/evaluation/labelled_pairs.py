"""Precision and recall on pairs that a user has labelled, with a threshold for each method."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from copyhound import pipeline
from copyhound.arrays import Floats, Integers
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.evaluation.contenders import PIPELINE
from copyhound.evaluation.report import Report, percent
from copyhound.evaluation.thresholds import Curve
from copyhound.files import read_file
from copyhound.findings import VIOLATION_SCORE
from copyhound.methods import Method, method_named
from copyhound.methods.specimen import Specimen
from copyhound.parallel import in_parallel
from copyhound.pictures import Picture, decode
from copyhound.spreadsheet import TRUTH, read_table

COLUMNS = ("reference", "upload", "copy")


class Pair(NamedTuple):
    line: int
    reference: Path
    upload: Path
    is_copy: bool


def read_pairs(path: Path, encoding: str | None = None) -> list[Pair]:
    """One bad row refuses the whole file, before anything is measured."""
    table = read_table(path, "upload", encoding=encoding)
    headings = [heading.lower() for heading in table.headings]
    for column in COLUMNS:
        if headings.count(column) != 1:
            raise CopyhoundError(f"{path}: the header needs exactly one column named `{column}`")
    pairs = []
    for line, cells in table.rows:
        *names, label = (cells[headings.index(column)] for column in COLUMNS)
        if not all(names) or "\0" in "".join(names):
            raise CopyhoundError(f"{path}: line {line}: a path is empty or invalid")
        if label.lower() not in TRUTH:
            raise CopyhoundError(f"{path}: line {line}: `copy` must be yes or no, not {label!r}")
        reference, upload = (path.parent / name.replace("\\", "/") for name in names)
        pairs.append(Pair(line, reference, upload, TRUTH[label.lower()]))
    return pairs


def _score(reference: Picture, upload: Picture) -> float:
    try:
        work = pipeline.extract_reference(reference)
    except FeaturelessError:
        return 0.0
    return pipeline.examine(pipeline.upload_subject(upload), work.subject(), "reference").score


def _measure(names: Sequence[str], pair: Pair) -> list[float | None] | str:
    """The pipeline's score and each method's value, or why the pair cannot be read."""
    try:
        reference, upload = (decode(read_file(path)) for path in (pair.reference, pair.upload))
    except UnreadableError as error:
        return str(error)
    held, shown = Specimen(reference.pixels), Specimen(upload.pixels)
    values = [
        method.compare(method.describe(held, "reference"), method.describe(shown, "upload"))
        for method in map(method_named, names)
    ]
    return [_score(reference, upload), *values]


def _require_both_kinds(pairs: Sequence[Pair]) -> None:
    if len({pair.is_copy for pair in pairs}) < 2:
        raise CopyhoundError("precision and recall need readable pairs of both kinds: copies, and not")


def _at_threshold(accepted: Integers, is_copy: Integers) -> list[str | None]:
    return [percent(is_copy[accepted].mean()) if accepted.any() else None, percent(accepted[is_copy].mean())]


def _write_values(path: Path, pairs: Sequence[Pair], names: Sequence[str], values: Floats) -> None:
    table = np.column_stack([[(pair.line, pair.is_copy) for pair in pairs], values])
    np.savetxt(path, table, "%.9g", ",", header=",".join(["line", "copy", *names]), comments="")


def run(pairs: Sequence[Pair], methods: Sequence[Method], folder: Path, jobs: int = 1) -> Report:
    _require_both_kinds(pairs)
    report, measured = Report(folder, "Labelled pairs"), {}
    task = partial(_measure, [method.name for method in methods])
    for pair, outcome in zip(pairs, in_parallel(task, pairs, jobs), strict=True):
        if isinstance(outcome, str):
            logging.getLogger(__name__).warning("line %d is left out: %s", pair.line, outcome)
        else:
            measured[pair] = outcome
    _require_both_kinds(list(measured))
    values, is_copy = np.array(list(measured.values()), float), np.array([pair.is_copy for pair in measured])
    unreadable = len(pairs) - len(measured)
    report.text(f"Copies: {is_copy.sum()}. Other pairs: {(~is_copy).sum()}. Unreadable: {unreadable}.")
    report.text("A suggested threshold has the best F1 on these very pairs: expect less of it on others.")
    rules = {PIPELINE: (1.0, VIOLATION_SCORE)} | {
        each.name: (each.closeness(1), each.threshold) for each in methods
    }
    _write_values(folder / "values.csv", list(measured), list(rules), values)
    figure, rows = Figure((9, 5.5), layout="constrained"), []
    axes = figure.subplots()
    for column, (name, (sign, limit)) in zip(values.T, rules.items(), strict=True):
        curve = Curve.of(sign * column, is_copy)
        suggestion: list[str | None] = [None] * 3
        if (best := curve.best) is not None:
            shares = (curve.precision[best], curve.recall[best])
            suggestion = [f"{sign * curve.thresholds[best]:.6g}", *map(percent, shares)]
            axes.plot(curve.recall, curve.precision, ".-", label=name)
        now = _at_threshold(sign * column >= sign * limit, is_copy)
        rows.append([name, "at least" if sign > 0 else "at most", limit, *now, *suggestion])
    header = ["method", "a copy is", "threshold", "precision", "recall", "suggested", "precision", "recall"]
    report.table("Precision and recall, in percent", header, rows)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    figure.legend(loc="outside right upper")
    report.plot("precision-recall", figure)
    return report
