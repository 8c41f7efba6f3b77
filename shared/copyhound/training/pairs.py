"""Runs made-up uploads through the cascade, and keeps every clue with its truth."""

from contextlib import suppress
from dataclasses import dataclass

from copyhound.arrays import Pixels
from copyhound.errors import FeaturelessError
from copyhound.fingerprint.features import Features
from copyhound.pictures import Picture, decode
from copyhound.pipeline import Work, extract_reference, upload_subject, worth_verifying
from copyhound.shortlist import Index
from copyhound.training.forking import forked_map
from copyhound.training.trials import Trials
from copyhound.verification.gate import screen
from copyhound.verification.metrics import Metrics
from copyhound.verification.verify import look_at

MEASURED_EVERY = 4
"""The published metrics are slow and have few weights to fit, so only some uploads get them."""


@dataclass(frozen=True)
class Pair:
    upload: int
    reference: int
    group: str
    is_copy: bool
    clues: dict[str, float] | None
    metrics: dict[str, float | None] | None


def _work(pixels: Pixels) -> Work | None:
    """A photo that was cut or marked to make a reference can end up too plain to register."""
    with suppress(FeaturelessError):
        return extract_reference(Picture.of(pixels))
    return None


class Collector:
    """A catalogue of the trials' references."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        works = forked_map(lambda number: _work(trials.references[number]), range(len(trials.references)))
        self.works = {number: work for number, work in enumerate(works) if work}
        self.index = Index()
        for number, work in self.works.items():
            self.index.add(str(number), work.features)

    def shortlist(self, upload: Features) -> set[int]:
        return {int(found.reference_id) for found in worth_verifying(self.index.search(upload))}

    def pairs(self, number: int) -> list[Pair]:
        """The shortlisted pairs of one upload, and the pair that it was made for even if that was not."""
        trial = self.trials.upload(number)
        upload = upload_subject(decode(trial.jpeg))
        shortlist, pairs = self.shortlist(upload.features), []
        intended = {other for other in (trial.reference, trial.lure) if other in self.works}
        for other in sorted((shortlist | intended) - {self.trials.twin(trial)}):
            reference = self.works[other].subject()
            inspection = look_at(upload, reference, *screen(upload.features, [reference.features]))
            clues, metrics = inspection.clues if inspection else None, None
            if inspection and number % MEASURED_EVERY == 0:
                metrics = Metrics(upload).of_shared_part(reference, inspection)
            pairs.append(Pair(number, other, trial.group, other == trial.reference, clues, metrics))
        return pairs

    def collect(self, uploads: int) -> list[Pair]:
        return [pair for pairs in forked_map(self.pairs, range(uploads)) for pair in pairs]
