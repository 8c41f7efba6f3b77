"""`sparse`: whose dictionary explains the upload's SIFT descriptors better, its own or the reference's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from copyhound.arrays import Floats
from copyhound.methods.method import Descriptor, Method, Role
from copyhound.methods.pursuit import learn_by_ksvd, learn_online, pursue, unit_rows
from copyhound.methods.specimen import Specimen


class Effort(NamedTuple):
    atoms: int
    iterations: int
    nonzeros: int


EFFORTS = {"reference": Effort(160, 2, 3), "upload": Effort(129, 1, 2)}
VOTING_NONZEROS = 2


def _measure(reference: Descriptor, upload: Descriptor) -> float:
    signals, atoms = unit_rows(upload["sift"]), unit_rows(np.vstack([reference["atoms"], upload["atoms"]]))
    codes = pursue(signals, atoms, VOTING_NONZEROS)
    border = len(reference["atoms"])
    by_reference, by_upload = (
        np.square(signals - codes[:, part] @ atoms[part]).sum(axis=1)
        for part in (slice(border), slice(border, None))
    )
    return float(np.sign(by_upload - by_reference).mean() + 1) / 2


def sparse(name: str, summary: str, learn: Callable[[Floats, Floats, int, int], Floats]) -> Method:
    def extract(specimen: Specimen, role: Role) -> Descriptor:
        _, sift = specimen.sift
        effort = EFFORTS[role]
        if len(sift) <= effort.atoms:
            return {}
        signals = unit_rows(sift)
        # A dictionary all but memorises the descriptors that it starts from. The reference's starts from the
        # strongest, which survive edits, and the upload's from the weakest, which leaves those to be won.
        start = signals[: effort.atoms] if role == "reference" else signals[-effort.atoms :]
        atoms = learn(signals, start, effort.iterations, effort.nonzeros)
        stored = np.rint(atoms * 127 / np.abs(atoms).max(axis=1, keepdims=True).clip(1e-9)).astype(np.int8)
        return {"atoms": stored} if role == "reference" else {"atoms": stored, "sift": sift}

    return Method(name, summary, extract, _measure, higher_is_closer=True)


SPARSE = sparse("sparse", "votes between two SIFT dictionaries, learned by K-SVD", learn_by_ksvd)
SPARSE_ONLINE = sparse("sparse-online", "votes between two SIFT dictionaries, learned online", learn_online)
