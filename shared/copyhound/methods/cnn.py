"""`cnn`: a frozen backbone and a softmax layer with one class for each reference of a catalogue.

`copyhound.training.classifier` trains it. Here it runs in ONNX Runtime, without PyTorch.
"""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from copyhound.arrays import Floats, Pixels
from copyhound.errors import CopyhoundError
from copyhound.geometry import resize
from copyhound.methods.detection import Detection
from copyhound.methods.pursuit import unit_rows
from copyhound.methods.specimen import Specimen
from copyhound.onnx_sessions import open_session

NAME = "cnn"
SUMMARY = "a classifier with one class for each reference"
FORMAT = 1
CURRENT = "cnn/current"
"""A small blob that names the other two by their digests. Replacing it switches classifiers at once."""
MOST_ANSWERS = 5


class Blobs(Protocol):
    """The part of a catalogue's store that holds the classifier."""

    def read_blob(self, name: str) -> bytes | None: ...
    def write_blob(self, name: str, data: bytes) -> None: ...
    def delete_blob(self, name: str) -> None: ...


@dataclass(frozen=True)
class Head:
    """What is learned from a catalogue. Arrays have one row for each class."""

    weights: Floats
    biases: Floats
    prototypes: Floats
    """The direction of each class's mean features."""
    threshold: float

    def probabilities(self, features: Floats) -> Floats:
        logits = features @ self.weights.T + self.biases
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def values(self, features: Floats) -> Floats:
        """Probability times likeness to the class: a softmax alone names someone for every stranger."""
        return np.asarray(self.probabilities(features) * (unit_rows(features) @ self.prototypes.T).clip(0, 1))


class _Model:
    def __init__(self, backbone: bytes, head: bytes) -> None:
        self.session = open_session(backbone)
        with np.load(io.BytesIO(head)) as stored:
            self.head = Head(
                stored["weights"], stored["biases"], stored["prototypes"], float(stored["limit"])
            )
            self.rows: dict[str, int] = {
                sha256: row for row, sha256 in enumerate(stored["pictures"].tolist())
            }
            self.ids: list[list[str]] = json.loads(str(stored["ids"]))

    def features(self, pixels: Pixels) -> Floats:
        side = self.session.get_inputs()[0].shape[1]
        square = resize(Specimen(pixels).original, side, side)
        return np.asarray(self.session.run(None, {"pictures": square[None]})[0])


class Classifier:
    """Called with pixels and a reference's id, it gives the metric; None if it never learned that picture."""

    name = NAME
    higher_is_closer = True

    def __init__(self, model: _Model, sha256_of: Callable[[str], str | None]) -> None:
        self._model = model
        self._sha256_of = sha256_of
        self.threshold = model.head.threshold

    def _row(self, reference_id: str) -> int | None:
        return self._model.rows.get(self._sha256_of(reference_id) or "")

    def __call__(self, pixels: Pixels, reference_id: str) -> float | None:
        row = self._row(reference_id)
        return None if row is None else float(self._model.head.values(self._model.features(pixels))[0, row])

    def accepts(self, value: float | None, threshold: float | None = None) -> bool:
        return value is not None and value >= (self.threshold if threshold is None else threshold)

    def likeliest(self, pixels: Pixels) -> list[Detection]:
        """The five most likely pictures, less those withdrawn or replaced since training."""
        head, features = self._model.head, self._model.features(pixels)
        values = head.values(features)[0]
        return [
            Detection(reference_id, float(values[row]))
            for row in np.argsort(-head.probabilities(features)[0], kind="stable")[:MOST_ANSWERS]
            for reference_id in self._model.ids[row]
            if self._row(reference_id) == row
        ]

    def detect(self, pixels: Pixels, threshold: float | None = None) -> list[Detection]:
        return [entry for entry in self.likeliest(pixels) if self.accepts(entry.value, threshold)]


def _blob_name(data: bytes) -> str:
    return f"cnn/{hashlib.sha256(data).hexdigest()}"


def _parts(pointer: bytes | None) -> list[str]:
    return pointer.decode(errors="replace").split()[1:] if pointer else []


def save_classifier(blobs: Blobs, backbone: bytes, head: Head, classes: dict[str, list[str]]) -> None:
    """`backbone` is ONNX. `classes` gives each row's picture, by SHA-256, and the ids that it has."""
    file = io.BytesIO()
    np.savez(
        file,
        weights=head.weights,
        biases=head.biases,
        prototypes=head.prototypes,
        limit=head.threshold,
        pictures=list(classes),
        ids=json.dumps(list(classes.values())),
    )
    _store(blobs, backbone, file.getvalue())


def _store(blobs: Blobs, backbone: bytes, head: bytes) -> None:
    parts = {_blob_name(data): data for data in (backbone, head)}
    outdated = set(_parts(blobs.read_blob(CURRENT))) - set(parts)
    for name, data in parts.items():
        blobs.write_blob(name, data)
    blobs.write_blob(CURRENT, " ".join([str(FORMAT), *parts]).encode())
    for name in outdated:
        blobs.delete_blob(name)


_loaded: dict[bytes, _Model] = {}
"""The latest model that this process used, by its pointer."""


def export_classifier(blobs: Blobs) -> list[bytes]:
    """The backbone and the head as they are stored, or nothing if no classifier was trained."""
    pointer = blobs.read_blob(CURRENT)
    if pointer is None:
        return []
    names = _parts(pointer)
    parts = [data for name in names if (data := blobs.read_blob(name)) and _blob_name(data) == name]
    if pointer.startswith(b"%d " % FORMAT) and len(parts) == len(names) == 2:
        return parts
    if blobs.read_blob(CURRENT) != pointer:
        # A training ended meanwhile, and deleted the old parts.
        return export_classifier(blobs)
    raise CopyhoundError("the classifier is damaged or of another version: run `copyhound train-classifier`")


def import_classifier(blobs: Blobs, backbone: bytes, head: bytes) -> None:
    """Store what `export_classifier` gave, unless there is a classifier already. Raises ValueError."""
    if blobs.read_blob(CURRENT) is None:
        try:
            model = _Model(backbone, head)
            model.head.values(model.features(np.zeros((8, 8, 3), np.uint8)))
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise ValueError("its classifier does not run") from error
        _store(blobs, backbone, head)


def load_classifier(blobs: Blobs, sha256_of: Callable[[str], str | None]) -> Classifier | None:
    """The catalogue's classifier, if one was trained. After the first call this costs one small read."""
    pointer = blobs.read_blob(CURRENT)
    if pointer is None:
        return None
    model = _loaded.get(pointer) or _Model(*export_classifier(blobs))
    _loaded.clear()
    _loaded[pointer] = model
    return Classifier(model, sha256_of)
