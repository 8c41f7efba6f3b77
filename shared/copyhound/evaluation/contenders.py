"""Runs a method, or the default pipeline, on every pair of some references and uploads."""

import io
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from PIL import Image

from copyhound import pipeline
from copyhound.arrays import Floats, Integers, Pixels
from copyhound.catalogue import Catalogue
from copyhound.methods import Method
from copyhound.methods.specimen import Specimen
from copyhound.parallel import in_parallel
from copyhound.pictures import Picture

PIPELINE = "default pipeline"


def method_values(
    method: Method, references: Iterable[Pixels], uploads: Iterable[Pixels], *, full_size: bool = False
) -> Floats:
    """(uploads, references), with NaN where the method does not apply."""
    held = [method.describe(Specimen(pixels, full_size=full_size), "reference") for pixels in references]
    shown = (method.describe(Specimen(pixels, full_size=full_size), "upload") for pixels in uploads)
    return np.array([[method.compare(reference, upload) for reference in held] for upload in shown], float)


def closeness(method: Method, values: Floats) -> Floats:
    return values * method.closeness(1)


def own_is_nearest(table: Floats) -> Integers:
    """From (photos, edits, references) closeness to bool (photos, edits). A tie is a failure."""
    own = np.eye(table.shape[0], table.shape[2], dtype=bool)[:, None]
    known = np.where(np.isnan(table), -np.inf, table)
    return np.asarray(np.where(own, known, -np.inf).max(axis=2) > np.where(own, -np.inf, known).max(axis=2))


@lru_cache(1)
def _open(folder: str) -> Catalogue:
    return Catalogue.open(folder)


@dataclass(frozen=True)
class Pipeline:
    """The default pipeline over a catalogue whose ids are the numbers below `count`."""

    folder: str
    count: int

    def scores(
        self, photos: Sequence[Pixels], make: Callable[[Pixels], list[Pixels]], jobs: int = 1
    ) -> Floats:
        """(photos, the uploads that `make` gives for each, references)."""
        return np.array(list(in_parallel(partial(self._of_edits, make), photos, jobs)))

    def _of_edits(self, make: Callable[[Pixels], list[Pixels]], photo: Pixels) -> list[Floats]:
        return [self._of_upload(Picture.of(pixels)) for pixels in make(photo)]

    def _of_upload(self, picture: Picture) -> Floats:
        catalogue, upload = _open(self.folder), pipeline.upload_subject(picture)
        scores = np.zeros(self.count)
        for finding in pipeline.verify(upload, catalogue.follower.search(upload.features), catalogue.subject):
            scores[int(finding.reference_id)] = finding.score
        return scores


@contextmanager
def registered(references: Sequence[Pixels]) -> Iterator[Pipeline]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        catalogue = Catalogue.open(folder, create=True)
        for number, pixels in enumerate(references):
            file = io.BytesIO()
            Image.fromarray(pixels).save(file, "PNG", compress_level=1)
            if reason := catalogue.register(str(number), file.getvalue()).reason:
                logging.getLogger(__name__).warning("photo %d is not registered: %s", number + 1, reason)
        yield Pipeline(folder, len(references))
