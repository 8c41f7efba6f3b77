"""A scan's results as a table, as CSV or as JSON lines, written as they come."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from copyhound.findings import Region
from copyhound.scanning import Result
from copyhound.text import for_spreadsheet, for_terminal, path_text
from copyhound.verdicts import Match


class Row(NamedTuple):
    upload: str
    reference: str = ""
    score: str = ""
    verdict: str = ""
    reason: str = ""
    holder: str = ""
    title: str = ""
    edits: str = ""
    upload_coverage: str = ""
    reference_coverage: str = ""
    sampled: str = ""
    detail: str = ""


def listed(result: Result, min_score: float | None) -> Sequence[Match]:
    """The matches to show. A least score also brings in the candidates that came out `clear`."""
    if min_score is None:
        return result.matches
    return [match for match in result.matches + result.dismissed if match.score >= min_score]


def _coverage(region: Region | None) -> str:
    return f"{region.coverage:.3f}" if region else ""


def _rows(result: Result, matches: Sequence[Match]) -> list[Row]:
    upload, sampled = path_text(result.upload), "yes" if result.sampled else ""
    rows = [
        Row(
            upload,
            match.reference_id,
            f"{match.score:.6f}",
            match.verdict,
            match.reason or "",
            match.rights.holder or "",
            match.rights.title or "",
            " ".join(match.edits),
            _coverage(match.upload_region),
            _coverage(match.reference_region),
            sampled,
        )
        for match in matches
    ]
    # The upload's own verdict is shown even if the match that decided it was filtered out.
    if all(row.verdict != result.verdict for row in rows):
        reason, detail = result.reason or "", result.detail or ""
        rows.insert(0, Row(upload, verdict=result.verdict, reason=reason, sampled=sampled, detail=detail))
    return rows


def csv_lines(rows: Iterable[Iterable[str]]) -> str:
    """Each row is one line, which is safe both in a spreadsheet and on a terminal."""
    text = io.StringIO()
    safe = ([for_spreadsheet(for_terminal(cell)) for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(safe)
    return text.getvalue()


def _table(result: Result, matches: Sequence[Match]) -> str:
    lines = []
    for row in _rows(result, matches):
        notes = [row.reason, row.detail, row.edits.replace(" ", ", "), row.sampled and "frames sampled"]
        names = f"{row.upload}  <-  {row.reference}" if row.reference else row.upload
        remark = f"  ({'; '.join(filter(None, notes))})" if any(notes) else ""
        lines.append(for_terminal(f"{row.verdict:10}  {row.score[:5]:5}  {names}{remark}") + "\n")
    return "".join(lines)


def _json_line(result: Result, matches: Sequence[Match]) -> str:
    rest = result.model_dump(mode="json", exclude={"upload", "matches"})
    shown = [match.model_dump(mode="json") for match in matches]
    return json.dumps({"upload": path_text(result.upload), **rest, "matches": shown}) + "\n"


class Format(NamedTuple):
    header: str
    lines: Callable[[Result, Sequence[Match]], str]


FORMATS = {
    "table": Format("verdict     score  upload  <-  reference\n", _table),
    "csv": Format(csv_lines([Row._fields]), lambda result, matches: csv_lines(_rows(result, matches))),
    "jsonl": Format("", _json_line),
}
