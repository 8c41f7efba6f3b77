"""Runs made-up uploads through the cascade, and keeps every clue with its truth."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

from copyhound.pictures import Picture, decode
from copyhound.pipeline import Subject, decode_preview, extract_reference, upload_features, worth_verifying
from copyhound.shortlist import Index
from copyhound.threads import cores
from copyhound.training.trials import Trials
from copyhound.verification.cells import guess_placements
from copyhound.verification.forest import Forest
from copyhound.verification.inspection import inspect
from copyhound.verification.metrics import Metrics
from copyhound.verification.verify import INSPECT_ABOVE, prior_of

MEASURED_EVERY = 4
"""The published metrics are slow and have few weights to fit, so only some uploads get them."""


@dataclass(frozen=True)
class Pair:
    upload: int
    reference: int
    group: str
    is_copy: bool
    shortlisted: bool
    cells: dict[str, float] | None = None
    pixels: dict[str, float] | None = None
    metrics: dict[str, float | None] | None = None


class Collector:
    _forked: ClassVar["Collector"]

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.gate: Forest | None = None
        """Until it is set, only the cells' clues are gathered."""
        self.works = [extract_reference(Picture.of(pixels)) for pixels in trials.references]
        self.index = Index()
        for number, work in enumerate(self.works):
            self.index.add(str(number), work.features)

    def reference(self, number: int) -> Subject:
        work = self.works[number]
        return Subject(work.features, cache(lambda _: decode_preview(work.preview)))

    def pairs(self, number: int) -> list[Pair]:
        """The shortlisted pairs of one upload, and the pair that it was made for even if that was not."""
        trial = self.trials.upload(number)
        picture = decode(trial.jpeg)
        upload = Subject(upload_features(picture), picture.frames.__getitem__)
        shortlist = {int(found.reference_id) for found in worth_verifying(self.index.search(upload.features))}
        references = shortlist | {other for other in (trial.reference, trial.lure) if other is not None}
        pairs = (
            Pair(number, other, trial.group, other == trial.reference, other in shortlist)
            for other in references
        )
        return [self._with_clues(pair, upload) for pair in pairs if pair.reference != self.trials.twin(trial)]

    def _with_clues(self, pair: Pair, upload: Subject) -> Pair:
        reference = self.reference(pair.reference)
        if not (guesses := guess_placements(upload.features, reference.features)):
            return pair
        pair = replace(pair, cells=guesses[0].clues)
        if self.gate is None or (prior := prior_of(guesses[0], self.gate)) < INSPECT_ABOVE:
            return pair
        if not (inspection := inspect(reference.pixels(0), upload.pixels, guesses, prior)):
            return pair
        pair = replace(pair, pixels=inspection.clues)
        if pair.upload % MEASURED_EVERY == 0:
            return replace(pair, metrics=Metrics(upload).of_shared_part(reference, inspection))
        return pair

    @classmethod
    def _pairs_in_child(cls, number: int) -> list[Pair]:
        return cls._forked.pairs(number)

    def collect(self, uploads: Sequence[int]) -> list[Pair]:
        """On every core. The children are forked, so they share the photos."""
        Collector._forked = self
        with ProcessPoolExecutor(cores(), multiprocessing.get_context("fork")) as pool:
            return [pair for pairs in pool.map(self._pairs_in_child, uploads, chunksize=20) for pair in pairs]
