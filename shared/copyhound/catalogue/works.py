"""The pictures of a catalogue and what is derived from them, each stored under its original's SHA-256."""

import hashlib
import struct
from contextlib import suppress
from functools import lru_cache, partial

from copyhound import methods, pipeline
from copyhound.arrays import Pixels
from copyhound.catalogue.store import Store
from copyhound.errors import CopyhoundError
from copyhound.fingerprint.features import Features
from copyhound.pictures import decode
from copyhound.verification.subjects import Subject
from copyhound.weights import model_version


def _blob(kind: str, sha256: str) -> str:
    return f"{kind}/{sha256[:2]}/{sha256}"


def _features_blob(sha256: str) -> str:
    return _blob(f"features/{model_version()}", sha256)


class Works:
    """What a hash names never changes, so the caches here are never stale."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.features = lru_cache(maxsize=256)(self.read_features)
        self.pixels = lru_cache(maxsize=32)(self._decode_preview)
        self.descriptors = lru_cache(maxsize=32)(self._read_descriptors)

    def deposit(self, data: bytes, *, descriptors: bool = True, original: bool = True) -> str:
        """Describe and store a picture, unless that was done before, and return its SHA-256.

        Raises UnreadableError or FeaturelessError. Descriptors that are left out are filled in when
        first needed. Without its original, a picture cannot be described by another model.
        """
        sha256 = hashlib.sha256(data).hexdigest()
        if not self.is_described(sha256):
            work = pipeline.extract_reference(decode(data))
            if original:
                self._store.write_blob(_blob("originals", sha256), data)
            self._store.write_blob(_blob("previews", sha256), work.preview)
            if descriptors:
                self._read_descriptors(sha256)
            # Written last, so that their presence shows that the deposit was finished.
            self._store.write_blob(_features_blob(sha256), work.features.to_bytes())
        return sha256

    def is_described(self, sha256: str) -> bool:
        """Whether the running model has seen the picture."""
        return self._store.read_blob(_features_blob(sha256)) is not None

    def discard(self, sha256: str) -> None:
        """Delete a picture that no reference uses any more."""
        self._store.delete_blob(_features_blob(sha256))
        for kind in ("descriptors", "previews", "originals"):
            self._store.delete_blob(_blob(kind, sha256))

    def original(self, sha256: str) -> bytes:
        return self._read(_blob("originals", sha256))

    def preview(self, sha256: str) -> bytes:
        """A small JPEG without metadata."""
        return self._read(_blob("previews", sha256))

    def read_features(self, sha256: str) -> Features:
        """The features for the running model, made from the original if they are absent or damaged."""
        if stored := self._store.read_blob(_features_blob(sha256)):
            with suppress(ValueError, struct.error):
                return Features.from_bytes(stored)
        stored = pipeline.extract_reference(decode(self.original(sha256))).features.to_bytes()
        self._store.write_blob(_features_blob(sha256), stored)
        return Features.from_bytes(stored)

    def subject(self, sha256: str) -> Subject:
        return Subject(
            self.features(sha256), lambda _: self.pixels(sha256), partial(self.descriptors, sha256)
        )

    def _read(self, name: str) -> bytes:
        data = self._store.read_blob(name)
        if data is None:
            raise CopyhoundError(f"the catalogue is damaged: {name} is missing")
        return data

    def _decode_preview(self, sha256: str) -> Pixels:
        return pipeline.decode_preview(self.preview(sha256))

    def _read_descriptors(self, sha256: str) -> methods.Descriptors:
        stored = self._store.read_blob(_blob("descriptors", sha256))
        known = methods.unpack(stored) if stored else {}
        if known.keys() == methods.METHODS.keys():
            return known
        complete = methods.describe_all(self.pixels(sha256), "reference", known)
        self._store.write_blob(_blob("descriptors", sha256), methods.pack(complete))
        return complete
