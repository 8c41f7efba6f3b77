"""Searches a catalogue with one published method alone, as its paper does."""

import math
from collections.abc import Callable

from copyhound.arrays import Pixels
from copyhound.catalogue import Catalogue
from copyhound.errors import CopyhoundError
from copyhound.findings import Finding
from copyhound.methods import METHODS, Descriptor, Method, method_named
from copyhound.methods.detection import Detection, Detector
from copyhound.pictures import Picture
from copyhound.verdicts import Thresholds

THRESHOLDS = Thresholds(review=0.5, violation=1.0)
"""No single method is sure enough to act on, and no score here reaches 1, so a detection is a `review`."""
_MOST_WEAK = 5


def _descriptor(catalogue: Catalogue, method: Method, sha256: str) -> Descriptor:
    if method.name in METHODS:
        return catalogue.works.descriptors(sha256)[method.name]
    return method.describe(catalogue.works.pixels(sha256), "reference")


class SingleMethod:
    """Holds one descriptor for each reference, and compares an upload with all of them."""

    def __init__(self, catalogue: Catalogue, name: str) -> None:
        self.name = name
        self._detect: Callable[[Pixels], list[Detection] | None]
        if name == "cnn":
            classifier = catalogue.classifier()
            if classifier is None:
                raise CopyhoundError("cnn needs a catalogue on which `copyhound train-classifier` has run")
            self._detect = classifier.likeliest
            self._threshold, self._higher_is_closer = classifier.threshold, classifier.higher_is_closer
        else:
            method = method_named(name)
            described = ((r.id, _descriptor(catalogue, method, r.sha256)) for r in catalogue if not r.held)
            self._detect = Detector(method, described, threshold=method.closeness(-math.inf)).detect
            self._threshold, self._higher_is_closer = method.threshold, method.higher_is_closer

    def _score(self, value: float) -> float:
        """It rises with closeness and is one half at the threshold. It is no probability."""
        near, far = (value, self._threshold) if self._higher_is_closer else (self._threshold, value)
        return min(max(near, 0) / (abs(near) + abs(far)), 0.999999)

    def findings(self, picture: Picture) -> list[Finding] | None:
        """All detections and the nearest few misses, or None if the method does not apply."""
        detections = self._detect(picture.pixels)
        if detections is None:
            return None
        scores = [self._score(detection.value) for detection in detections]
        kept = sum(score >= THRESHOLDS.review for score in scores) + _MOST_WEAK
        return [
            Finding(detection.reference_id, score, metrics={self.name: detection.value})
            for detection, score in zip(detections[:kept], scores, strict=False)
        ]
