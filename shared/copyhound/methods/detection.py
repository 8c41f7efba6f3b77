"""Detecting copies with one method alone, as its paper does: whole pictures, against every reference."""

from collections.abc import Iterable
from typing import NamedTuple

from copyhound.arrays import Pixels
from copyhound.methods.method import Descriptor, Method


class Detection(NamedTuple):
    reference_id: str
    value: float
    """The method's own distance or similarity. It is not a score."""


class Detector:
    def __init__(
        self, method: Method, references: Iterable[tuple[str, Descriptor]], threshold: float | None = None
    ) -> None:
        self.method = method
        self.references = list(references)
        self.threshold = method.threshold if threshold is None else threshold

    def detect(self, pixels: Pixels) -> list[Detection] | None:
        """The references within the threshold, closest first; None if the method does not apply."""
        upload = self.method.describe(pixels, "upload")
        if not upload:
            return None
        found = [
            Detection(reference_id, value)
            for reference_id, reference in self.references
            if (value := self.method.compare(reference, upload)) is not None
            and self.method.accepts(value, self.threshold)
        ]
        return sorted(found, key=lambda entry: (-self.method.closeness(entry.value), entry.reference_id))
