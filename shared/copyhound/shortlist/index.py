"""The index of references' views, or of past uploads' regions."""

from pathlib import Path

import faiss
import numpy as np

from copyhound.arrays import Codes, Integers
from copyhound.errors import CopyhoundError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features
from copyhound.shortlist import snapshot
from copyhound.weights import model_version

FILE_NAME = "index.snapshot"
NEIGHBOURS = 128
MOST_CANDIDATES = 32


class Index:
    def __init__(self) -> None:
        self.model = model_version()
        self.sequence = 0
        self._entries: dict[str, tuple[Codes, Integers]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def add(self, name: str, features: Features) -> None:
        if features.model != self.model:
            raise CopyhoundError(f"features of model {features.model} do not fit an index of {self.model}")
        self._entries[name] = (features.codes.copy(), features.fingerprints.copy())

    def remove(self, name: str) -> None:
        self._entries.pop(name, None)

    def _rows(self) -> tuple[list[str], Codes, Integers]:
        names = sorted(self._entries)
        owners = [name for name in names for _ in self._entries[name][0]]
        if not owners:
            return [], np.empty((0, 1), np.uint8), np.empty((0, 1), np.int8)
        return owners, *(np.vstack([self._entries[name][column] for name in names]) for column in (0, 1))

    def _rank(self, features: Features, neighbours: int | None) -> list[Candidate]:
        owners, codes, fingerprints = self._rows()
        if not owners or not len(features):
            return []
        queries = np.ascontiguousarray(features.codes)
        rows = np.unique(faiss.knn_hamming(queries, codes, min(neighbours or len(codes), len(codes)))[1])
        dots = (fingerprints[rows].astype(np.float32) @ features.fingerprints.T.astype(np.float32)).max(
            axis=1
        )
        best = {owners[rows[at]]: float(dots[at]) / FINGERPRINT_SCALE**2 for at in np.argsort(dots)}
        return sorted(map(Candidate._make, best.items()), key=lambda found: (-found[1], found[0]))

    def search(self, features: Features) -> list[Candidate]:
        return self._rank(features, NEIGHBOURS)[:MOST_CANDIDATES]

    def search_all(self, features: Features, least_cosine: float) -> list[Candidate]:
        return [found for found in self._rank(features, None) if found.cosine >= least_cosine]

    def save(self, folder: Path, sequence: int) -> None:
        owners, codes, fingerprints = self._rows()
        facts = {"model": self.model, "sequence": sequence, "owners": owners}
        snapshot.write(folder / FILE_NAME, facts, {"codes": [codes], "fingerprints": [fingerprints]})
        self.sequence = sequence

    @classmethod
    def load(cls, folder: Path) -> "Index":
        facts, arrays = snapshot.read(folder / FILE_NAME)
        index = cls()
        if facts["model"] != index.model:
            raise snapshot.SnapshotError(f"the snapshot in {folder} was made with another model")
        index.sequence = facts["sequence"]
        for name, start, count in zip(
            *np.unique(facts["owners"], return_index=True, return_counts=True), strict=True
        ):
            rows = slice(start, start + count)
            index._entries[str(name)] = (arrays["codes"][rows], arrays["fingerprints"][rows])
        return index
