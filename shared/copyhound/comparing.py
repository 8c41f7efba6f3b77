"""One upload against one reference, with every metric, whether or not they match."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from copyhound import pipeline
from copyhound.arrays import Pixels
from copyhound.catalogue import Catalogue, Reference
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.files import read_file
from copyhound.findings import EditSeen, Region
from copyhound.methods import METHODS, method_named
from copyhound.pictures import Picture, decode
from copyhound.scanning import PathName
from copyhound.verdicts import DEFAULT_THRESHOLDS, Thresholds, VerdictName, judge


class Limit(NamedTuple):
    """Where one method alone would draw the line, and on which side of it the pair falls."""

    threshold: float
    paper_threshold: float | None
    higher_is_closer: bool
    accepts: bool


@dataclass(frozen=True)
class Comparison:
    verdict: VerdictName
    reason: str | None
    score: float
    edits: tuple[EditSeen, ...]
    upload_region: Region | None
    reference_region: Region | None
    sampled: bool
    metrics: dict[str, float | None]
    """Of the shared region, or of the whole pictures if they do not align. None: it does not apply."""
    limits: dict[str, Limit]
    reference_pixels: Pixels = field(repr=False, compare=False)
    upload_pixels: Pixels = field(repr=False, compare=False)
    """The frame that was matched."""


def _name(source: bytes | PathName, role: str) -> str:
    return f"the {role}" if isinstance(source, bytes) else str(source)


def _load(source: bytes | PathName, role: str) -> Picture:
    try:
        return decode(source if isinstance(source, bytes) else read_file(Path(source)))
    except UnreadableError as error:
        raise UnreadableError(error.reason, f"{_name(source, role)} is unreadable: {error.detail}") from None


def _unregistered(source: bytes | PathName) -> tuple[Reference, pipeline.Subject]:
    """A picture as a catalogue would hold it, so that `compare` and `scan` give one score."""
    try:
        work = pipeline.extract_reference(_load(source, "reference"))
    except FeaturelessError as error:
        raise FeaturelessError(f"{_name(source, 'reference')}: {error}") from None
    return Reference(id="reference", sha256=""), work.subject()


def _registered(catalogue: Catalogue, reference_id: str) -> tuple[Reference, pipeline.Subject]:
    reference = catalogue.get(reference_id)
    if reference is None:
        raise CopyhoundError(f"no reference has the id {reference_id}")
    return reference, catalogue.works.subject(reference.sha256)


def compare(
    reference: bytes | PathName,
    upload: bytes | PathName,
    *,
    catalogue: Catalogue | None = None,
    uploader: str | None = None,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    variants: Sequence[str] = (),
) -> Comparison:
    """Compare two picture files, each given by its path or its bytes.

    With a catalogue, `reference` is an id in it, and its rights and the catalogue's classifier apply.
    `variants` names further methods, which compare the whole pictures.
    """
    extras = [method_named(name) for name in variants if name not in METHODS]
    record, held = _unregistered(reference) if catalogue is None else _registered(catalogue, str(reference))
    classifier = None if catalogue is None else catalogue.classifier()
    picture = _load(upload, "upload")
    finding = pipeline.examine(pipeline.upload_subject(picture), held, record.id, classifier)
    verdict = judge([finding], {record.id: record}, uploader, None, thresholds)

    reference_pixels = held.pixels(0)
    upload_pixels = picture.frames[finding.upload_region.frame] if finding.upload_region else picture.pixels
    metrics = dict.fromkeys([*METHODS, "cnn"]) | (finding.metrics or {})
    for method in extras:
        described = method.describe(reference_pixels, "reference"), method.describe(upload_pixels, "upload")
        metrics[method.name] = method.compare(*described)
    limits = {
        method.name: Limit(
            method.threshold,
            method.paper_threshold,
            method.higher_is_closer,
            method.accepts(metrics[method.name]),
        )
        for method in (*METHODS.values(), *extras)
    }
    if classifier:
        limits["cnn"] = Limit(classifier.threshold, None, True, classifier.accepts(metrics["cnn"]))
    return Comparison(
        verdict.verdict,
        verdict.reason,
        finding.score,
        finding.edits,
        finding.upload_region,
        finding.reference_region,
        picture.sampled,
        metrics,
        limits,
        reference_pixels,
        upload_pixels,
    )
