"""The report of the hash comparison, which `copyhound.hashing.comparison` measures."""

from pathlib import Path

from matplotlib.figure import Figure

from copyhound.evaluation.report import Report
from copyhound.hashing.comparison import Comparison


def write_report(comparison: Comparison, folder: Path) -> Report:
    report = Report(folder, "ILS against other hashes")
    report.text(comparison.markdown().strip())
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
