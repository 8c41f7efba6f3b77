"""The first check of a candidate: a tiny network asks whether two grids of cells line up.

It reads no pixels, so it can run for every candidate of every upload.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from copyhound import weights
from copyhound.arrays import Floats, Integers
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, unpack_cells
from copyhound.onnx_sessions import open_session

FILE_NAME = "gate.onnx"
LEADS = 3
SURE_COSINE = 0.7
"""Repeating patterns confuse the cells, so a pair this close is taken for likely whatever they say."""
SURE_PRIOR = 0.9


@cache
def _network() -> InferenceSession:
    """The shipped gate serves any fingerprint, so a folder of weights need not have its own."""
    own = weights.FOLDER / FILE_NAME
    return open_session(own if own.exists() else weights.SHIPPED / FILE_NAME)


@cache
def _is_familiar() -> bool | None:
    """Whether the gate knows this fingerprint's cells. None for a gate that reads no cells."""
    known = _network().get_modelmeta().custom_metadata_map.get("fingerprint")
    return known == weights.fingerprint_version() if known else None


def stacked(inputs: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([pair[name] for pair in inputs]) for name in inputs[0]}


class Leads(NamedTuple):
    """The pairs of an upload's region and a reference's view whose fingerprints are closest."""

    regions: Integers
    views: Integers
    cosines: Floats

    @classmethod
    def between(cls, upload: Features, reference: Features) -> "Leads":
        cosines = upload.fingerprints.astype(np.float32) @ reference.fingerprints.T.astype(np.float32)
        closest = np.argsort(-cosines, axis=None, kind="stable")[:LEADS]
        return cls(*np.divmod(closest, len(reference)), cosines.ravel()[closest] / FINGERPRINT_SCALE**2)

    def inputs(self, upload: Features, reference: Features) -> dict[str, Floats]:
        return {
            "shown": unpack_cells(upload.cells[self.regions]),
            "held": unpack_cells(reference.cells[self.views]),
            "cosines": self.cosines,
        }


class Screening(NamedTuple):
    leads: Leads
    odds: Floats
    """What each lead adds to the odds that the upload is a copy."""
    prior: float
    """The chance of a copy, before any pixel is read."""


def _screening(leads: Leads, odds: Floats) -> Screening:
    prior = 1 - 1 / (1 + float(odds.sum()))
    return Screening(leads, odds, max(prior, SURE_PRIOR) if leads.cosines[0] >= SURE_COSINE else prior)


def screen(upload: Features, references: Sequence[Features]) -> list[Screening]:
    """One run of the network takes them all, and no pair affects another."""
    leads = [Leads.between(upload, reference) for reference in references]
    if not upload or not references:
        return [Screening(each, np.empty(0), 0.0) for each in leads]
    inputs = stacked(
        [each.inputs(upload, reference) for each, reference in zip(leads, references, strict=True)]
    )
    if (familiar := _is_familiar()) is not None:
        inputs["familiar"] = np.full(len(inputs["cosines"]), familiar, np.float32)
    odds = np.exp(_network().run(None, inputs)[0].clip(-30, 30))
    return list(map(_screening, leads, odds.reshape(-1, LEADS)))
