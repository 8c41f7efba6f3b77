"""The cascade. Each step costs about ten times the last, and runs only for pairs that earn it.

A score depends on its pair alone, so it means the same in a catalogue of one and of a million.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from copyhound.arrays import Pixels
from copyhound.findings import Candidate, Finding
from copyhound.methods import METHODS
from copyhound.verification.cells import guess_placements
from copyhound.verification.evidence import edits_seen, regions
from copyhound.verification.gate import Leads
from copyhound.verification.inspection import EVERY_GUESS_ABOVE, Inspection, inspect
from copyhound.verification.metrics import Metrics, aligned_cuts
from copyhound.verification.scoring import probability, shipped_scorer
from copyhound.verification.subjects import Subject

Classifier: TypeAlias = Callable[[Pixels, str], float | None]

LEAST_COSINE = 0.27
STRONG_COSINE = 0.5
SURE_COSINE = 0.65
MOST_WEAK_CANDIDATES = 8
INSPECT_ABOVE = 0.01
UNALIGNED = 0.05
"""The share of its chance that a pair keeps if its pixels do not align."""
MEASURE_ABOVE = 0.05


def worth_verifying(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Every strong candidate, so that siblings crowd nothing out, and the best few weak ones."""
    strong = [candidate for candidate in candidates if candidate.cosine >= STRONG_COSINE]
    weak = [candidate for candidate in candidates if LEAST_COSINE <= candidate.cosine < STRONG_COSINE]
    return strong + weak[:MOST_WEAK_CANDIDATES]


def look_at(upload: Subject, reference: Subject) -> tuple[float, Inspection | None]:
    """The chance of a copy so far, and the pixels' clues if the pair passes the gate and aligns."""
    if not upload.features:
        return 0.0, None
    leads = Leads.between(upload.features, reference.features)
    odds = leads.odds(upload.features, reference.features)
    prior = probability(math.log(odds.sum()))
    if leads.cosines[0] >= SURE_COSINE:
        # Repeating patterns confuse the cells, so such a pair earns a thorough look whatever they say.
        prior = max(prior, EVERY_GUESS_ABOVE)
    if prior < INSPECT_ABOVE:
        return prior, None
    guesses = guess_placements(upload.features, reference.features, leads, odds)
    inspection = inspect(reference.pixels(0), upload.pixels, guesses, prior)
    return prior if inspection else prior * UNALIGNED, inspection


def _decoding_once(subject: Subject) -> Subject:
    return replace(subject, pixels=cache(subject.pixels))


def _check(metrics: Metrics, reference: Subject, reference_id: str, classify: Classifier | None) -> Finding:
    scorer, reference = shipped_scorer(), _decoding_once(reference)
    chance, inspection = look_at(metrics.upload, reference)
    if inspection is None:
        return Finding(reference_id, chance)
    log_odds = scorer.pixels.log_odds(inspection.clues)
    if probability(log_odds) < MEASURE_ABOVE:
        return Finding(reference_id, probability(log_odds))
    values = metrics.of_shared_part(reference, inspection)
    score = probability(scorer.fusion.log_odds(log_odds, values))
    if classify:
        values["cnn"] = classify(aligned_cuts(inspection)[1], reference_id)
    return Finding(reference_id, score, *regions(inspection), edits_seen(inspection), values)


def _rounded(finding: Finding) -> Finding:
    return replace(finding, score=round(finding.score, 6))


def verify(
    upload: Subject,
    candidates: Sequence[Candidate],
    reference: Callable[[str], Subject | None],
    classify: Classifier | None = None,
) -> list[Finding]:
    """A finding for each candidate worth verifying, best first. `reference` gives None for one withdrawn."""
    metrics = Metrics(_decoding_once(upload))
    findings = [
        _rounded(_check(metrics, subject, reference_id, classify))
        for reference_id, _ in worth_verifying(candidates)
        if (subject := reference(reference_id))
    ]
    return sorted(findings, key=lambda finding: (-finding.score, finding.reference_id))


def examine(
    upload: Subject, reference: Subject, reference_id: str, classify: Classifier | None = None
) -> Finding:
    """One pair, with no shortlist. If it does not align, the metrics compare the whole pictures."""
    metrics = Metrics(_decoding_once(upload))
    finding = _rounded(_check(metrics, reference, reference_id, classify))
    if finding.metrics is not None:
        return finding
    if not upload.features:
        return replace(finding, metrics=dict.fromkeys(METHODS))
    frame = int(upload.features.frames[0])
    values = metrics.of_wholes(reference, frame)
    if classify:
        values["cnn"] = classify(upload.pixels(frame), reference_id)
    return replace(finding, metrics=values)
