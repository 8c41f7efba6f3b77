"""The cascade. Each step costs about ten times the last, and runs only for pairs that earn it.

Other candidates decide only whether a pair gets a look. What its pixels score depends on that pair alone,
so a score means the same in a catalogue of one and of a million.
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
from copyhound.verification.gate import SURE_PRIOR, Screening, screen
from copyhound.verification.inspection import Inspection, inspect
from copyhound.verification.metrics import Metrics, aligned_cuts
from copyhound.verification.ruling import agrees_only_in_its_lines
from copyhound.verification.scoring import label_discount, probability, shipped_scorer
from copyhound.verification.subjects import Subject

Classifier: TypeAlias = Callable[[Pixels, str], float | None]

LEAST_COSINE = 0.27
STRONG_COSINE = 0.5
MOST_WEAK_CANDIDATES = 8
INSPECT_ABOVE = 0.002
INSPECT_OTHERS_ABOVE = 0.02
WARINESS = 6
NEAR_MISS = 0.15
"""No pair scores more than this without aligned pixels."""
MEASURE_ABOVE = 0.05
BEYOND_DOUBT = 0.99


def worth_verifying(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Every strong candidate, so that siblings crowd nothing out, and the best few weak ones."""
    strong = [candidate for candidate in candidates if candidate.cosine >= STRONG_COSINE]
    weak = [candidate for candidate in candidates if LEAST_COSINE <= candidate.cosine < STRONG_COSINE]
    return strong + weak[:MOST_WEAK_CANDIDATES]


def look_at(upload: Subject, reference: Subject, screening: Screening) -> Inspection | None:
    """The pixels' clues, if the pair passes the gate and aligns."""
    if screening.prior < INSPECT_ABOVE:
        return None
    guesses = guess_placements(upload.features, reference.features, screening)
    return inspect(reference.pixels(0), upload.pixels, guesses, screening.prior)


def _near_miss(reference_id: str, screening: Screening, lead: float) -> Finding:
    """A pair that the pixels do not bear out. Its score only ranks it among the other near misses.

    `lead` is how much closer its cosine is than that of the best other candidate.
    """
    chance = 0.05 * float(screening.odds.sum()) ** 0.2 * math.exp(13 * lead)
    return Finding(reference_id, NEAR_MISS * chance / (NEAR_MISS + chance))


def _decoding_once(subject: Subject) -> Subject:
    return replace(subject, pixels=cache(subject.pixels))


def _check(
    metrics: Metrics, reference: Subject, reference_id: str, screening: Screening, classify: Classifier | None
) -> Finding | None:
    scorer, reference = shipped_scorer(), _decoding_once(reference)
    inspection = look_at(metrics.upload, reference, screening)
    if inspection is None:
        return None
    log_odds = scorer.pixels.log_odds(inspection.clues)
    chance = probability(log_odds)
    if chance < MEASURE_ABOVE:
        return Finding(reference_id, chance)
    if chance < BEYOND_DOUBT and agrees_only_in_its_lines(inspection.overlap):
        return None
    values = metrics.of_shared_part(reference, inspection)
    score = probability(scorer.fusion.log_odds(log_odds, values)) * label_discount(inspection.clues)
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
    held = [
        (candidate, subject)
        for candidate in worth_verifying(candidates)
        if (subject := reference(candidate.reference_id))
    ]
    screened = zip(screen(upload.features, [subject.features for _, subject in held]), held, strict=True)
    best, runner_up = [*(candidate.cosine for candidate, _ in held), LEAST_COSINE, LEAST_COSINE][:2]
    findings, least_prior = [], INSPECT_OTHERS_ABOVE
    for screening, ((reference_id, cosine), subject) in sorted(screened, key=lambda each: -each[0].prior):
        # The closest candidate is far likelier than the rest to be copied, so it needs less of the gate.
        is_closest, finding = reference_id == held[0][0].reference_id, None
        if is_closest or screening.prior >= least_prior:
            finding = _check(metrics, subject, reference_id, screening, classify)
            if not finding or finding.score < MEASURE_ABOVE:
                # The upload has look-alikes in the catalogue, so the next must be likelier to earn a look.
                least_prior = min(least_prior * WARINESS, SURE_PRIOR)
        lead = cosine - (runner_up if is_closest else best)
        findings.append(_rounded(finding or _near_miss(reference_id, screening, lead)))
    return sorted(findings, key=lambda finding: (-finding.score, finding.reference_id))


def examine(
    upload: Subject, reference: Subject, reference_id: str, classify: Classifier | None = None
) -> Finding:
    """One pair, with no shortlist. If it does not align, the metrics compare the whole pictures."""
    metrics = Metrics(_decoding_once(upload))
    (screening,) = screen(upload.features, [reference.features])
    checked = _check(metrics, reference, reference_id, screening, classify)
    finding = _rounded(checked or _near_miss(reference_id, screening, 0))
    if finding.metrics is not None:
        return finding
    if not upload.features:
        return replace(finding, metrics=dict.fromkeys(METHODS))
    frame = int(upload.features.frames[0])
    values = metrics.of_wholes(reference, frame)
    if classify:
        values["cnn"] = classify(upload.pixels(frame), reference_id)
    return replace(finding, metrics=values)
