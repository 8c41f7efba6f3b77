"""A comparison as text."""

import json
from dataclasses import asdict

from copyhound.comparing import Comparison, Limit
from copyhound.findings import Region


def as_json(comparison: Comparison) -> str:
    fields = {name: value for name, value in asdict(comparison).items() if not name.endswith("_pixels")}
    limits = {name: limit._asdict() for name, limit in comparison.limits.items()}
    return json.dumps(fields | {"limits": limits}, indent=2)


def _place(region: Region) -> str:
    corners = " ".join(f"({x:.2f}, {y:.2f})" for x, y in region.corners)
    return f"{region.coverage:.0%} of it, at {corners}" + (
        f", in frame {region.frame}" if region.frame else ""
    )


def _method_line(name: str, value: float | None, limit: Limit | None) -> str:
    if limit is None:
        return f"{name:24}{'-':>8}  {'':22}not trained"
    sign = ">=" if limit.higher_is_closer else "<="
    paper = "-" if limit.paper_threshold is None else f"{limit.paper_threshold:g}"
    alone = "does not apply" if value is None else "copy" if limit.accepts else "no copy"
    shown = "-" if value is None else f"{value:.4f}"
    return f"{name:24}{shown:>8}  {sign} {limit.threshold:<10.4g}{paper:9}{alone}"


def as_table(comparison: Comparison) -> str:
    found, copied = comparison.upload_region, comparison.reference_region
    facts = {
        "verdict": comparison.verdict + (f" ({comparison.reason})" if comparison.reason else ""),
        "score": f"{comparison.score:.6f}",
        "edits": ", ".join(comparison.edits),
        "reference": copied and _place(copied),
        "upload": found and _place(found),
        "frames": comparison.sampled and "only a sample was checked",
        "metrics": "of the shared region" if found else "of the whole pictures, which do not align",
    }
    return "\n".join(
        [
            *(f"{name:11}{fact}" for name, fact in facts.items() if fact),
            "",
            f"{'method':24}{'value':>8}  {'threshold':13}{'paper':9}alone says",
            *(
                _method_line(name, value, comparison.limits.get(name))
                for name, value in comparison.metrics.items()
            ),
        ]
    )
