"""The report of the hash comparison, which `hash_comparison` measures."""

from pathlib import Path

from matplotlib.figure import Figure

from copyhound.evaluation.hash_comparison import Comparison, Row
from copyhound.evaluation.report import Report, percent

HEADER = (
    "bits", "hash", "recall, %", "lost", "ILS less this (95% interval)", "ILS's losses, % of these",
    "loss", "bits flipped, %",
)  # fmt: skip


def _cells(row: Row) -> tuple[object, ...]:
    return (
        row.bits or "",
        row.method,
        percent(row.recall),
        row.lost,
        "{:+.2f} ({:+.2f} to {:+.2f})".format(*(100 * value for value in row.gap)) if row.gap else "",
        "{:.1f} ({:.1f} to {:.1f})".format(*(100 * value for value in row.share)) if row.share else "",
        "" if row.loss is None else f"{row.loss:.3f}",
        "" if row.flipped is None else percent(row.flipped),
    )


def write_report(comparison: Comparison, folder: Path) -> Report:
    report = Report(folder, "ILS against other hashes")
    report.text(
        f"Trained on {comparison.training:,} descriptors. {comparison.queries:,} edited uploads are each"
        f" shortlisted among {comparison.views:,} reference views."
    )
    report.table("Recall and loss", HEADER, map(_cells, comparison.rows))
    figure = Figure((12, 4.5), layout="constrained")
    recall, loss = figure.subplots(1, 2)
    hashed = [row for row in comparison.rows if row.method != "exact"]
    for number, method in enumerate(dict.fromkeys(row.method for row in hashed)):
        rows = [row for row in hashed if row.method == method]
        bits = [str(row.bits) for row in rows]
        recall.plot(bits, [row.recall for row in rows], f"C{number}o-", label=method)
        loss.plot(bits, [row.loss for row in rows], f"C{number}o-")
    for row in comparison.rows:
        if row.method == "exact":
            recall.axhline(row.recall, color="grey", linestyle="--", label="exact search")
    recall.set(xlabel="bits", ylabel="true reference on the shortlist")
    loss.set(xlabel="bits", ylabel="loss for each bit, before and after the search")
    figure.legend(loc="outside right upper")
    report.plot("hashes", figure)
    return report
